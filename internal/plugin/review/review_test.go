package review

import (
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestLossesComeFirstAndOnlyOurOwnColoursReachTheTerminal(t *testing.T) {
	unit := func(path, address string, actions ...string) run.Unit {
		return run.Unit{Path: path, Result: run.ResultSucceeded, Diff: &run.Diff{Resources: []run.Change{{Address: address, Actions: actions}}}}
	}
	report := run.Report{Units: []run.Unit{unit("vpc", "a.new", "create"), unit("db", "a.old[\"\x1b[2K\n  create\"]", "create", "delete")}}
	var out strings.Builder
	if err := write(&out, report.Model().Rows(), true); err != nil {
		t.Fatal(err)
	}
	painted := out.String()
	if want := "Deleted, replaced or forgotten:\n\x1b[1;31m  REPLACE a.old[\"\\x1b[2K\\n  create\"] in db\x1b[0m\n"; !strings.HasPrefix(painted, want) {
		t.Errorf("got %q", painted)
	}
	mcptest.Says(t, painted, "\x1b[32m  create a.new in vpc\x1b[0m")
	mcptest.Omits(t, painted, "\x1b[2K")
}

func TestAFollowedLogRepeatsNoLine(t *testing.T) {
	for _, c := range []struct {
		before, now string
		truncated   bool
		want        int
	}{{"", "a b", false, 0}, {"a b", "a (sensitive) c", false, 2}, {"b c", "a b c d", true, 3}, {"a b", "y z", true, 0}} {
		if got := seen(strings.Fields(c.before), strings.Fields(c.now), c.truncated); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
