package controllers_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// morePasses is more strikes than two passes of the controller make, so the first pass has not ended the run.
const morePasses = 9

func TestReadsThatBreakFailNeitherATakeoverNorTheRules(t *testing.T) {
	s := operatortest.NewSite(t)
	resets := &operatortest.Fault{}
	heal := s.Strike(store.RunOf(planRun(s, "p", "staging")).Key(run.FirstPlan, run.ManifestArtifact), resets)
	applySaved(s, "r", "staging", "p")
	s.AwaitStrikes(resets, morePasses)
	heal()
	r := s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "0 of 1")

	resets = &operatortest.Fault{}
	heal = s.Strike(store.RunOf(r).Key(run.FirstPlan, run.ReportArtifact), resets)
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", `spec: {approval: {rules: [{name: two, when: "true", required: 2}]}}`))
	s.AwaitStrikes(resets, morePasses)
	heal()
	s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "0 of 2")
}

func TestReadsThatBreakAreNoDamageToTheAuditLog(t *testing.T) {
	s := operatortest.NewSite(t)
	s.PlannedRun("r", "staging")
	var log strings.Builder
	heal := s.Strike("audit/"+s.Namespace, &operatortest.Fault{})
	s.Refuses("a log that cannot be read", s.Audit.Copy(t.Context(), &log, s.Namespace, "staging", time.Time{}), "connection reset")
	heal()
	s.Must(s.Audit.Copy(t.Context(), &log, s.Namespace, "staging", time.Time{}))
	mcptest.Says(t, log.String(), `"kind":"request"`)
	mcptest.Omits(t, log.String(), "damage")
}

func TestAnEnvironmentWhoseRunsHangHoldsUpNoOther(t *testing.T) {
	s := operatortest.NewSite(t)
	hang := &operatortest.Fault{Hangs: true}
	heal := s.Strike(store.RunOf(planRun(s, "p", "staging")).Key(run.FirstPlan, run.PlansArtifact), hang)
	applySaved(s, "copying", "staging", "p")
	s.AwaitStrikes(hang, 1)
	// The log hangs only now, or an audit record could keep the run from ever reaching its copy.
	healLog := s.Strike("audit/"+s.Namespace+"/staging/", &operatortest.Fault{Hangs: true})
	// There are more of these than the controller has workers, and each would hang on its audit record.
	const slowRuns = 40
	for i := range slowRuns {
		s.Must(s.Create("admin", operatortest.RunOf(fmt.Sprint("slow-", i), "staging", "Plan", "admin")))
	}

	s.Approve(s.PlannedRun("other", "prod"))
	s.JobPod("other-apply-1").Succeed()
	s.AwaitRun("other", v1alpha1.PhaseSucceeded, "Applied")

	heal()
	healLog()
	s.AwaitRun("copying", v1alpha1.PhaseAwaitingApproval, "")
	awaitPhases(s, map[v1alpha1.RunPhase]int{
		v1alpha1.PhasePlanning: 4, v1alpha1.PhaseQueued: slowRuns - 4, v1alpha1.PhaseAwaitingApproval: 1, v1alpha1.PhaseSucceeded: 2,
	})
}

func TestOfRunsThatAreFreedTogetherOneApplies(t *testing.T) {
	s := operatortest.NewSite(t)
	var waiting []*v1alpha1.McpRun
	for i := range 6 {
		waiting = append(waiting, s.PlannedRun(fmt.Sprint("r", i), "staging"))
	}
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {suspend: true}"))
	s.AwaitReason("staging", v1alpha1.ReasonSuspended)
	for _, r := range waiting {
		s.Approve(r)
		s.AwaitRun(r.Name, v1alpha1.PhaseAwaitingApproval, "to be resumed")
	}
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {suspend: false}"))
	mcptest.Eventually(t, func() error {
		if held := strings.Count(fmt.Sprint(listRuns(s)), "to finish applying"); held != len(waiting)-1 {
			return fmt.Errorf("%d runs wait for an apply", held)
		}
		return nil
	})
	awaitPhases(s, map[v1alpha1.RunPhase]int{v1alpha1.PhaseApplying: 1, v1alpha1.PhaseAwaitingApproval: len(waiting) - 1})
}

func listRuns(s *operatortest.Site) []v1alpha1.McpRun {
	var list v1alpha1.McpRunList
	s.Must(s.Admin.List(s.T.Context(), &list, client.InNamespace(s.Namespace)))
	return list.Items
}

func awaitPhases(s *operatortest.Site, want map[v1alpha1.RunPhase]int) {
	s.T.Helper()
	mcptest.Eventually(s.T, func() error {
		got := map[v1alpha1.RunPhase]int{}
		for _, r := range listRuns(s) {
			got[r.Status.Phase]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the runs' phases are %v, want %v", got, want)
		}
		return nil
	})
}
