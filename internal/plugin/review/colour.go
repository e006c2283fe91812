package review

import (
	"regexp"
	"strings"
)

// The lines of a review to stand out, with their ANSI colours.
var colours = []struct {
	line *regexp.Regexp
	code string
}{
	{regexp.MustCompile(`^(  (DELETE|REPLACE|FORGET) |Error: |Notice: )`), "1;31"},
	{regexp.MustCompile(`^(  update |  (changed|deleted) outside: |  warning: |Warning: |Rule: )`), "33"},
	{regexp.MustCompile(`^  create `), "32"},
}

// paint colours a review, in which a repository's text is already harmless.
func paint(review string) string {
	lines := strings.Split(review, "\n")
	for i, line := range lines {
		for _, colour := range colours {
			if colour.line.MatchString(line) {
				lines[i] = "\x1b[" + colour.code + "m" + line + "\x1b[0m"
			}
		}
	}
	return strings.Join(lines, "\n")
}
