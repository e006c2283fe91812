// Package terminal talks to the person at a terminal.
package terminal

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Is reports whether the file is a terminal.
func Is(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Colours reports whether what is written to the file may be in colour.
func Colours(f *os.File) bool {
	return Is(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Fail prints an error, which may quote a repository, as harmless text and exits.
func Fail(err error) {
	prefix := "error: "
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, prefix+run.Printable(line))
		prefix = "  "
	}
	os.Exit(1)
}
