package run

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// afterReport decides on a run whose Job has reported. The broker has put the gist of the report in status.
func (d *decision) afterReport() *verdict {
	switch {
	case servesCall(d.run):
		return d.afterOutput()
	case d.status.Job.Stage == v1alpha1.StagePlan:
		return d.afterPlan()
	default:
		return d.afterApply()
	}
}

// afterOutput ends an Output or Schema run.
func (d *decision) afterOutput() *verdict {
	if v := d.checkCancelled(); v != nil {
		return v
	}
	switch {
	case d.status.Job.Failure != "":
		return fail(v1alpha1.ReasonOutputFailed, "%s", d.status.Job.Failure)
	case d.run.Spec.Operation == v1alpha1.OperationSchema:
		return succeed(v1alpha1.ReasonOutputsRead, "Read the providers' schemas")
	default:
		return succeed(v1alpha1.ReasonOutputsRead, "Read the outputs")
	}
}

func (d *decision) afterPlan() *verdict {
	if v := firstVerdict(d.checkCancelled, d.checkPlanFailed, d.checkLocksFound, d.checkLockCanBeReleased); v != nil {
		return v
	}
	if d.run.Spec.Operation == v1alpha1.OperationPlan {
		d.offerSavedPlans()
	}
	if ending := d.round().AfterPlan(); ending != nil {
		return endWith(ending)
	}
	d.setExpiry()
	return d.countApprovals()
}

func (d *decision) checkPlanFailed() *verdict {
	if d.status.Job.Failure == "" {
		return nil
	}
	return fail(v1alpha1.ReasonPlanFailed, "%s", cmp.Or(d.shortage(), d.status.Job.Failure))
}

// offerSavedPlans keeps a Plan run's plans for an Apply, unless none could ever use them.
func (d *decision) offerSavedPlans() {
	plan := d.status.Plan
	plan.Rules = d.rulesVerdict
	askedByUser := d.run.Spec.Requester != v1alpha1.RequesterDrift
	allowedByRules := approval.Objection(plan) == nil
	onApprovedRef := grant.RefsOf(d.env).CheckApply(grant.RequestOf(d.run)) == nil
	plan.Appliable = plan.Appliable && askedByUser && allowedByRules && onApprovedRef
	if plan.Appliable {
		d.setExpiry()
	}
}

// setExpiry starts the plan's lifetime. A plan that was taken over keeps the time that it has left.
func (d *decision) setExpiry() {
	if d.status.Plan.ExpiresAt != nil {
		return
	}
	expiry := d.now.Add(d.env.Spec.Approval.ExpiresAfter.Duration)
	d.status.Plan.ExpiresAt = new(metav1.NewTime(expiry))
}

func (d *decision) afterApply() *verdict {
	if v := firstVerdict(d.checkRefStoppedApply, d.checkKilled, d.checkUnlocked, d.checkCancelledWithWorkLeft, d.checkApplyFailed); v != nil {
		return v
	}
	if ending := d.round().AfterApply(d.status.Job.OverLimit); ending != nil {
		return endWith(ending)
	}
	d.status.Round++
	return enqueue("Applied round %d; the deferred units are next", d.status.Job.Round)
}

func (d *decision) checkRefStoppedApply() *verdict {
	if !d.status.Job.RefMoved {
		return nil
	}
	return d.overtaken()
}

func (d *decision) checkKilled() *verdict {
	if !d.status.Job.Killed {
		return nil
	}
	return enter(v1alpha1.PhaseInterrupted, v1alpha1.ReasonKilled,
		"OpenTofu was killed in Job %s, perhaps for want of memory, which spec.runner.resources of the environment sets. %s",
		d.status.Job.Name, stateWarning)
}

// checkCancelledWithWorkLeft lets a run succeed that had applied everything when the cancellation reached it.
func (d *decision) checkCancelledWithWorkLeft() *verdict {
	if d.status.Job.Failure == "" && d.status.Plan.DeferredUnits == 0 {
		return nil
	}
	return d.checkCancelled()
}

func (d *decision) checkApplyFailed() *verdict {
	failure := d.status.Job.Failure
	switch {
	case failure == "":
		return nil
	case len(d.status.Locks) > 0:
		return fail(v1alpha1.ReasonApplyFailed, "%s. %s", statelock.Advise(d.run, d.status.Locks), failure)
	default:
		return fail(v1alpha1.ReasonApplyFailed, "%s", failure)
	}
}

func (d *decision) round() runs.Round {
	plan := d.status.Plan
	return runs.Round{
		Operation: runs.Operation(d.run.Spec.Operation),
		Number:    int(plan.Round),
		Pending:   int(plan.Units),
		Deferred:  int(plan.DeferredUnits),
	}
}
