package controllers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func (s *site) awaitStrikes(f *fault, want int32) {
	s.t.Helper()
	mcptest.Eventually(s.t, func() error {
		if got := f.strikes.Load(); got < want {
			return fmt.Errorf("the fault has struck %d times, want %d", got, want)
		}
		return nil
	})
}

// outlasts requires that the broker asks a pod to try again while reads of the key break, and serves it afterwards.
func (p pod) outlasts(key string, attempt func(context.Context) error) {
	p.t.Helper()
	heal := p.strike(key, &fault{})
	err := attempt(p.t.Context())
	if answer, ok := errors.AsType[*protocol.Error](err); !ok || answer.Status < http.StatusInternalServerError || !strings.Contains(answer.Message, "connection reset") {
		p.t.Errorf("while reads of %s break: got %v", key, err)
	}
	heal()
	p.must(p.retry(attempt))
}

func TestReadsThatBreakSpendNoApprovalAndInterruptNoApply(t *testing.T) {
	s := newSite(t)
	s.must(s.create("admin", runOf("r", "staging", "Apply", "admin")))
	stored := store.RunOf(s.awaitRun("r", v1alpha1.PhasePlanning, ""))
	plans := stored.Key(run.FirstPlan, run.PlansArtifact)
	planner := s.jobPod("r-plan-1")
	planner.uploadResults(creating("vpc", 1))
	planner.outlasts(plans, planner.Finish)
	s.approve(s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, ""))

	applier := s.jobPod("r-apply-1")
	applier.uploadResults(creating("vpc", 1))
	applier.outlasts(plans, func(ctx context.Context) error { return applier.DownloadPlan(ctx, run.PlansArtifact, io.Discard) })
	applier.outlasts(stored.Key(run.Step{Round: 1, Stage: run.StageApply}, run.ReportArtifact), applier.Finish)
	s.awaitRun("r", v1alpha1.PhaseSucceeded, "Applied")
}

// morePasses is more strikes than two passes of the controller make, so the first pass has not ended the run.
const morePasses = 9

func TestReadsThatBreakFailNeitherATakeoverNorTheRules(t *testing.T) {
	s := newSite(t)
	resets := &fault{}
	heal := s.strike(store.RunOf(s.planRun("p", "staging")).Key(run.FirstPlan, run.ManifestArtifact), resets)
	s.applySaved("r", "staging", "p")
	s.awaitStrikes(resets, morePasses)
	heal()
	r := s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, "0 of 1")

	resets = &fault{}
	heal = s.strike(store.RunOf(r).Key(run.FirstPlan, run.ReportArtifact), resets)
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", `spec: {approval: {rules: [{name: two, when: "true", required: 2}]}}`))
	s.awaitStrikes(resets, morePasses)
	heal()
	s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, "0 of 2")
}

func TestReadsThatBreakAreNoDamageToTheAuditLog(t *testing.T) {
	s := newSite(t)
	s.plannedRun("r", "staging")
	var log strings.Builder
	heal := s.strike("audit/"+s.namespace, &fault{})
	s.refuses("a log that cannot be read", plane.audit.Copy(t.Context(), &log, s.namespace, "staging", time.Time{}), "connection reset")
	heal()
	s.must(plane.audit.Copy(t.Context(), &log, s.namespace, "staging", time.Time{}))
	mcptest.Says(t, log.String(), `"kind":"request"`)
	mcptest.Omits(t, log.String(), "damage")
}

func TestAnEnvironmentWhoseRunsHangHoldsUpNoOther(t *testing.T) {
	s := newSite(t)
	hang := &fault{hangs: true}
	heal := s.strike(store.RunOf(s.planRun("p", "staging")).Key(run.FirstPlan, run.PlansArtifact), hang)
	s.applySaved("copying", "staging", "p")
	s.awaitStrikes(hang, 1)
	// The log hangs only now, or an audit record could keep the run from ever reaching its copy.
	healLog := s.strike("audit/"+s.namespace+"/staging/", &fault{hangs: true})
	// There are more of these than the controller has workers, and each would hang on its audit record.
	const slowRuns = 40
	for i := range slowRuns {
		s.must(s.create("admin", runOf(fmt.Sprint("slow-", i), "staging", "Plan", "admin")))
	}

	s.approve(s.plannedRun("other", "prod"))
	s.jobPod("other-apply-1").succeed()
	s.awaitRun("other", v1alpha1.PhaseSucceeded, "Applied")

	heal()
	healLog()
	s.awaitRun("copying", v1alpha1.PhaseAwaitingApproval, "")
	s.awaitPhases(map[v1alpha1.RunPhase]int{
		v1alpha1.PhasePlanning: 4, v1alpha1.PhaseQueued: slowRuns - 4, v1alpha1.PhaseAwaitingApproval: 1, v1alpha1.PhaseSucceeded: 2,
	})
}

func TestOfRunsThatAreFreedTogetherOneApplies(t *testing.T) {
	s := newSite(t)
	var waiting []*v1alpha1.McpRun
	for i := range 6 {
		waiting = append(waiting, s.plannedRun(fmt.Sprint("r", i), "staging"))
	}
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {suspend: true}"))
	s.awaitReason("staging", v1alpha1.ReasonSuspended)
	for _, r := range waiting {
		s.approve(r)
		s.awaitRun(r.Name, v1alpha1.PhaseAwaitingApproval, "to be resumed")
	}
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {suspend: false}"))
	mcptest.Eventually(t, func() error {
		if held := strings.Count(fmt.Sprint(s.runs()), "to finish applying"); held != len(waiting)-1 {
			return fmt.Errorf("%d runs wait for an apply", held)
		}
		return nil
	})
	s.awaitPhases(map[v1alpha1.RunPhase]int{v1alpha1.PhaseApplying: 1, v1alpha1.PhaseAwaitingApproval: len(waiting) - 1})
}

func (s *site) runs() []v1alpha1.McpRun {
	var list v1alpha1.McpRunList
	s.must(s.admin.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
	return list.Items
}

func (s *site) awaitPhases(want map[v1alpha1.RunPhase]int) {
	s.t.Helper()
	mcptest.Eventually(s.t, func() error {
		got := map[v1alpha1.RunPhase]int{}
		for _, r := range s.runs() {
			got[r.Status.Phase]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the runs' phases are %v, want %v", got, want)
		}
		return nil
	})
}
