package job

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestAReportPromisesNoArtifactThatWasRefused(t *testing.T) {
	data, _ := json.Marshal(run.Report{Format: run.Format, Units: []run.Unit{
		{Path: "a", Applied: true, HasLog: true, HasPlanJSON: true}, {Path: "b", HasLog: true, HasPlanJSON: true},
	}})
	full := errors.New("no room")
	data, err := reportWithout(data, map[string]error{run.LogArtifact("a"): full, run.PlanJSONArtifact("b"): full})
	report, parseErr := run.ParseReport(data)
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	a, b := report.Units[0], report.Units[1]
	if !a.Applied || a.HasLog || !a.HasPlanJSON || !b.HasLog || b.HasPlanJSON || !strings.Contains(strings.Join(report.Degraded, ""), "2; no room") {
		t.Errorf("got %s", data)
	}
}
