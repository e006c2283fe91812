package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/approval/rules"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// judge returns what the environment's present rules say of the plan that the
// run is about to act on. It is nil without such a plan, or without rules.
func (r *reconciler) judge(ctx context.Context, run *v1alpha1.McpRun, env *v1alpha1.McpEnvironment) (*v1alpha1.RulesVerdict, error) {
	if env == nil || len(env.Spec.Approval.Rules) == 0 || !holdsFreshPlan(run) {
		return nil, nil
	}
	plan, present := run.Status.Plan, env.Spec.Approval.Rules
	if plan.Rules != nil && plan.Rules.RulesHash == rules.Hash(present) {
		return plan.Rules, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var stored bytes.Buffer
	err := r.store.Get(ctx, store.RunOf(run).Key(runs.Step{Round: int(plan.Round), Stage: runs.StagePlan}, runs.ReportArtifact), &stored)
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrAltered):
		return rules.Unjudged(present, err), nil
	case err != nil:
		return nil, fmt.Errorf("read the plan for the rules: %w", err)
	case runs.Hash(stored.Bytes()) != plan.ReviewHash:
		return rules.Unjudged(present, store.ErrAltered), nil
	}
	report, err := runs.ParseReport(stored.Bytes())
	if err != nil {
		return rules.Unjudged(present, err), nil
	}
	return rules.Judge(present, report), nil
}

// holdsFreshPlan reports whether the run has planned changes, and has not begun to apply them.
func holdsFreshPlan(run *v1alpha1.McpRun) bool {
	status := run.Status
	planned := status.Phase == v1alpha1.PhaseAwaitingApproval || status.Phase == v1alpha1.PhasePlanning && status.Job.Reported
	return planned && (changes(run) || run.Spec.Operation == v1alpha1.OperationPlan) && status.Plan != nil && status.Plan.Units > 0
}

func changes(run *v1alpha1.McpRun) bool {
	return slices.Contains([]v1alpha1.Operation{v1alpha1.OperationApply, v1alpha1.OperationDestroy}, run.Spec.Operation)
}

// endIfRulesAreBroken spares a run a plan that could never be applied, and reports whether it did.
func (d *decision) endIfRulesAreBroken() bool {
	if changes(d.run) {
		if err := rules.Check(d.env.Spec.Approval.Rules); err != nil {
			d.fail(v1alpha1.ReasonInvalidRules, "In McpEnvironment %q, %v", d.env.Name, err)
		}
	}
	return ended(d.status.Phase)
}

// endIfRuledOut ends a run whose plan a rule denies or fails on, and reports whether it did.
func (d *decision) endIfRuledOut() bool {
	objection := approval.Objection(d.status.Plan)
	if objection == nil {
		return false
	}
	phase, reason := v1alpha1.PhaseRejected, v1alpha1.ReasonDeniedByRule
	if objection.Failed {
		phase, reason = v1alpha1.PhaseFailed, v1alpha1.ReasonInvalidRules
	}
	d.status.Plan.Appliable = false
	d.enter(phase, reason, "Round %d is not applied, because %s", d.status.Plan.Round, approval.Describe(*objection))
	return true
}
