package runner

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// A plan Job runs the repository's code, which can hand in any report with any plan.
func TestApplyChecksThePlansAgainstTheDigestAndTheReview(t *testing.T) {
	mcptest.Need(t, "tofu")
	rewrite := func(change func(*run.Report)) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			var report run.Report
			if err := json.Unmarshal([]byte(mcptest.Read(t, dir, run.ReportArtifact)), &report); err != nil {
				t.Fatal(err)
			}
			change(&report)
			if err := WriteReport(dir, &report); err != nil {
				t.Fatal(err)
			}
		}
	}
	extend := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			mcptest.Write(t, dir, mcptest.Files{name: mcptest.Read(t, dir, name) + " "})
		}
	}
	const forged, altered = "do not match the review", "altered after planning"
	for name, c := range map[string]struct {
		beforeSeal, afterSeal func(*testing.T, string)
		failure               string
	}{
		"an untouched plan is applied":        {},
		"a review that leaves out a change":   {beforeSeal: rewrite(func(r *run.Report) { r.Units[1].Diff.Resources = nil }), failure: forged},
		"a review that shows another value":   {beforeSeal: rewrite(func(r *run.Report) { r.Units[1].Diff.Outputs[0].Attributes[0].After = "2" }), failure: forged},
		"a review that leaves out a hook":     {beforeSeal: rewrite(func(r *run.Report) { r.Units[1].Hooks = nil }), failure: forged},
		"a review of a unit with no plan":     {beforeSeal: rewrite(func(r *run.Report) { r.Units[1].Path = "c" }), failure: forged},
		"an archive changed after sealing":    {afterSeal: extend(run.PlansArtifact), failure: altered},
		"a report changed after sealing":      {afterSeal: extend(run.ReportArtifact), failure: altered},
		"a manifest that is not the digest's": {afterSeal: extend(run.ManifestArtifact), failure: altered},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const module = "resource \"terraform_data\" \"x\" {}\noutput \"one\" { value = 1 }"
			const hook = "terraform {\n after_hook \"a\" {\n commands = [\"apply\"]\n execute = [\"true\"]\n }\n}"
			root := mcptest.Write(t, t.TempDir(), mcptest.Files{"a/terragrunt.hcl": "", "a/main.tf": module, "b/terragrunt.hcl": hook, "b/main.tf": module})
			gate, err := capability.NewGate(capability.Options{
				Root: root, EmptyHome: t.TempDir(), Grants: capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Apply}, Commands: []string{"true"}},
			})
			if err != nil {
				t.Fatal(err)
			}
			r := &Runner{Root: root, Gate: gate, Program: "tofu", Log: slog.New(slog.DiscardHandler)}
			approved := Approved{Request: run.Request{Operation: run.Apply}, Dir: t.TempDir()}
			if report, err := r.Plan(t.Context(), approved.Request, nil, approved.Dir); err != nil || report.Summary().Pending != 2 {
				t.Fatalf("plan: %+v, %v", report, err)
			}
			if c.beforeSeal != nil {
				c.beforeSeal(t, approved.Dir)
			}
			if approved.Digest, err = Seal(approved.Dir, run.Manifest{}); err != nil {
				t.Fatal(err)
			}
			if c.afterSeal != nil {
				c.afterSeal(t, approved.Dir)
			}
			// As in a Job, nothing of the plan's working directories is left.
			for _, unit := range []string{"a", "b"} {
				if err := os.RemoveAll(filepath.Join(root, unit, terragrunt.CacheDir)); err != nil {
					t.Fatal(err)
				}
			}

			report, err := r.Apply(t.Context(), approved, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			mcptest.Says(t, report.Summary().Failure, c.failure)
			states, _ := filepath.Glob(filepath.Join(root, "*", terragrunt.CacheDir, "*", "*", "terraform.tfstate"))
			if want := map[bool]int{true: 2}[c.failure == ""]; len(states) != want {
				t.Errorf("%d units were applied, want %d: %s", len(states), want, report.Summary().Failure)
			}
		})
	}
}
