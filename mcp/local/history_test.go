package local_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/history"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var (
	histories = flag.Int("histories", 4, "how many histories to generate")
	firstSeed = flag.Uint64("seed", 3, "the seed of the first history")
	keep      = flag.String("keep", "", "a directory in which the histories run, and stay")
)

// refusals are the words of each reason for which a history may end early. docs/conformance.md lists them.
var refusals = []string{"may select another workspace", "may set variables"}

func TestHistoriesEndAsUnderTerragrunt(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "terragrunt")
	mcptest.Says(t, mcptest.Read(t, mcptest.ProjectRoot(t), "docs", "conformance.md"), refusals...)
	var mu sync.Mutex
	programs, refused := map[string]int{}, map[string]int{}
	t.Cleanup(func() {
		t.Logf("histories by program: %v; refusals: %v", programs, refused)
		count := 0
		for _, n := range refused {
			count += n
		}
		// In a small sample, one refusal is more than 5%.
		if count > max(1, *histories/20) {
			t.Errorf("%d of %d histories ended in a refusal, which is over 5%%", count, *histories)
		}
	})
	for i := range uint64(*histories) {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := &replay{History: history.Generate(seed), t: t, root: filepath.Join(t.TempDir(), "repository")}
			if *keep != "" {
				r.root = filepath.Join(*keep, fmt.Sprint(seed))
			}
			reason := r.compare(seed)
			mu.Lock()
			defer mu.Unlock()
			programs[r.Program]++
			if reason != "" {
				refused[reason]++
			}
		})
	}
}

// replay plays a history several times. Each copy has the same path, since Terragrunt names its cache by it.
type replay struct {
	history.History
	t       *testing.T
	root    string
	written history.Tree
	// want holds the states that Terragrunt leaves after each step.
	want []map[string]stateContent
}

// compare returns the reason for which mcpenv refused a step, if it did.
func (r *replay) compare(seed uint64) (refusal string) {
	r.begin()
	for _, step := range r.Steps {
		r.edit(step)
		r.byTerragrunt(step)
		r.want = append(r.want, statesUnder(r.t, r.root))
	}
	if len(r.want[0]) < 2 {
		r.t.Fatalf("the first apply left %d states", len(r.want[0]))
	}
	if refusal = r.play("alone", r.Fresh, func(int) bool { return true }); refusal != "" {
		return refusal
	}
	return r.play("in turns", false, func(step int) bool { return step%2 == int(seed/6+seed)%2 })
}

// play gives mcpenv some of the steps. With fresh, its plans and applies each begin without a cache.
func (r *replay) play(name string, fresh bool, ours func(step int) bool) (refusal string) {
	r.begin()
	before := map[string]stateContent{}
	for i, step := range r.Steps {
		r.edit(step)
		var result mcptest.Result
		if ours(i) {
			result = r.byMcpenv(step, fresh)
		} else {
			r.byTerragrunt(step)
		}
		after := statesUnder(r.t, r.root)
		if ours(i) && result.Phase != string(run.Succeeded) {
			listed := slices.IndexFunc(refusals, func(words string) bool { return strings.Contains(result.Message, words) })
			if diff := cmp.Diff(before, after); listed < 0 || diff != "" {
				r.t.Fatalf("%s, step %d (%s) failed: %s\nIt changed:\n%s", name, i, step.Name, result.Text, diff)
			}
			if !r.Inexact {
				r.t.Fatalf("%s, step %d (%s) was refused, though it can be exact: %s", name, i, step.Name, result.Text)
			}
			return refusals[listed]
		}
		if diff := cmp.Diff(r.want[i], after); diff != "" {
			r.t.Fatalf("%s, step %d (%s): the states differ (-Terragrunt +got):\n%s\n%s", name, i, step.Name, diff, result.Text)
		}
		if ours(i) && i == 2 {
			r.checkOutputs(step, after)
		}
		before = after
	}
	return ""
}

func (r *replay) begin() {
	must(r.t, os.RemoveAll(r.root))
	must(r.t, os.MkdirAll(r.root, 0o750))
	mcptest.Git(r.t, r.root, "init", "--quiet", "--template=")
	r.written = history.Tree{}
}

// edit writes only what the step changes, and removes a directory whose unit is gone.
func (r *replay) edit(step history.Step) {
	for name := range r.written.Files {
		if _, kept := step.Files[name]; kept {
			continue
		}
		if base := filepath.Base(name); base == "terragrunt.hcl" || base == "main.tf" {
			name = filepath.Dir(name)
		}
		must(r.t, os.RemoveAll(filepath.Join(r.root, name)))
	}
	changed := maps.Clone(step.Files)
	maps.DeleteFunc(changed, func(name, content string) bool {
		old, existed := r.written.Files[name]
		return existed && old == content
	})
	mcptest.Write(r.t, r.root, changed)
	for name, target := range step.Links {
		if r.written.Links[name] == "" {
			must(r.t, os.Symlink(target, filepath.Join(r.root, name)))
		}
	}
	r.written = step.Tree
	if step.Command == "destroy" {
		r.removeLeftovers(step)
	}
}

func (r *replay) removeLeftovers(step history.Step) {
	for _, dir := range step.Leftovers {
		must(r.t, os.RemoveAll(filepath.Join(r.root, dir)))
	}
}

func (r *replay) byTerragrunt(step history.Step) {
	// Terragrunt would go on running them.
	r.removeLeftovers(step)
	cmd := exec.Command("terragrunt", "run", "--all", "--non-interactive", "--no-color", "--no-auto-provider-cache-dir", "--tf-path="+r.Program, "--", step.Command)
	cmd.Dir, cmd.Env = filepath.Join(r.root, step.Dir), append(os.Environ(), history.OracleVariable+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("Terragrunt failed at %s: %v\n%s", step.Name, err, out)
	}
}

func (r *replay) byMcpenv(step history.Step, fresh bool) mcptest.Result {
	clean := func() string {
		if fresh {
			r.removeCaches()
		}
		return "accept"
	}
	clean()
	e := (&estate{t: r.t, root: r.root}).through(r.Program)
	c := e.user(mcptest.NewProtocol, clean)
	result := c.Call(step.Command, mcptest.Args{"working_dir": step.Dir})
	for result.Phase == string(run.AwaitingApproval) {
		result = c.Call(step.Command, mcptest.Args{"run": result.Run})
	}
	return result
}

func (r *replay) removeCaches() {
	must(r.t, filepath.WalkDir(r.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".terragrunt-cache" {
			return err
		}
		must(r.t, os.RemoveAll(path))
		return fs.SkipDir
	}))
}

// checkOutputs requires that get_outputs reads the one state that the step's last unit has.
func (r *replay) checkOutputs(step history.Step, states map[string]stateContent) {
	if r.Fresh {
		defer r.setCachesAside(step)()
	}
	got := (&estate{t: r.t, root: r.root}).through(r.Program).approver().Call("get_outputs", mcptest.Args{"working_dir": step.Unit}).Text
	for _, state := range states {
		if id := state.Outputs["id"].Value.(string); strings.HasPrefix(id, step.UnitName+"-") && strings.Contains(got, id) {
			return
		}
	}
	r.t.Errorf("get_outputs of %s gives %s", step.Unit, got)
}

func (r *replay) setCachesAside(step history.Step) (putBack func()) {
	cache, aside := filepath.Join(r.root, step.Unit, ".terragrunt-cache"), filepath.Join(r.root, ".git", "aside")
	must(r.t, os.Rename(cache, aside))
	return func() { must(r.t, os.Rename(aside, cache)) }
}
