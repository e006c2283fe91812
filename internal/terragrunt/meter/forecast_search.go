package meter

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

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
