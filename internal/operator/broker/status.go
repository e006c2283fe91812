package broker

import (
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/run"
)

// statusText fits a pod's words into one line of a status.
func statusText(s string) string {
	s = strings.Join(strings.Fields(s), " ")
	return strings.ToValidUTF8(s[:min(len(s), maxMessageBytes)], "")
}

func stateOf(r *v1alpha1.McpRun) run.State {
	state := run.State{
		Name: r.Name, Request: grant.RequestOf(r), Requester: r.Spec.Requester, Created: r.CreationTimestamp.Time,
		Commit: r.Status.Commit, Phase: run.Phase(r.Status.Phase), Round: int(r.Status.Round),
	}
	if state.Phase == "" {
		state.Phase = run.Queued
	}
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		state.Message = ready.Message
	}
	if plan := r.Status.Plan; plan != nil {
		state.Digest, state.Rules = plan.Digest, approval.Verdict(plan)
		if r.Spec.Operation == v1alpha1.OperationPlan && plan.ExpiresAt != nil {
			state.Saved = run.SavedPlans{Expires: plan.ExpiresAt.Time, UsedBy: plan.UsedBy}
		}
	}
	if job := r.Status.Job; job != nil {
		for round := 1; round <= int(job.Round); round++ {
			state.Steps = append(state.Steps, run.Step{Round: round, Stage: run.StagePlan}, run.Step{Round: round, Stage: run.StageApply})
		}
		// All steps before the current Job's have reported.
		current := slices.Index(state.Steps, stepOf(job))
		if job.Reported {
			current++
		}
		state.Steps = state.Steps[:current]
		if p := job.Progress; p != nil {
			state.Progress = run.Progress{Done: int(p.Done), Total: int(p.Total), Message: p.Message}
		}
	}
	return state
}

func stepOf(job *v1alpha1.RunJob) run.Step {
	return run.Step{Round: int(job.Round), Stage: run.Stage(job.Stage)}
}

func count(n int) int32 {
	return int32(max(0, min(n, math.MaxInt32))) //nolint:gosec // Clamped.
}
