//go:build e2e

package e2e

import (
	"flag"
	"testing"
)

var faults = flag.Bool("faults", false, "also run the slow tests that break the cluster's parts")

// slow skips a test that only `make faults` runs.
func slow(t *testing.T) {
	t.Helper()
	if !*faults {
		t.Skip("`make faults` runs this")
	}
}
