package meter

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"go.yaml.in/yaml/v3"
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

func forecastReplace(a arguments) error {
	text, old, replacement := a.text(0), a.text(1), a.text(2)
	if len(old) < 2 || old[0] != '/' || old[len(old)-1] != '/' {
		return within(strings.Count(text, old)*len(replacement), maxTextBytes, errText)
	}
	matches, err := countMatches(old[1:len(old)-1], text)
	return firstOf(err, within(matches*len(replacement)+strings.Count(replacement, "$")*len(text), maxTextBytes, errText))
}

// shortText is too short for a search to matter.
const shortText = 256

func checkSearch(pattern, text string) error {
	if len(text) <= shortText {
		return nil
	}
	states := 0
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		if program, err := syntax.Compile(parsed.Simplify()); err == nil {
			states = len(program.Inst)
		}
	}
	return within(states*len(text), maxSteps, fmt.Errorf("the limit for a search is %d bytes of text times states of the pattern", maxSteps))
}

// countMatches returns at least the number of matches.
func countMatches(pattern, text string) (int, error) {
	if err := checkSearch(pattern, text); err != nil || len(text) <= shortText {
		return len(text) + 1, err
	}
	matches := 0
	if re, err := regexp.Compile(pattern); err == nil {
		matches = len(re.FindAllStringIndex(text, maxElements+1))
	}
	return matches, within(matches, maxElements, errElements)
}

// forecastJSON scans by hand, because the decoder recurses without a limit.
func forecastJSON(a arguments) error {
	text := a.text(0)
	depth, elements, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > MaxNesting {
				return errNesting
			}
		case c == ']' || c == '}':
			depth--
		case c == ',':
			elements++
		}
	}
	return within(elements, maxElements, errElements)
}

// forecastYAML measures the document with its aliases expanded, without expanding them.
func forecastYAML(a arguments) error {
	text := a.text(0)
	if strings.Count(text, ",")+strings.Count(text, "\n") > 2*maxElements {
		return errElements
	}
	if len(text) < 10_000 && !strings.Contains(text, "*") {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil && strings.Contains(err.Error(), "max depth") {
		return errNesting
	}
	return new(size).addYAML(&document, -1)
}

func (s *size) addYAML(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	err := s.count(max(depth, 0))
	for i := 0; i < len(node.Content) && err == nil; i++ {
		err = s.addYAML(node.Content[i], depth+1)
	}
	return err
}
