package run

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// usePlanRun makes the plan of spec.planRun this run's first, as if its own Job had reported it.
func (d *decision) usePlanRun() *verdict {
	source := d.planRun
	if d.namesPlanRunOfEnvironment() && !ended(source.Status.Phase) {
		return enqueue("Waiting for run %s to finish planning", source.Name)
	}
	v := firstVerdict(
		d.checkPlanRunExists,
		d.checkSameRequester,
		d.checkPlansAvailable,
		d.checkSameSubject,
		d.checkSameSetup,
	)
	if v != nil {
		return v
	}
	d.status.Commit = source.Status.Commit
	d.status.Job = source.Status.Job.DeepCopy()
	d.status.Totals = source.Status.Totals.DeepCopy()
	d.status.Plan = source.Status.Plan.DeepCopy()
	d.status.Plan.UsedBy = ""
	d.status.Plan.Rules = nil
	return enter(v1alpha1.PhasePlanning, v1alpha1.ReasonPlanning, "Using the saved plans of run %s", source.Name)
}

func unusable(err error) *verdict { return fail(v1alpha1.ReasonPlanUnusable, "%v", err) }

func (d *decision) namesPlanRunOfEnvironment() bool {
	source := d.planRun
	return source != nil && source.Spec.Operation == v1alpha1.OperationPlan && source.Spec.Environment == d.env.Name
}

func (d *decision) checkPlanRunExists() *verdict {
	if d.namesPlanRunOfEnvironment() && d.planRun.DeletionTimestamp == nil {
		return nil
	}
	return unusable(fmt.Errorf("environment %s has no Plan run %q; plan again", d.env.Name, d.run.Spec.PlanRun))
}

// checkSameRequester keeps a plan's author from approving it as the request of another.
func (d *decision) checkSameRequester() *verdict {
	author := d.planRun.Spec.Requester
	if author == d.run.Spec.Requester {
		return nil
	}
	return unusable(fmt.Errorf("run %s was requested by %s, who alone can apply its plans; plan again", d.run.Spec.PlanRun, author))
}

// checkPlansAvailable requires plans that were saved, have not expired, and are not another run's.
func (d *decision) checkPlansAvailable() *verdict {
	var saved runs.SavedPlans
	if plan := d.planRun.Status.Plan; plan != nil && plan.ExpiresAt != nil {
		saved = runs.SavedPlans{Expires: plan.ExpiresAt.Time, UsedBy: plan.UsedBy}
	}
	if saved.UsedBy == d.run.Name {
		// An earlier pass of this run reserved them, and was cut short.
		saved.UsedBy = ""
	}
	if err := saved.Check(d.run.Spec.PlanRun, d.now); err != nil {
		return unusable(err)
	}
	return nil
}

// checkSameSubject requires that the plans are of what this run's spec tells its approvers.
func (d *decision) checkSameSubject() *verdict {
	sameUnits := equality.Semantic.DeepEqual(subject(d.run), subject(d.planRun))
	sameCommit := d.run.Spec.Commit == "" || d.run.Spec.Commit == d.planRun.Status.Commit
	if sameUnits && sameCommit {
		return nil
	}
	return unusable(fmt.Errorf("run %s planned another commit or other units; give this run the same spec", d.run.Spec.PlanRun))
}

func (d *decision) checkSameSetup() *verdict {
	if d.planRun.Status.Job.SetupHash == d.setupHash {
		return nil
	}
	return unusable(fmt.Errorf("the source, variables, identities or image of McpEnvironment %q have changed since run %s; plan again",
		d.env.Name, d.run.Spec.PlanRun))
}

// subject is a run's spec without the fields in which an Apply may differ from its Plan.
// It clears those instead of picking the others, so that a new field has to match.
func subject(run *v1alpha1.McpRun) v1alpha1.McpRunSpec {
	spec := run.Spec
	spec.Operation = ""
	spec.Reason = ""
	spec.Commit = ""
	spec.PlanRun = ""
	spec.Parallelism = 0
	spec.ExpectedUnits = 0
	spec.IncludeSensitive = false
	spec.GenerateConfig = false
	spec.Upgrade = false
	spec.Cancel = false
	return spec
}
