package runner

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestPlansOverTheLimitFailAnApplyAndNotAPlan(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	root := mcptest.Write(t, t.TempDir(), mcptest.Files{"terragrunt.hcl": "", "main.tf": `output "one" { value = 1 }`})
	gate, err := capability.NewGate(capability.Options{
		Root: root, EmptyHome: t.TempDir(), Grants: capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Apply}},
	})
	if err != nil {
		t.Fatal(err)
	}
	plan := func(operation run.Operation, limit int64) (report *run.Report, saved bool) {
		out, r := t.TempDir(), &Runner{Root: root, Gate: gate, Program: "tofu", MaxArchiveBytes: limit, Log: slog.New(slog.DiscardHandler)}
		if report, err = r.Plan(t.Context(), run.Request{Operation: operation}, nil, out); err != nil {
			t.Fatal(err)
		}
		return report, fspath.Exists(filepath.Join(out, run.PlansArtifact))
	}
	if report, saved := plan(run.Plan, 1<<20); !saved {
		t.Errorf("under the limit: %+v", report)
	}
	if report, saved := plan(run.Plan, 1); saved || report.Error != "" || !strings.Contains(strings.Join(report.Degraded, ""), "over the limit") {
		t.Errorf("a plan over the limit: %+v", report)
	}
	if report, saved := plan(run.Apply, 1); saved || !strings.Contains(report.Error, "over the limit") {
		t.Errorf("an apply over the limit: %+v", report)
	}
}
