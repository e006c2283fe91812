package tools

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// estatesPerEditedOne scales -estates down, since each of these estates is planned.
const estatesPerEditedOne = 8

// TestEveryUnitWhosePlanChangesIsSelected makes each change alone, and asks a git range and a stamp which units it reaches.
// Terragrunt and OpenTofu then plan each unit with all the changes that either has passed over, and must find it as before.
// No two changes cancel out, as each writes a text of its own. So two plans of a unit check every file.
func TestEveryUnitWhosePlanChangesIsSelected(t *testing.T) {
	mcptest.Need(t, "terragrunt")
	mcptest.Need(t, "tofu")
	for i := range max(1, *randomEstates/estatesPerEditedOne) {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			estate := newEditedEstate(seed)
			for unit, passedOver := range changesPassedOver(t, estate) {
				t.Run(filepath.Base(unit), func(t *testing.T) {
					t.Parallel()
					requireSamePlan(t, estate.before(), unit, passedOver)
				})
			}
		})
	}
}

// changesPassedOver returns, for each unit, the changes that the git range or the stamp does not select it for.
func changesPassedOver(t *testing.T, estate *editedEstate) map[string][]fileChange {
	t.Helper()
	root := writeGitRepository(t, estate.before())
	first := mcptest.Commit(t, root)
	stamps := stampUnits(t, root, estate.units)
	client := connectWithGit(t, root)
	passedOver := map[string][]fileChange{}
	for _, unit := range estate.units {
		passedOver[unit] = nil
	}
	for _, change := range estate.changes() {
		if change.content != "" {
			mcptest.Write(t, root, mcptest.Files{change.name: change.content})
		} else if err := os.Remove(filepath.Join(root, change.name)); err != nil {
			t.Fatal(err)
		}
		mcptest.Commit(t, root)
		var order runOrderOutput
		client.mustCall("run_order", map[string]any{"filter": []string{"[" + first + "]"}}, &order)
		tree := treeOfHead(t, root)
		for _, unit := range estate.units {
			inRange := slices.ContainsFunc(order.Units, func(u orderedUnit) bool { return u.Path == unit })
			// A stack that reads a deleted file has no units to select, and the answer must say so.
			isReported := strings.Contains(unit, terragrunt.GeneratedDir) && strings.Contains(fmt.Sprint(order.Degraded), "did not generate")
			if !inRange && !isReported || tree.Differences(stamps[unit]) == nil {
				passedOver[unit] = append(passedOver[unit], change)
			}
		}
		mcptest.Git(t, root, "reset", "--hard", first)
	}
	return passedOver
}

func treeOfHead(t *testing.T, root string) *footprint.Tree {
	t.Helper()
	tree, err := footprint.NewTree(mcptest.Git(t, root, "ls-tree", "-r", "-z", "HEAD"))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// stampUnits does what a run does for a unit's record.
func stampUnits(t *testing.T, root string, units []string) map[string]footprint.Stamped {
	t.Helper()
	gate, err := capability.NewGate(capability.Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	ev := terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: "plan"})
	tree := treeOfHead(t, root)
	stamps := map[string]footprint.Stamped{}
	for _, unit := range units {
		config, err := ev.Load(t.Context(), filepath.Join(root, unit, terragrunt.UnitFile))
		if err != nil {
			t.Fatal(err)
		}
		stamps[unit] = tree.Stamp(ev.FootprintOf(root, config))
	}
	return stamps
}

func requireSamePlan(t *testing.T, before map[string]string, unit string, changes []fileChange) {
	t.Helper()
	after := maps.Clone(before)
	for _, change := range changes {
		after[change.name] = change.content
	}
	maps.DeleteFunc(after, func(_, content string) bool { return content == "" })
	// To select every unit for every change would pass too.
	for _, name := range []string{"README.md", "shared/spare"} {
		if after[name] == before[name] {
			t.Errorf("%s selects %s", name, unit)
		}
	}
	want := planByTerragrunt(t, before, unit)
	mcptest.Says(t, want, "root.hcl@old", "main.tf@old")
	if diff := cmp.Diff(want, planByTerragrunt(t, after, unit)); diff != "" {
		t.Errorf("changes that did not select %s alter its plan:\n%s", unit, diff)
	}
}

func planByTerragrunt(t *testing.T, files map[string]string, unit string) string {
	t.Helper()
	root := writeGitRepository(t, files)
	run := func(dir string, args ...string) string {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "terragrunt", args...)
		cmd.Dir, cmd.Stderr = filepath.Join(root, dir), &stderr
		cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1", "TG_TF_PATH=tofu"}
		stdout, err := cmd.Output()
		if err != nil {
			t.Fatalf("terragrunt %q in %s: %v\n%s", args, dir, err, &stderr)
		}
		return string(stdout)
	}
	if stack, _, generated := strings.Cut(unit, terragrunt.GeneratedDir); generated {
		run(stack, "stack", "generate")
	}
	// What init prints comes before the plan, and in no fixed order.
	_, plan, _ := strings.Cut(run(unit, "run", "--tf-forward-stdout", "--", "plan", "-no-color"), "will perform the following actions")
	return plan
}
