package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/operator/drain"
)

// countApprovals is the only way to an apply.
func (d *decision) countApprovals() {
	plan := d.status.Plan
	plan.Rules, plan.CoveredBy = d.verdict, ""
	if d.endIfRuledOut() {
		return
	}
	if !d.now.Before(plan.ExpiresAt.Time) {
		d.enter(v1alpha1.PhaseExpired, v1alpha1.ReasonPlanExpired, "The plan was not applied by %s; start another run", plan.ExpiresAt.UTC().Format(time.RFC3339))
		return
	}
	tally := approval.Count(d.run, d.env.Spec.Approval.AllowSelf)
	d.record(v1alpha1.DecisionApprove, tally.Approvers, tally)
	d.record(v1alpha1.DecisionReject, tally.Rejecters, tally)
	switch standing := d.status.StandingApproval; {
	case len(tally.Rejecters) > 0:
		reason := tally.Reasons[approval.Value(v1alpha1.DecisionReject, plan.Digest, tally.Rejecters[0])]
		d.enter(v1alpha1.PhaseRejected, v1alpha1.ReasonRejected, "Rejected by %s: %.1000q", strings.Join(tally.Rejecters, ", "), cmp.Or(reason, "no reason given"))
	case d.suffices(tally):
		if d.startApply(plan.ExpiresAt.Time) {
			d.status.StandingApproval = standingOf(plan)
		}
	case standing != nil && d.whyUncovered() == "":
		plan.CoveredBy = standing.Digest
		d.startApply(standing.ExpiresAt.Time)
	default:
		d.awaitApproval(tally)
	}
}

func (d *decision) suffices(tally approval.Tally) bool {
	required, _ := approval.Required(d.env.Spec.Approval, d.status.Plan)
	return len(tally.Approvers) >= required
}

// startApply reports whether it did. While something holds it back, it waits for as long as the approval holds.
func (d *decision) startApply(until time.Time) bool {
	var awaited string
	switch d.wake = until.Sub(d.now); {
	case d.env.Spec.Suspend:
		awaited = "the environment to be resumed"
	case d.applying != "":
		awaited = fmt.Sprintf("run %s to finish applying", d.applying)
	case d.draining:
		awaited, d.wake = "an operator, since this one is being uninstalled", min(d.wake, drain.Lasts/4)
	default:
		d.startJob(v1alpha1.StageApply)
		return true
	}
	d.enter(v1alpha1.PhaseAwaitingApproval, v1alpha1.ReasonQueued, "Approved; waiting for %s", awaited)
	return false
}

// standingOf goes by what the plan told its approvers, not by what the environment says since.
func standingOf(plan *v1alpha1.RunPlan) *v1alpha1.StandingApproval {
	if plan.DeferredPolicy != v1alpha1.ApplyUnlessDestructive {
		return nil
	}
	return &v1alpha1.StandingApproval{Round: plan.Round, Digest: plan.Digest, ExpiresAt: *plan.ExpiresAt}
}

// whyUncovered says why the standing approval does not reach the current plan. It is empty if it does.
func (d *decision) whyUncovered() string {
	switch standing, policy := d.status.StandingApproval, d.env.Spec.Approval; {
	case d.status.Plan.Destructive:
		return "this round deletes or replaces resources"
	case policy.DeferredUnits != v1alpha1.ApplyUnlessDestructive:
		return "spec.approval.deferredUnits has changed"
	case !d.now.Before(standing.ExpiresAt.Time):
		return "it has expired"
	case !d.suffices(approval.CountFor(d.run, standing.Digest, policy.AllowSelf)):
		return "this round needs more approvers"
	}
	return ""
}

func (d *decision) awaitApproval(tally approval.Tally) {
	plan := d.status.Plan
	var message strings.Builder
	if standing := d.status.StandingApproval; standing != nil {
		fmt.Fprintf(&message, "The approval of round %d is not enough, because %s. ", standing.Round, d.whyUncovered())
	}
	if tally.SelfApproved {
		message.WriteString("The requester's own approval does not count. ")
	}
	required, rule := approval.Required(d.env.Spec.Approval, plan)
	fmt.Fprintf(&message, "Has %d of %d approvals", len(tally.Approvers), required)
	if rule != "" {
		fmt.Fprintf(&message, ", as rule %q requires", rule)
	}
	if plan.DeferredPolicy == v1alpha1.ApplyUnlessDestructive {
		message.WriteString(". They also cover the deferred units, unless those delete or replace anything")
	}
	d.enter(v1alpha1.PhaseAwaitingApproval, v1alpha1.ReasonAwaitingApproval, "%s. A reviewer approves with: kubectl mcpenv approve %s -n %s", &message, d.run.Name, d.run.Namespace)
	d.wake = plan.ExpiresAt.Sub(d.now)
}

// record adds the decisions that status does not hold yet.
func (d *decision) record(kind v1alpha1.Decision, users []string, tally approval.Tally) {
	digest := d.status.Plan.Digest
	for _, user := range users {
		if !slices.ContainsFunc(d.status.Approvals, func(a v1alpha1.Approval) bool { return a.User == user && a.Decision == kind && a.Digest == digest }) {
			d.status.Approvals = append(d.status.Approvals, v1alpha1.Approval{
				User: user, Decision: kind, Digest: digest, Time: metav1.NewTime(d.now),
				Reason: fmt.Sprintf("%.256s", tally.Reasons[approval.Value(kind, digest, user)]),
			})
		}
	}
}
