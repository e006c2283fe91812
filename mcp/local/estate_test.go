package local_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

var large = flag.Bool("large", false, "run the test that applies 50 units")

// generated serves an estate with chains of up to six units, each of which notes when it is destroyed.
func generated(t *testing.T) *estate {
	t.Helper()
	generator := filepath.Join(mcptest.ProjectRoot(t), "..", "shared", "bench", "gen-estate")
	if _, err := os.Stat(generator); err != nil {
		t.Skip("the estate generator is not beside this checkout, in ../shared/bench")
	}
	root := t.TempDir()
	if out, err := exec.Command(generator, "50", root).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	mcptest.Write(t, root, mcptest.Files{"root.hcl": mcptest.Read(t, root, "root.hcl") + `
terraform {
  after_hook "note" {
    commands = ["destroy"]
    execute  = ["sh", "-c", "echo ${path_relative_to_include()} >> ${get_parent_terragrunt_dir()}/ran"]
  }
}`})
	return serveWith(t, local.Options{Root: root, Grants: capability.Grants{Commands: []string{"sh **"}}}, everything...)
}

func TestLargeEstateGoesFromUsToTerragruntAndBack(t *testing.T) {
	if !*large {
		t.Skip("`make conformance` runs this")
	}
	e := generated(t)
	c := e.approver()
	r := c.Reach(run.Succeeded, "apply", nil)
	if len(e.questions) != 1 || r.Succeeded != 50 || r.Round != 6 {
		t.Fatalf("asked %d times for %d units in %d rounds", len(e.questions), r.Succeeded, r.Round)
	}
	if states := e.state(".state"); strings.Count(states, `"lineage"`) != 50 || strings.Contains(states, "mock") {
		t.Fatalf("want 50 states with no mock:\n%s", states)
	}
	e.terragrunt(".", "--all", "--parallelism=4", "--", "plan", "-detailed-exitcode")

	c.Reach(run.Succeeded, "destroy", nil)
	mcptest.Omits(t, e.state(".state"), "terraform_data")
	var graph struct {
		Units []struct {
			Path      string
			BlockedBy []string `json:"blocked_by"`
		}
	}
	if err := json.Unmarshal([]byte(c.Call("run_order", nil).Text), &graph); err != nil || len(graph.Units) != 50 {
		t.Fatalf("%d units: %v", len(graph.Units), err)
	}
	order := strings.Fields(e.ran("."))
	for _, unit := range graph.Units {
		for _, dependency := range unit.BlockedBy {
			if at := slices.Index(order, unit.Path); at < 0 || at > slices.Index(order, dependency) {
				t.Errorf("%s was not destroyed before %s: %v", unit.Path, dependency, order)
			}
		}
	}

	e = generated(t)
	e.terragrunt(".", "--all", "--parallelism=4", "--", "apply")
	if r := e.approver().Reach(run.Succeeded, "apply", nil); r.Message != "No changes" || r.Succeeded != 50 {
		t.Errorf("after Terragrunt's apply: %s", r.Text)
	}
}
