// Package released holds the promise that a program written against a release keeps working.
//
// It lists a source tree's surface, which is all that such a program can name,
// and finds what a later tree has broken. testdata has the surface of each release.
package released

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Surface is a sorted list of facts, one line each, such as "command mcpenv serve --listen".
//
// A fact that a release had must stay. One kind must not be added either: "X requires Y",
// where X is itself a fact of the release, since a program written for X does not know of Y.
type Surface []string

const requires = " requires "

// Of lists the surface of the source tree in dir, whose programs are built in bin. Of the Go API,
// it lists only what bears on the earlier surface, or everything if there is none.
func Of(t testing.TB, dir, bin string, earlier Surface) Surface {
	t.Helper()
	return sorted(slices.Concat(commands(t, bin), localTools(t, bin), resources(t, dir), chart(t, dir), goAPI(t, dir, earlier)))
}

// Parse reads what String wrote.
func Parse(text string) Surface {
	return sorted(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }))
}

func (s Surface) String() string { return strings.Join(s, "\n") + "\n" }

// BrokenBy lists the changes in later that would break a program written against s.
func (s Surface) BrokenBy(later Surface) []string {
	var breaks []string
	for _, fact := range s {
		isRequirement := strings.Contains(fact, requires)
		if !isRequirement && !later.has(fact) {
			breaks = append(breaks, "gone: "+fact)
		}
	}
	for _, fact := range later {
		subject, _, isRequirement := strings.Cut(fact, requires)
		if isRequirement && s.has(subject) && !s.has(fact) {
			breaks = append(breaks, "new: "+fact)
		}
	}
	return breaks
}

func (s Surface) has(fact string) bool {
	_, found := slices.BinarySearch(s, fact)
	return found
}

func sorted(facts []string) Surface {
	slices.Sort(facts)
	return slices.Compact(facts)
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, failure.Stderr)
	}
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(stdout)
}
