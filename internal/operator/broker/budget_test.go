package broker_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	pods "github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/pod/job"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

const overBudget = "over its budget in the operator's store"

func isToldToStop(p operatortest.Pod) (stop bool) {
	p.Site.Must(p.Retry(func(ctx context.Context) error {
		instruction, err := p.ReportProgress(ctx, run.Progress{})
		stop = instruction.Cancel
		return err
	}))
	return stop
}

func TestThePodsOfAPlanShareOneBudgetAndFailTheRunByPassingIt(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("admin", strings.Replace(operatortest.RunOf("r", "staging", "Apply", "admin"), "spec: {", "spec: {expectedUnits: 100, ", 1)))
	planners := []operatortest.Pod{s.JobPod("r-plan-1"), s.JobPod("r-plan-1")}
	for _, p := range planners {
		s.Must(p.ClaimWork())
		s.Must(p.Retry(func(ctx context.Context) error { return operatortest.ErrorOf(p.NextShard(ctx)) }))
		s.Refuses("a plan that poses as a rescued state", p.UploadText(run.RescuedArtifact("vpc"), ""), "may not store")
	}
	first := planners[0]
	first.UploadResults(operatortest.Creating("vpc", 1))
	if isToldToStop(first) {
		t.Error("a plan within its budget is told to stop")
	}

	var uploads sync.WaitGroup
	var taken atomic.Int32
	for i := range operatortest.Budget.Blobs + 10 {
		p := planners[i%2]
		uploads.Go(func() {
			err := p.Retry(func(ctx context.Context) error {
				return p.Put(ctx, run.LogArtifact(fmt.Sprint(i)), strings.NewReader("log"))
			})
			if err == nil {
				taken.Add(1)
			} else if !protocol.IsOverLimit(err) {
				t.Error(err)
			}
		})
	}
	uploads.Wait()
	if got := int(taken.Load()); got != operatortest.Budget.Blobs-2 {
		t.Errorf("%d logs were taken beside the plans and the report, with a budget of %d files", got, operatortest.Budget.Blobs)
	}
	s.AwaitRun("r", v1alpha1.PhasePlanning, overBudget)
	if !isToldToStop(planners[1]) {
		t.Error("a plan that will fail is not told to stop")
	}
	s.Must(first.Retry(first.Finish))
	if r := s.AwaitRun("r", v1alpha1.PhaseFailed, "16 MiB and 40 files"); r.Status.Plan.Appliable {
		t.Error("a plan that lacks artifacts is appliable")
	}
}

func TestAnApplyOverItsBudgetLosesOnlyLogs(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Approve(s.PlannedRun("r", "staging"))
	applier := s.JobPod("r-apply-1")
	applier.UploadResults(operatortest.Creating("vpc", 1))
	large := strings.Repeat("x", int(operatortest.Budget.Bytes))
	s.Refuses("an empty log", applier.UploadText(run.LogArtifact("db"), ""), "")
	s.Refuses("a large log", applier.UploadText(run.LogArtifact("vpc"), large), overBudget)
	s.Refuses("a state as large", applier.UploadText(run.RescuedArtifact("vpc"), large), "")
	if isToldToStop(applier) {
		t.Error("an apply is interrupted for its logs")
	}
	s.Must(applier.Retry(applier.Finish))
	s.AwaitRun("r", v1alpha1.PhaseSucceeded, "some logs were not kept: the run is "+overBudget)
}

func TestAJobOverItsBudgetStillHandsInItsReport(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", operatortest.Environment("dev", operatortest.Sourceless(t)+", capabilities: [exec]")))
	s.Must(s.Create("admin", operatortest.RunOf("r", "dev", "Plan", "admin")))
	// The Job finds no repository, and hands in whatever lies among its results.
	dir := mcptest.Write(t, t.TempDir(), mcptest.Files{"results/" + run.LogArtifact("vpc"): strings.Repeat("x", int(operatortest.Budget.Bytes))})
	s.Must(job.Run(t.Context(), &pods.Pod{Broker: s.JobPod("r-plan-1").Client, WorkDir: dir}, slog.New(slog.DiscardHandler)))

	r := s.AwaitRun("r", v1alpha1.PhaseFailed, overBudget)
	var report strings.Builder
	s.Must(s.Store.Get(t.Context(), store.RunOf(r).Key(run.FirstPlan, run.ReportArtifact), &report))
	mcptest.Says(t, report.String(), "files that were not stored: 1")
}
