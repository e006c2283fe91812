package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
)

func creating(path, address string, resources int) run.Unit {
	changes := slices.Repeat([]run.Change{{Address: address, Actions: []string{"create"}}}, resources)
	return run.Unit{Path: path, Result: run.ResultSucceeded, Diff: &run.Diff{Resources: changes}}
}

// recordsOf returns the records of a run that has ended in a Job of the step, and has stored the reports.
func recordsOf(t *testing.T, last run.Step, reports map[run.Step][]run.Unit) map[auditlog.Kind]auditlog.Record {
	t.Helper()
	blobs, _ := newStore(t)
	now := metav1.Now()
	r := &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "r", UID: "uid", CreationTimestamp: now},
		Spec:       v1alpha1.McpRunSpec{Environment: "a", Operation: v1alpha1.OperationApply, WorkingDir: "link", Target: []string{"a.b"}, Changed: true},
		Status: v1alpha1.McpRunStatus{
			Round:          int32(last.Round),
			Job:            &v1alpha1.RunJob{Round: int32(last.Round), Stage: v1alpha1.Stage(last.Stage), StartTime: now},
			Conditions:     []metav1.Condition{{Type: v1alpha1.ConditionReady}},
			CompletionTime: &now,
		},
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for step, units := range reports {
		report, _ := json.Marshal(run.Report{Format: run.Format, Dir: "net", Units: units})
		must(blobs.Put(t.Context(), store.RunOf(r).Key(step, run.ReportArtifact), bytes.NewReader(report)))
	}
	l := NewLog(blobs, 0)
	must(l.WriteRun(t.Context(), r))
	var stream bytes.Buffer
	must(l.Copy(t.Context(), &stream, "ns", "a", time.Time{}))
	records, err := auditlog.Collect(&stream, time.Time{})
	must(err)
	byKind := map[auditlog.Kind]auditlog.Record{}
	for _, record := range records {
		byKind[record.Kind] = record
	}
	return byKind
}

var (
	firstApply  = run.FirstPlan.Next()
	secondPlan  = firstApply.Next()
	secondApply = secondPlan.Next()
)

func TestAnApplyNamesItsRoundsUnitsAndAResultThoseOfAllRounds(t *testing.T) {
	deferred := creating("app", "c.d", 1)
	deferred.Deferred = "it needs outputs"
	reports := map[run.Step][]run.Unit{
		run.FirstPlan: {creating(".", "a.b", 1), creating("unchanged", "", 0), deferred},
		firstApply:    {{Path: ".", Result: run.ResultSucceeded, Applied: true}},
		secondPlan:    {creating("app", "c.d", 1)},
	}
	created := func(address string) []auditlog.Resource {
		return []auditlog.Resource{{Address: address, Actions: []string{"create"}}}
	}
	first := auditlog.Unit{Path: "net", Round: 1, Result: "succeeded", Applied: true, Resources: created("a.b")}
	interrupted := recordsOf(t, secondApply, reports)
	for claim, c := range map[string]struct{ got, want []auditlog.Unit }{
		"the apply":                       {interrupted[auditlog.Apply].Units, []auditlog.Unit{{Path: "net/app", Round: 2, Resources: created("c.d")}}},
		"an apply without a report":       {interrupted[auditlog.Result].Units, []auditlog.Unit{first, {Path: "net/app", Round: 2, Result: "unknown", Resources: created("c.d")}}},
		"a round that was never approved": {recordsOf(t, secondPlan, reports)[auditlog.Result].Units, []auditlog.Unit{first}},
		"a run that applied nothing":      {recordsOf(t, run.FirstPlan, reports)[auditlog.Result].Units, nil},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", claim, diff)
		}
	}
	want := map[string]string{"working_dir": "link", "target": `["a.b"]`, "changed": "true"}
	if diff := cmp.Diff(want, interrupted[auditlog.Request].Arguments); diff != "" {
		t.Errorf("the request (-want +got):\n%s", diff)
	}
}

func TestALostReportIsSaidAndHoldsNoRecordUp(t *testing.T) {
	if got := recordsOf(t, firstApply, nil)[auditlog.Result].UnitsMissing; !strings.Contains(got, "round 1") {
		t.Errorf("got %q", got)
	}
}

func TestAddressesAreCutAndUnitsAreNot(t *testing.T) {
	long := strings.Repeat("x", maxAddressLength)
	units := []run.Unit{creating("large", "a.b", maxResources), creating("small", long+"y", 2)}
	got := recordsOf(t, firstApply, map[run.Step][]run.Unit{run.FirstPlan: units})[auditlog.Apply].Units
	if len(got[0].Resources) != maxResources-2 || got[0].MoreResources != 2 || got[1].MoreResources != 0 || got[1].Resources[1].Address != long+"..." {
		t.Errorf("kept %d and %+v", len(got[0].Resources), got[1])
	}

	units = nil
	for i := range maxResources + 1 {
		units = append(units, creating(fmt.Sprint(i), "a.b", 1))
	}
	got = recordsOf(t, firstApply, map[run.Step][]run.Unit{run.FirstPlan: units})[auditlog.Apply].Units
	if len(got) != len(units) || got[maxResources].MoreResources != 1 {
		t.Errorf("%d units are named, the last as %+v", len(got), got[len(got)-1])
	}
}
