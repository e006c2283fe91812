package job_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// BenchmarkDiscoverChanged takes the time of the first discover with changed after a push that edits one of 1,000 units.
// The server, the broker, its store and the API server are real. The records come from a report that no OpenTofu has made.
func BenchmarkDiscoverChanged(b *testing.B) {
	const edited = "account-00/us-east-1/dev/network-00"
	generator := filepath.Join(mcptest.ProjectRoot(b), "..", "shared", "bench", "gen-estate")
	if _, err := os.Stat(generator); err != nil {
		b.Skipf("the benchmark needs the estate generator: %v", err)
	}
	l := &live{Site: operatortest.NewLoneSite(b), origin: b.TempDir()}
	l.Must(exec.Command(generator, "1000", l.origin).Run())
	mcptest.Git(b, l.origin, "init", "--initial-branch=main")
	commit := mcptest.Commit(b, l.origin)
	l.Must(l.Create("", operatortest.Environment("live",
		`source: {url: "`+mcptest.ServeGit(b, l.origin)+`", interval: 1s}, capabilities: [exec], callers: {callsPerMinute: 100000}`)))
	l.Client = l.Serve("live")
	l.push(nil)
	l.Must(l.Create("admin", strings.Replace(operatortest.RunOf("clean", "live", "Plan", "admin"), operatortest.Commit, commit, 1)))
	l.JobPod("clean-plan-1").ReportUnits(l.cleanUnits()...)
	l.requireChanged(nil)

	config := mcptest.Read(b, l.origin, edited, "terragrunt.hcl")
	var total, longest time.Duration
	for b.Loop() {
		config += "# edited\n"
		l.push(mcptest.Files{edited + "/terragrunt.hcl": config})
		began := time.Now()
		r := l.Call("discover", mcptest.Args{"changed": true})
		took := time.Since(began)
		total, longest = total+took, max(longest, took)
		if r.Unit(edited).Path == "" || len(r.Units) < 2 || len(r.Units) > 50 {
			b.Fatalf("want the edited unit and its dependents: %s", r.Text)
		}
	}
	var runs v1alpha1.McpRunList
	l.Must(l.Admin.List(b.Context(), &runs, client.InNamespace(l.Namespace)))
	if len(runs.Items) != 1 {
		b.Fatalf("discover has started %d runs", len(runs.Items)-1)
	}
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
	b.ReportMetric(longest.Seconds(), "s-longest")
}

// cleanUnits is the report of a plan that finds every unit of the origin as it should be.
func (l *live) cleanUnits() (units []run.Unit) {
	ctx := l.T.Context()
	gate, err := capability.NewGate(capability.Options{Root: l.origin})
	l.Must(err)
	ev := terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: "plan"})
	found, err := estate.Discover(ctx, ev, estate.Query{Root: l.origin, WorkingDir: l.origin})
	l.Must(err)
	listing, err := exec.Command("git", "-C", l.origin, "ls-tree", "-r", "-z", "HEAD").Output()
	l.Must(err)
	tree, err := footprint.NewTree(string(listing))
	l.Must(err)
	for _, u := range found.Units {
		deployment := &run.Deployment{State: run.Place{Fingerprint: u.Path}, Planned: 1, Reads: tree.Stamp(ev.Footprint(ctx, l.origin, u.ConfigPath))}
		units = append(units, run.Unit{Path: u.Path, Result: run.ResultSucceeded, Diff: &run.Diff{}, Deployment: deployment})
	}
	return units
}
