package controllers_test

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
)

const overBudget = "over its budget in the operator's store"

func (p pod) isToldToStop() (stop bool) {
	p.must(p.retry(func(ctx context.Context) error {
		instruction, err := p.ReportProgress(ctx, run.Progress{})
		stop = instruction.Cancel
		return err
	}))
	return stop
}

func TestThePodsOfAPlanShareOneBudgetAndFailTheRunByPassingIt(t *testing.T) {
	s := newSite(t)
	s.must(s.create("admin", strings.Replace(runOf("r", "staging", "Apply", "admin"), "spec: {", "spec: {expectedUnits: 100, ", 1)))
	planners := []pod{s.jobPod("r-plan-1"), s.jobPod("r-plan-1")}
	for _, p := range planners {
		s.must(p.claim())
		s.must(p.retry(func(ctx context.Context) error { return errorOf(p.NextShard(ctx)) }))
		s.refuses("a plan that poses as a rescued state", p.upload(run.RescuedArtifact("vpc"), ""), "may not store")
	}
	first := planners[0]
	first.uploadResults(creating("vpc", 1))
	if first.isToldToStop() {
		t.Error("a plan within its budget is told to stop")
	}

	var uploads sync.WaitGroup
	var taken atomic.Int32
	for i := range budget.Blobs + 10 {
		p := planners[i%2]
		uploads.Go(func() {
			err := p.retry(func(ctx context.Context) error {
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
	if got := int(taken.Load()); got != budget.Blobs-2 {
		t.Errorf("%d logs were taken beside the plans and the report, with a budget of %d files", got, budget.Blobs)
	}
	s.awaitRun("r", v1alpha1.PhasePlanning, overBudget)
	if !planners[1].isToldToStop() {
		t.Error("a plan that will fail is not told to stop")
	}
	s.must(first.retry(first.Finish))
	if r := s.awaitRun("r", v1alpha1.PhaseFailed, "16 MiB and 40 files"); r.Status.Plan.Appliable {
		t.Error("a plan that lacks artifacts is appliable")
	}
}

func TestAnApplyOverItsBudgetLosesOnlyLogs(t *testing.T) {
	s := newSite(t)
	s.approve(s.plannedRun("r", "staging"))
	applier := s.jobPod("r-apply-1")
	applier.uploadResults(creating("vpc", 1))
	large := strings.Repeat("x", int(budget.Bytes))
	s.refuses("an empty log", applier.upload(run.LogArtifact("db"), ""), "")
	s.refuses("a large log", applier.upload(run.LogArtifact("vpc"), large), overBudget)
	s.refuses("a state as large", applier.upload(run.RescuedArtifact("vpc"), large), "")
	if applier.isToldToStop() {
		t.Error("an apply is interrupted for its logs")
	}
	s.must(applier.retry(applier.Finish))
	s.awaitRun("r", v1alpha1.PhaseSucceeded, "some logs were not kept: the run is "+overBudget)
}

func TestAJobOverItsBudgetStillHandsInItsReport(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", environment("dev", sourceless(t)+", capabilities: [exec]")))
	s.must(s.create("admin", runOf("r", "dev", "Plan", "admin")))
	// The Job finds no repository, and hands in whatever lies among its results.
	dir := mcptest.Write(t, t.TempDir(), mcptest.Files{"results/" + run.LogArtifact("vpc"): strings.Repeat("x", int(budget.Bytes))})
	s.must(job.Run(t.Context(), &pods.Pod{Broker: s.jobPod("r-plan-1").Client, WorkDir: dir}, slog.New(slog.DiscardHandler)))

	r := s.awaitRun("r", v1alpha1.PhaseFailed, overBudget)
	var report strings.Builder
	s.must(plane.store.Get(t.Context(), store.RunOf(r).Key(run.FirstPlan, run.ReportArtifact), &report))
	mcptest.Says(t, report.String(), "files that were not stored: 1")
}
