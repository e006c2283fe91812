package broker

import (
	"context"
	"slices"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/run"
)

// checkPreviews compares a round's plan with the previews that the standing approval has seen.
// It is nil without such an approval, and where that round's report is no longer what was approved.
func (s *Server) checkPreviews(ctx context.Context, r *v1alpha1.McpRun, report *run.Report) (*v1alpha1.PreviewCheck, error) {
	standing := r.Status.StandingApproval
	if standing == nil || standing.Policy != v1alpha1.ApplyAsPreviewed {
		return nil, nil
	}
	previewed, hash, err := s.report(ctx, r, run.Step{Round: int(standing.Round), Stage: run.StagePlan})
	if isUnreadable(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	wasApproved := func(plan v1alpha1.EarlierPlan) bool { return plan.Digest == standing.Digest && plan.ReviewHash == hash }
	if !slices.ContainsFunc(r.Status.EarlierPlans, wasApproved) {
		return nil, nil
	}
	var units []string
	for _, departure := range report.DeparturesFrom(previewed) {
		units = append(units, departure.Unit)
	}
	return &v1alpha1.PreviewCheck{Round: standing.Round, Differs: unitList(slices.Compact(units))}, nil
}

// retirePlan keeps what identifies the latest plan, before the next round's takes its place.
func retirePlan(status *v1alpha1.McpRunStatus) {
	if status.Plan != nil && len(status.EarlierPlans) < v1alpha1.MaxEarlierPlans {
		status.EarlierPlans = append(status.EarlierPlans, approval.Identify(status.Plan))
	}
}

// deferredPolicyOf is what approving the plan says of later rounds. Previews hold a round only if the plan has made them.
func deferredPolicyOf(env *v1alpha1.McpEnvironment, report *run.Report) v1alpha1.DeferredPolicy {
	policy := env.Spec.Approval.DeferredUnits
	if policy == v1alpha1.ApplyAsPreviewed && !report.Previewed {
		return v1alpha1.AskAgain
	}
	return policy
}
