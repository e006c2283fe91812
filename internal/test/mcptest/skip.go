package mcptest

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// cliConfig is read before any test can change it.
var cliConfig = os.Getenv("TF_CLI_CONFIG_FILE")

// ToolsAreSetUp reports whether the tests have the variables of hack/lib.sh. With any other
// CLI configuration than that of its provider mirror, OpenTofu could go to a public registry.
func ToolsAreSetUp() bool { return strings.HasSuffix(cliConfig, "/.tools/tofurc") }

// Need skips the test unless that program of `make tools` is set up. In CI it fails instead.
func Need(t testing.TB, program string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("it needs %s, which -short leaves out; run the tests with `make test`", program)
	}
	if _, err := exec.LookPath(program); err == nil && ToolsAreSetUp() {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not set up; run the tests with `make test`", program)
	}
	t.Skipf("%s is not set up; run the tests with `make test`", program)
}

// Slow skips a test that would take too much of the minute of `make test-quick`.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow, and -short leaves it out; run the tests with `make test`")
	}
}
