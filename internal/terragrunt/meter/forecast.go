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
	"format":     forecastFormat,
	"formatlist": forecastFormat,
	"replace":    forecastReplace,
	"jsondecode": forecastJSON,
	"yamldecode": forecastYAML,
	"setproduct": forecastProduct,
	"regex":      func(a arguments) error { return checkSearch(a.text(0), a.text(1)) },
	"regexall": func(a arguments) error {
		matches, err := countMatches(a.text(0), a.text(1))
		return firstOf(err, within(matches*(1+strings.Count(a.text(0), "(")), maxElements, errElements))
	},
	"split": func(a arguments) error { return within(strings.Count(a.text(1), a.text(0)), maxElements, errElements) },
	"csvdecode": func(a arguments) error {
		header, _, _ := strings.Cut(a.text(0), "\n")
		return within(strings.Count(a.text(0), "\n")*(1+strings.Count(header, ",")), maxElements, errElements)
	},
	"indent": func(a arguments) error {
		return firstOf(allNumeric(a[:min(1, len(a))]), within(a.number(0)*(1+strings.Count(a.text(1), "\n")), maxTextBytes, errText))
	},
	"join": func(a arguments) error {
		count := 0
		for _, list := range a {
			count += length(list)
		}
		return within(count*len(a.text(0)), maxTextBytes, errText)
	},
	"matchkeys": func(a arguments) error {
		return within(length(a.at(1))*length(a.at(2)), maxPairs, fmt.Errorf("the limit is %d pairs of keys to compare", maxPairs))
	},
	"bcrypt": func(a arguments) error {
		return within(a.number(1), maxBcryptCost, fmt.Errorf("the limit for the cost of bcrypt is %d", maxBcryptCost))
	},
	"parseint": func(a arguments) error { return within(len(a.text(0)), maxExponent, errExponent) },
	"range":    allNumeric, "ceil": allNumeric, "floor": allNumeric, "sum": allNumeric, "tonumber": allNumeric,
	"max": allNumeric, "min": allNumeric, "abs": allNumeric, "cidrhost": allNumeric, "cidrsubnet": allNumeric,
}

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

func within(n, limit int, err error) error {
	if n > limit {
		return err
	}
	return nil
}

func firstOf(first, second error) error {
	if first != nil {
		return first
	}
	return second
}

func allNumeric(a arguments) error {
	for _, v := range cty.DeepValues(cty.TupleVal(a)) {
		if err := checkNumeric(v); err != nil {
			return err
		}
	}
	return nil
}

var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(\[\d+\])?(.)`)

func forecastFormat(a arguments) error {
	if len(a) == 0 {
		return nil
	}
	// formatlist repeats the format, and each argument that is no list, in every row.
	var once, perRow size
	rows := 1
	for _, arg := range a {
		s := &perRow
		if length(arg) > 0 {
			s, rows = &once, max(rows, length(arg))
		}
		_ = s.add(arg, 0) // the caller has measured them
	}
	padding, copies, numbers := 0.0, 1.0, false
	for _, verb := range formatVerb.FindAllStringSubmatch(a.text(0), maxElements) {
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		padding += width + precision
		if verb[3] != "" {
			copies++
		}
		numbers = numbers || strings.ContainsAny(verb[4], "bdoxXeEfgG")
	}
	if float64(rows)*(padding+copies*float64(perRow.text))+copies*float64(once.bytes()) > 2*maxTextBytes {
		return errText
	}
	if numbers {
		return allNumeric(a[1:])
	}
	return nil
}

func forecastProduct(a arguments) error {
	rows, isSet := 1.0, false
	for _, set := range a {
		rows, isSet = rows*float64(length(set)), isSet || set.Type().IsSetType()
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
