package meter

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

func forecastRegex(a arguments) error {
	return checkSearch(a.text(0), a.text(1))
}

func forecastRegexAll(a arguments) error {
	pattern, text := a.text(0), a.text(1)
	matches, err := countMatches(pattern, text)
	if err != nil {
		return err
	}
	groups := 1 + strings.Count(pattern, "(")
	return within(matches*groups, maxElements, errElements)
}

func forecastReplace(a arguments) error {
	text, old, replacement := a.text(0), a.text(1), a.text(2)
	isPattern := len(old) >= 2 && old[0] == '/' && old[len(old)-1] == '/'
	if !isPattern {
		return within(strings.Count(text, old)*len(replacement), maxTextBytes, errText)
	}
	matches, err := countMatches(old[1:len(old)-1], text)
	if err != nil {
		return err
	}
	// Over all matches, each reference to a group can copy the whole text.
	copied := strings.Count(replacement, "$") * len(text)
	return within(matches*len(replacement)+copied, maxTextBytes, errText)
}

// shortText is too short for a search to matter.
const shortText = 256

func checkSearch(pattern, text string) error {
	if len(text) <= shortText {
		return nil
	}
	return within(countStates(pattern)*len(text), maxSteps, errSteps)
}

// countStates returns 0 for an invalid pattern, which is the function's to report.
func countStates(pattern string) int {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0
	}
	return len(program.Inst)
}

// countMatches returns at least the number of matches.
func countMatches(pattern, text string) (int, error) {
	if len(text) <= shortText {
		return len(text) + 1, nil
	}
	if err := checkSearch(pattern, text); err != nil {
		return 0, err
	}
	matches := 0
	if re, err := regexp.Compile(pattern); err == nil {
		matches = len(re.FindAllStringIndex(text, maxElements+1))
	}
	return matches, within(matches, maxElements, errElements)
}
