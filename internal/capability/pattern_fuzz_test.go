package capability

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzPattern takes a pattern, and a command line with its words on separate lines.
func FuzzPattern(f *testing.F) {
	for _, seed := range [][2]string{
		{"git describe --tags", "git\ndescribe\n--tags"},
		{"aws ** --region=* **", "aws\ns3\nls\n--region=x"},
		{"./bin/id.sh ** a ** b", "bin/id.sh\na\na\nb"},
		{`sh -c 'echo a b' "c"\ d`, "sh\n-c\necho a b\nc d"},
		{"cat [a-c]? [![:alpha:]] @(a|b)", "./cat\nab"},
		{"a; b | $(c) `d` <e", "a"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, lines string) {
		p, err := parsePattern(text)
		argv := strings.Split(lines, "\n")
		// The plain matcher below takes exponential time.
		if err != nil || len(p.args) > 8 || len(argv) > 12 {
			return
		}
		if p.program == "" || strings.ContainsAny(p.program, "*?[") {
			t.Fatalf("%q has the program %q", text, p.program)
		}
		if got, want := p.matchesArgs(argv[1:]), matchByDefinition(p.args, argv[1:]); got != want {
			t.Fatalf("%q on %q: got %v, want %v", text, argv, got, want)
		}
		if !isPath(p.program) && p.matchesProgram("./"+p.program) || isPath(p.program) && !isPath(argv[0]) && p.matchesProgram(argv[0]) {
			t.Fatalf("%q confuses a name with a file", text)
		}
		// A word without special characters allows itself alone.
		words, _ := splitWords(text)
		for i, word := range words[1:] {
			if !strings.ContainsAny(word, `*?[\`) && (!p.args[i].MatchString(word) || p.args[i].MatchString(word+"\n"+lines) || p.args[i].MatchString(lines+"\n"+word)) {
				t.Fatalf("%q: the word %q became %v", text, word, p.args[i])
			}
		}
	})
}

func matchByDefinition(globs []*regexp.Regexp, args []string) bool {
	switch {
	case len(globs) == 0:
		return len(args) == 0
	case globs[0] == nil:
		return matchByDefinition(globs[1:], args) || len(args) > 0 && matchByDefinition(globs, args[1:])
	}
	return len(args) > 0 && globs[0].MatchString(args[0]) && matchByDefinition(globs[1:], args[1:])
}
