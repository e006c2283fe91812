package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"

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
	plan := run.Status.Plan
	present := env.Spec.Approval.Rules
	if plan.Rules != nil && plan.Rules.RulesHash == rules.Hash(present) {
		return plan.Rules, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	step := runs.Step{Round: int(plan.Round), Stage: runs.StagePlan}
	var stored bytes.Buffer
	err := r.store.Get(ctx, store.RunOf(run).Key(step, runs.ReportArtifact), &stored)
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
	planned := run.Status.Phase == v1alpha1.PhaseAwaitingApproval || hasJustPlanned(run)
	hasChanges := run.Status.Plan != nil && run.Status.Plan.Units > 0
	return planned && plansResources(run) && hasChanges
}

// checkRulesCompile spares a run a plan that could never be applied.
func (d *decision) checkRulesCompile() *verdict {
	if !changesResources(d.run) {
		return nil
	}
	if err := rules.Check(d.env.Spec.Approval.Rules); err != nil {
		return fail(v1alpha1.ReasonInvalidRules, "In McpEnvironment %q, %v", d.env.Name, err)
	}
	return nil
}

// checkRulesAllowPlan ends a run whose plan a rule denies or fails on.
func (d *decision) checkRulesAllowPlan() *verdict {
	objection := approval.Objection(d.status.Plan)
	if objection == nil {
		return nil
	}
	message := fmt.Sprintf("Round %d is not applied, because %s", d.status.Plan.Round, approval.Describe(*objection))
	if objection.Failed {
		return fail(v1alpha1.ReasonInvalidRules, "%s", message)
	}
	return enter(v1alpha1.PhaseRejected, v1alpha1.ReasonDeniedByRule, "%s", message)
}
