// Package skipnotice tells whoever runs a plain `go test ./...` that most of it was skipped.
package skipnotice

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

const notice = "SKIPPED every test that needs OpenTofu, Terragrunt, Dart, Node or an API server, because the tools are not set up.\n" +
	"        An \"ok\" here covers only the rest. `make test` installs the tools and runs everything.\n"

// TestMain never calls Run, which keeps the go command from caching the result and so losing the notice.
func TestMain(*testing.M) {
	flag.Parse()
	if testing.Short() || mcptest.ToolsAreSetUp() {
		return
	}
	// The go command drops what a passing package prints, so this writes to that command's own standard error.
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		stderr = os.Stderr
	}
	fmt.Fprint(stderr, notice)
}
