package run

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

func ended(phase v1alpha1.RunPhase) bool { return phase != "" && runs.Phase(phase).Ended() }

func hasWorkingJob(phase v1alpha1.RunPhase) bool {
	return phase == v1alpha1.PhasePlanning || phase == v1alpha1.PhaseApplying
}

// isQueued also holds for a new run, which has no phase yet.
func isQueued(run *v1alpha1.McpRun) bool {
	return cmp.Or(run.Status.Phase, v1alpha1.PhaseQueued) == v1alpha1.PhaseQueued
}

// isClaimed reports whether a pod has taken the work of the run's present phase.
func isClaimed(run *v1alpha1.McpRun) bool {
	return hasWorkingJob(run.Status.Phase) && run.Status.Job.ClaimedBy != ""
}

// hasJustPlanned reports whether the plan Job has reported, and nothing has been decided on that yet.
func hasJustPlanned(run *v1alpha1.McpRun) bool {
	return run.Status.Phase == v1alpha1.PhasePlanning && run.Status.Job.Reported
}

// restsOnApprovals reports whether the run waits for approval, or is about to.
func restsOnApprovals(run *v1alpha1.McpRun) bool {
	aboutTo := hasJustPlanned(run) && runs.Operation(run.Spec.Operation).NeedsApproval()
	return aboutTo || run.Status.Phase == v1alpha1.PhaseAwaitingApproval
}

// wantsSavedPlans reports whether the run has yet to take over the plans of spec.planRun.
func wantsSavedPlans(run *v1alpha1.McpRun) bool {
	return run.Spec.PlanRun != "" && run.Status.Job == nil
}

// plansKeptFor is how much longer a Plan run keeps its saved plans for an Apply to take over.
func plansKeptFor(run *v1alpha1.McpRun, now time.Time) time.Duration {
	if run.Spec.Operation != v1alpha1.OperationPlan || run.DeletionTimestamp != nil {
		return 0
	}
	plan := run.Status.Plan
	if plan == nil || plan.ExpiresAt == nil {
		return 0
	}
	return plan.ExpiresAt.Sub(now)
}

func servesCall(run *v1alpha1.McpRun) bool { return runs.Operation(run.Spec.Operation).ServesCall() }

func changesResources(run *v1alpha1.McpRun) bool {
	return run.Spec.Operation == v1alpha1.OperationApply || run.Spec.Operation == v1alpha1.OperationDestroy
}

// plansResources reports whether the run's plan Job runs `tofu plan`, and does not just read outputs or locks.
func plansResources(run *v1alpha1.McpRun) bool {
	return runs.Operation(run.Spec.Operation).PlansResources()
}

func readyReason(status v1alpha1.McpRunStatus) string {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}
