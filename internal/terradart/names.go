package terradart

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
)

var (
	nameWord    = regexp.MustCompile(`[a-z0-9]+`)
	wordBreak   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notInLabels = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// words splits a name in any style, and keeps only ASCII letters and digits.
func words(name string) []string {
	return nameWord.FindAllString(strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_$2")), -1)
}

func snakeCase(name string) string { return strings.Join(words(name), "_") }

func pascalCase(name string) string {
	var out strings.Builder
	for _, word := range words(name) {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

func camelCase(name string) string {
	pascal := pascalCase(name)
	if pascal == "" {
		return ""
	}
	return strings.ToLower(pascal[:1]) + pascal[1:]
}

// dartPackageName cleans a module's name. The result differs from every package that a Stack depends on.
func dartPackageName(module string) string {
	switch name := snakeCase(module); {
	case name == "":
		return defaultName
	case !dart.IsName(name) || name == "meta" || packageName.MatchString(name):
		return "m_" + name
	default:
		return name
	}
}

// names hands out each name once.
type names map[string]int

// claim takes the first choice that is free, or else the last with separator and a number.
func (n names) claim(separator string, choices ...string) string {
	for _, choice := range choices {
		if n[choice] == 0 {
			n[choice] = 1
			return choice
		}
	}
	for last := choices[len(choices)-1]; ; {
		n[last]++
		if name := last + separator + strconv.Itoa(n[last]); n[name] == 0 {
			n[name] = 1
			return name
		}
	}
}

// claimVariable names the Dart variable of a block: ordersTopic if orders is taken.
func (n names) claimVariable(name, kind string) string {
	var choices []string
	for _, choice := range []string{camelCase(name), camelCase(name + "_" + kind)} {
		if dart.IsName(choice) {
			choices = append(choices, choice)
		}
	}
	if choices == nil {
		choices = []string{camelCase("the_" + kind + "_" + name)}
	}
	return n.claim("", choices...)
}
