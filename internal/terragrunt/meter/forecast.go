package meter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

const (
	maxBcryptCost = 14
	// maxSteps bounds the work of one search: bytes of text times states of the pattern.
	maxSteps = 500_000_000
	// maxPairs bounds the comparisons of a function that compares all with all.
	maxPairs = 10_000_000
)

// forecasts hold a check for each function whose result or time can be far
// larger than its arguments. Arguments that are invalid are the function's to report.
var forecasts = map[string]func(args arguments) error{
	"bcrypt":     forecastBcrypt,
	"csvdecode":  forecastCSV,
	"format":     forecastFormat,
	"formatlist": forecastFormat,
	"indent":     forecastIndent,
	"join":       forecastJoin,
	"jsondecode": forecastJSON,
	"matchkeys":  forecastMatchKeys,
	"parseint":   forecastParseInt,
	"regex":      forecastRegex,
	"regexall":   forecastRegexAll,
	"replace":    forecastReplace,
	"setproduct": forecastProduct,
	"split":      forecastSplit,
	"yamldecode": forecastYAML,

	// These convert text to numbers, and a short text can be a huge number.
	"abs": allNumeric, "ceil": allNumeric, "cidrhost": allNumeric, "cidrsubnet": allNumeric, "floor": allNumeric,
	"max": allNumeric, "min": allNumeric, "range": allNumeric, "sum": allNumeric, "tonumber": allNumeric,
}

var (
	errBcryptCost = fmt.Errorf("the limit for the cost of bcrypt is %d", maxBcryptCost)
	errPairs      = fmt.Errorf("the limit is %d pairs of keys to compare", maxPairs)
	errSteps      = fmt.Errorf("the limit for a search is %d bytes of text times states of the pattern", maxSteps)
)

// arguments are those of a call. The getters give an empty value for one that is absent, unknown or of another type.
type arguments []cty.Value

func (a arguments) at(i int) cty.Value {
	if i >= len(a) {
		return cty.DynamicVal
	}
	return a[i]
}

func (a arguments) text(i int) string {
	v, err := convert.Convert(a.at(i), cty.String)
	if err != nil {
		return ""
	}
	text, _ := knownText(v)
	return text
}

// number is capped, so that products of it do not overflow.
func (a arguments) number(i int) int {
	n, _ := strconv.ParseFloat(a.text(i), 64)
	return int(min(n, 1<<31))
}

// within returns err if n is over the limit.
func within(n, limit int, err error) error {
	if n > limit {
		return err
	}
	return nil
}

func allNumeric(a arguments) error {
	for _, v := range cty.DeepValues(cty.TupleVal(a)) {
		if err := checkNumeric(v); err != nil {
			return err
		}
	}
	return nil
}

func forecastBcrypt(a arguments) error {
	return within(a.number(1), maxBcryptCost, errBcryptCost)
}

func forecastIndent(a arguments) error {
	if err := allNumeric(a[:min(1, len(a))]); err != nil {
		return err
	}
	spaces := a.number(0)
	lines := 1 + strings.Count(a.text(1), "\n")
	return within(spaces*lines, maxTextBytes, errText)
}

func forecastJoin(a arguments) error {
	separator := a.text(0)
	elements := 0
	for _, list := range a {
		elements += length(list)
	}
	return within(elements*len(separator), maxTextBytes, errText)
}

func forecastSplit(a arguments) error {
	separator, text := a.text(0), a.text(1)
	return within(strings.Count(text, separator), maxElements, errElements)
}

func forecastMatchKeys(a arguments) error {
	keys, wanted := a.at(1), a.at(2)
	return within(length(keys)*length(wanted), maxPairs, errPairs)
}

func forecastParseInt(a arguments) error {
	return within(len(a.text(0)), maxExponent, errExponent)
}

// formatVerb captures the width, the precision, the index of the argument and the letter.
var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(\[\d+\])?(.)`)

// formatCost is what the verbs of a format ask for.
type formatCost struct {
	padding float64
	// copies bounds how often one argument is printed. A verb with an index can print it again.
	copies        float64
	printsNumbers bool
}

func costOfFormat(format string) formatCost {
	cost := formatCost{copies: 1}
	for _, verb := range formatVerb.FindAllStringSubmatch(format, maxElements) {
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		index, letter := verb[3], verb[4]
		cost.padding += width + precision
		if index != "" {
			cost.copies++
		}
		cost.printsNumbers = cost.printsNumbers || strings.ContainsAny(letter, "bdoxXeEfgG")
	}
	return cost
}

func forecastFormat(a arguments) error {
	if len(a) == 0 {
		return nil
	}
	// formatlist repeats the format, and each argument that is no list, in every row.
	// The caller has measured the arguments, so measuring them here cannot fail.
	var lists, repeated size
	rows := 1
	for _, arg := range a {
		if length(arg) > 0 {
			rows = max(rows, length(arg))
			_ = lists.add(arg, 0)
		} else {
			_ = repeated.add(arg, 0)
		}
	}
	format := costOfFormat(a.text(0))
	rowBytes := format.padding + format.copies*float64(repeated.text)
	listBytes := format.copies * float64(lists.bytes())
	if float64(rows)*rowBytes+listBytes > 2*maxTextBytes {
		return errText
	}
	if format.printsNumbers {
		return allNumeric(a[1:])
	}
	return nil
}

func forecastProduct(a arguments) error {
	rows, isSet := 1.0, false
	for _, set := range a {
		rows *= float64(length(set))
		isSet = isSet || set.Type().IsSetType()
	}
	switch {
	case rows*float64(len(a)) > maxElements:
		return errElements
	case isSet && rows > maxConverted:
		// cty sorts a set, slowly, each time that anything walks it.
		return fmt.Errorf("the limit is %d elements in a product of sets", maxConverted)
	}
	return nil
}
