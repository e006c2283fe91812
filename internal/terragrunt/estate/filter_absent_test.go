package estate

import (
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestOnlyPathsAndNamesSelectAnAbsentUnit(t *testing.T) {
	root := writeUnits(t, map[string]string{"app": ""})
	mcptest.Git(t, root, "init")
	mcptest.Commit(t, root)
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec}}
	gate, err := capability.NewGate(capability.Options{Root: root, Grants: grants})
	if err != nil {
		t.Fatal(err)
	}
	ev := terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: "destroy"})
	for filter, want := range map[string]bool{
		"gone":           true,
		"./gone":         true,
		"!app":           true,
		"app":            false,
		"gone...":        false,
		"!source=x":      false,
		"[HEAD]":         false,
		"![HEAD]":        false,
		"gone | ![HEAD]": false,
	} {
		query := Query{Root: root, WorkingDir: root, Filter: []string{filter}}
		if got, err := SelectsAbsent(t.Context(), ev, query, filepath.Join(root, "gone")); got != want || err != nil {
			t.Errorf("%s: got %t and the error %v, want %t", filter, got, err, want)
		}
	}
}
