package boilerplate

import (
	"fmt"
	"maps"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/go-version"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"
)

// validations are written as a list of rules, or as a single one.
type validations []string

func (v *validations) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*v = validations{node.Value}
		return nil
	}
	return node.Decode((*[]string)(v))
}

func (v validations) check(value any) error {
	text := fmt.Sprint(value)
	for _, rule := range v {
		rule = strings.TrimSpace(rule)
		passed, err := passes(rule, text)
		if err != nil {
			return fmt.Errorf("the validation %q: %w", rule, err)
		}
		if text == "" && rule == "required" || text != "" && !passed {
			return fmt.Errorf("%.100q fails the validation %s: set another value in vars", text, rule)
		}
	}
	return nil
}

var namedRules = map[string]func(string) bool{
	"required":     func(string) bool { return true },
	"alpha":        regexp.MustCompile(`^[[:alpha:]]+$`).MatchString,
	"digit":        regexp.MustCompile(`^\d+$`).MatchString,
	"alphanumeric": regexp.MustCompile(`^[[:alnum:]]+$`).MatchString,
	"email":        func(s string) bool { a, err := mail.ParseAddress(s); return err == nil && a.Address == s },
	"semver":       func(s string) bool { _, err := version.NewSemver(s); return err == nil && strings.Count(s, ".") >= 2 },
	"countrycode2": func(s string) bool {
		r, err := language.ParseRegion(s)
		return err == nil && r.IsCountry() && r.String() == s
	},
	"url": func(s string) bool {
		if !strings.Contains(s, "://") {
			s = "//" + s
		}
		u, err := url.Parse(s)
		return err == nil && u.Host != "" && (u.Scheme != "" || strings.Contains(u.Host, "."))
	},
}

var (
	lengthRule = regexp.MustCompile(`^length\(\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)$`)
	regexRule  = regexp.MustCompile("^regex\\([\"`](.*)[\"`]\\)$")
)

func passes(rule, text string) (bool, error) {
	if bounds := lengthRule.FindStringSubmatch(rule); bounds != nil {
		least, _ := strconv.Atoi(bounds[1])
		most, _ := strconv.Atoi(bounds[2])
		n := utf8.RuneCountInString(text)
		return n >= least && (most == 0 || n <= most), nil
	}
	if quoted := regexRule.FindStringSubmatch(rule); quoted != nil {
		expression, err := strconv.Unquote(rule[len("regex(") : len(rule)-1])
		if err != nil {
			expression = quoted[1]
		}
		if matchCost(expression, text) > maxValueBytes {
			return false, errValueTooLarge
		}
		return regexp.MatchString(expression, text)
	}
	if named, ok := namedRules[rule]; ok {
		return named(text), nil
	}
	return false, fmt.Errorf(`it is unknown: use %s, length(min, max) or regex("...")`, strings.Join(slices.Sorted(maps.Keys(namedRules)), ", "))
}
