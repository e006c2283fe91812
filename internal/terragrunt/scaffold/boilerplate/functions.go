package boilerplate

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/Masterminds/sprig/v3"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// fromSprig lists what is allowed, so that a new release of sprig adds nothing. Before adding
// a function, see that it reads nothing, and give it a forecast if its result can outgrow its arguments.
const fromSprig = `
	abbrev camelcase cat contains hasPrefix hasSuffix indent initials kebabcase lower nindent nospace plural quote repeat
	snakecase squote substr swapcase title trim trimAll trunc untitle upper wrap
	join sortAlpha split splitList splitn toString toStrings
	regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit
	add add1 atoi div float64 int int64 max min mul sub until untilStep
	all any coalesce default empty fail ternary kindIs kindOf typeIs typeOf deepEqual
	append compact concat first has initial last list prepend push rest reverse tuple uniq without
	deepCopy dict dig get hasKey merge mergeOverwrite omit pick pluck set unset values
	b32dec b32enc b64dec b64enc fromJson toJson toPrettyJson toRawJson sha1sum sha256sum sha512sum uuidv4
	base clean dir ext isAbs semverCompare`

// renamed are sprig's functions whose own names mean something else in Boilerplate.
var renamed = map[string]string{
	"listSlice": "slice", "replaceAll": "replace", "keysUnordered": "keys", "trimPrefixSprig": "trimPrefix", "trimSuffixSprig": "trimSuffix",
	"roundFloat": "round", "ceilFloat": "ceil", "floorFloat": "floor",
}

// shellPlaceholder is what Boilerplate writes when its shell function is turned off.
const shellPlaceholder = "replace-me"

// instant has none of the methods of time.Time, which a template could call past the budget.
type instant struct{ at time.Time }

func (i instant) String() string { return i.at.String() }

func (r *renderer) functions() template.FuncMap {
	rounding := func(f func(float64) float64) any { return func(v any) int { return int(f(toFloat(v))) } }
	functions := template.FuncMap{
		// Built in, and named here to be metered.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,

		"downcase": strings.ToLower, "upcase": strings.ToUpper,
		"capitalize":     func(s string) string { return cases.Title(language.English).String(s) },
		"dasherize":      func(s string) string { return delimited(s, "-") },
		"snakeCase":      func(s string) string { return delimited(s, "_") },
		"camelCase":      camelCase,
		"camelCaseLower": func(s string) string { return mapFirst(camelCase(s), unicode.ToLower) },
		"replace":        func(old, replacement, s string) string { return strings.Replace(s, old, replacement, 1) },
		"trimPrefix":     strings.TrimPrefix, "trimSuffix": strings.TrimSuffix,
		"relPath": filepath.Rel,

		"round": rounding(math.Round), "ceil": rounding(math.Ceil), "floor": rounding(math.Floor),
		"plus":   func(a, b any) float64 { return toFloat(a) + toFloat(b) },
		"minus":  func(a, b any) float64 { return toFloat(a) - toFloat(b) },
		"times":  func(a, b any) float64 { return toFloat(a) * toFloat(b) },
		"divide": func(a, b any) float64 { return toFloat(a) / toFloat(b) },
		"mod":    func(a, b any) int { return int(toFloat(a)) % int(toFloat(b)) },
		"slice":  numberRange,
		"keys":   func(m map[string]any) []string { return slices.Sorted(maps.Keys(m)) },

		"toYaml":   func(v any) (string, error) { text, err := yaml.Marshal(v); return string(text), err },
		"fromYaml": func(s string) (v any, err error) { err = DecodeYAML([]byte(s), &v); return v, err },
		"now":      func() instant { return instant{time.Now().UTC()} },
		"date":     func(layout string, i instant) string { return i.at.Format(layout) },

		"include": r.include, "snippet": r.snippet, "pathExists": r.pathExists,
		"templateIsDefined": func(name string) bool { return r.current().Lookup(name) != nil },
		"templateFolder":    func() string { return templateFolder },
		"outputFolder":      func() string { return r.OutputFolder },

		"env":     r.env,
		"readEnv": func(name string) string { return r.env(name, "") },
		"shell": func(argv ...string) string {
			r.Note("templates execute nothing, so %q stands for the output of %.200q", shellPlaceholder, strings.Join(argv, " "))
			return shellPlaceholder
		},
	}
	for alias, name := range map[string]string{
		"roundInt": "round", "ceilInt": "ceil", "floorInt": "floor", "numRange": "slice", "keysSorted": "keys", "replaceOne": "replace",
		"envWithDefault": "env", "trimPrefixBoilerplate": "trimPrefix", "trimSuffixBoilerplate": "trimSuffix",
	} {
		functions[alias] = functions[name]
	}
	all := sprig.TxtFuncMap()
	for name := range strings.FieldsSeq(fromSprig) {
		functions[name] = all[name]
	}
	for name, theirs := range renamed {
		functions[name] = all[theirs]
	}
	return functions
}

func (r *renderer) env(name, fallback string) string {
	r.Note("templates do not see the environment, so %.100q has its default: make it a variable, and set that in vars", name)
	return fallback
}

func toFloat(v any) float64 {
	n, err := strconv.ParseFloat(fmt.Sprint(v), 64)
	if err != nil {
		abortOn(fmt.Errorf("%.50q is not a number", fmt.Sprint(v)))
	}
	return n
}

func numberRange(start, end, step any) ([]int, error) {
	by := int(toFloat(step))
	if by <= 0 {
		return nil, fmt.Errorf("the step is %d, and must be positive", by)
	}
	numbers := []int{}
	for n := int(toFloat(start)); n < int(toFloat(end)); n += by {
		numbers = append(numbers, n)
	}
	return numbers, nil
}

var (
	separators = regexp.MustCompile(`[[:space:][:punct:]]+`)
	wordStart  = regexp.MustCompile(`([[:lower:][:digit:]])([[:upper:]])`)
)

func words(s string) []string {
	return strings.Fields(separators.ReplaceAllString(s, " "))
}

func delimited(s, delimiter string) string {
	return strings.ToLower(strings.Join(words(wordStart.ReplaceAllString(s, "$1 $2")), delimiter))
}

func camelCase(s string) string {
	var joined strings.Builder
	for _, word := range words(s) {
		joined.WriteString(mapFirst(word, unicode.ToUpper))
	}
	return joined.String()
}

func mapFirst(s string, change func(rune) rune) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.Map(change, s[:size]) + s[size:]
}
