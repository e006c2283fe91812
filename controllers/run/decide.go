package run

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
)

const (
	// maxPlanning is how many of an environment's runs plan at once. Those that serve calls have as many places of their own.
	maxPlanning = 4
	// startTimeout is how long a Job's pod may take to claim its work.
	startTimeout = 10 * time.Minute
	// configTimeout is how long it may name a Secret that cannot be had. The
	// kubelet says the same for a moment when its own cache is slow.
	configTimeout = 10 * time.Second
	// podDelay is how long a Job may be without a pod before its Events are read. Nothing else tells of a refused pod.
	podDelay = 2 * time.Second
)

// decision works out a run's next status. It touches nothing else.
type decision struct {
	facts
	run    *v1alpha1.McpRun
	now    time.Time
	status v1alpha1.McpRunStatus
	// wake is when to look again even if nothing changes, or zero.
	wake time.Duration
}

func decide(run *v1alpha1.McpRun, seen facts, now time.Time) (v1alpha1.McpRunStatus, time.Duration) {
	d := &decision{facts: seen, run: run, now: now, status: *run.Status.DeepCopy()}
	d.status.Round = max(d.status.Round, 1)
	phase := cmp.Or(d.status.Phase, v1alpha1.PhaseQueued)
	claimed := hasWorkingJob(phase) && d.status.Job.ClaimedBy != ""
	switch {
	case claimed && phase == v1alpha1.PhaseApplying:
		// An apply that has begun ends only with its pod, which learns of a cancellation from the broker.
		d.followJob()
	case !claimed && run.Spec.Cancel:
		d.cancelled()
	case d.endIfBarred():
	case phase == v1alpha1.PhaseQueued && d.endIfRulesAreBroken():
	case phase == v1alpha1.PhaseQueued && run.Spec.PlanRun != "" && d.status.Job == nil:
		d.usePlanRun()
	case phase == v1alpha1.PhaseQueued:
		d.startPlan()
	case phase == v1alpha1.PhaseAwaitingApproval:
		d.countApprovals()
	default:
		d.followJob()
	}
	return d.status, d.wake
}

// endIfBarred ends a run that may not go on, and reports whether it did.
func (d *decision) endIfBarred() bool {
	name := d.run.Spec.Environment
	switch {
	case d.run.DeletionTimestamp != nil:
		d.enter(v1alpha1.PhaseCancelled, v1alpha1.ReasonDeleted, "The run was deleted")
	case d.env == nil:
		d.fail(v1alpha1.ReasonEnvironmentNotFound, "There is no McpEnvironment %q in this namespace", name)
	case d.env.DeletionTimestamp != nil:
		d.enter(v1alpha1.PhaseCancelled, v1alpha1.ReasonDeleted, "McpEnvironment %q was deleted", name)
	case d.status.Job != nil && d.status.Job.SetupHash != d.setupHash:
		d.fail(v1alpha1.ReasonEnvironmentChanged, "The source, variables, identities or image of McpEnvironment %q changed during the run; start another", name)
	case d.unenforced != "":
		// Waiting for the policy to return would count what was written without it.
		d.fail(v1alpha1.ReasonPolicyNotEnforced, "ValidatingAdmissionPolicy %s does not deny forged requests, so no approval can be trusted; restore it and its Deny binding, then start another run", d.unenforced)
	default:
		if err := grant.Check(d.env, grant.RequestOf(d.run), d.now); err != nil {
			d.fail(v1alpha1.ReasonNotGranted, "%v", err)
		}
	}
	return ended(d.status.Phase)
}

func (d *decision) startPlan() {
	d.status.Commit = cmp.Or(d.status.Commit, d.run.Spec.Commit)
	if source := d.env.Status.Source; d.status.Commit == "" && source != nil && source.SpecHash == workload.SourceHash(d.env) {
		d.status.Commit = source.Commit
	}
	switch {
	case d.env.Spec.Suspend:
		d.enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, "Waiting for McpEnvironment %q to be resumed", d.env.Name)
	case d.status.Commit == "":
		d.enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, "Waiting for McpEnvironment %q to fetch its source", d.env.Name)
	case d.applying != "" && !servesCall(d.run):
		d.enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, "Waiting for run %s to finish applying", d.applying)
	case d.planning >= maxPlanning:
		d.enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, "Waiting for one of the %d runs that are planning", d.planning)
	default:
		d.startJob(v1alpha1.StagePlan)
	}
}

func (d *decision) startJob(stage v1alpha1.Stage) {
	d.status.Job = &v1alpha1.RunJob{
		Name:  workload.JobName(d.run.Name, d.status.Round, stage),
		Stage: stage, Round: d.status.Round, SetupHash: d.setupHash, StartTime: metav1.NewTime(d.now),
	}
	if stage == v1alpha1.StagePlan {
		d.status.Job.Shards = d.shards(d.status.Job.Name)
	}
	d.working("")
	d.wake = podDelay
}

// working says that the current Job is under way, or what holds it up.
func (d *decision) working(trouble string) {
	job := d.status.Job
	phase, reason := v1alpha1.PhasePlanning, v1alpha1.ReasonPlanning
	if job.Stage == v1alpha1.StageApply {
		phase, reason = v1alpha1.PhaseApplying, v1alpha1.ReasonApplying
	}
	message := fmt.Sprintf("%s round %d in Job %s", phase, job.Round, job.Name)
	if job.Stage == v1alpha1.StageApply && d.status.Plan.CoveredBy != "" {
		message += fmt.Sprintf(", under the approval of round %d", d.status.StandingApproval.Round)
	}
	if job.OverLimit != "" {
		message += "; " + job.OverLimit
	}
	if job.Refusal != "" {
		reason = v1alpha1.ReasonJobRefused
	}
	if d.run.Spec.Cancel {
		reason, trouble = v1alpha1.ReasonCancelling, cmp.Or(trouble, "Cancelling; OpenTofu is interrupted and waited for in Job "+job.Name)
	}
	d.enter(phase, reason, "%s", cmp.Or(trouble, message))
}

func (d *decision) followJob() {
	d.updateRefusal()
	switch job := d.status.Job; {
	case job.Reported && servesCall(d.run):
		d.afterOutput()
	case job.Reported && d.endIfLocksDecide():
	case job.Reported && job.Stage == v1alpha1.StagePlan:
		d.afterPlan()
	case job.Reported:
		d.afterApply()
	case job.ClaimedBy == "":
		d.awaitClaim()
	default:
		d.awaitReport()
	}
}

func (d *decision) awaitClaim() {
	job := d.status.Job
	waited := d.now.Sub(job.StartTime.Time)
	if shortage := d.shortage(); shortage != "" {
		d.fail(v1alpha1.ReasonJobNotStarted, "Job %s did not start: %s", job.Name, shortage)
		return
	}
	var trouble string
	for i := range d.pods {
		var misconfigured bool
		trouble, misconfigured = workload.Trouble(&d.pods[i])
		if ending := workload.Ended(&d.pods[i]); ending != "" || misconfigured && waited >= configTimeout {
			d.fail(v1alpha1.ReasonJobNotStarted, "Job %s did not start: %s; check spec.identities.%s of the environment", job.Name, cmp.Or(ending, trouble), job.Stage)
			return
		}
	}
	deadline := d.startDeadline()
	if !d.now.Before(deadline) || d.job != nil && d.job.Status.Failed > 0 {
		d.fail(v1alpha1.ReasonJobNotStarted, "Job %s did not start: %s", job.Name, cmp.Or(trouble, explainRefusal(job), "see the Events of the Job and of this run"))
		return
	}
	if job.Refusal != "" {
		trouble = fmt.Sprintf("Job %s cannot start, and is tried until %s: %s", job.Name, deadline.UTC().Format(time.RFC3339), explainRefusal(job))
	}
	d.working(trouble)
	d.wake = configTimeout
	if len(d.pods) == 0 && waited < configTimeout {
		d.wake = podDelay
	}
}

// startDeadline is when the Job's pod must have claimed its work. A Job is made only once the audit log
// has its approval, so an apply that waits for the store may do so for as long as that approval holds.
func (d *decision) startDeadline() time.Time {
	job := d.status.Job
	deadline := job.StartTime.Add(startTimeout)
	var extended time.Time
	switch {
	case d.job != nil:
		extended = d.job.CreationTimestamp.Add(startTimeout)
	case job.Stage != v1alpha1.StageApply || job.Refusal != "":
		return deadline
	case d.status.Plan.CoveredBy != "":
		extended = d.status.StandingApproval.ExpiresAt.Time
	default:
		extended = d.status.Plan.ExpiresAt.Time
	}
	if extended.After(deadline) {
		return extended
	}
	return deadline
}

// shortage names what a pod of the Job ended for want of. It looks at all, since the end of one stops the others.
func (d *decision) shortage() string {
	for i := range d.pods {
		if shortage := workload.Shortage(&d.pods[i]); shortage != "" {
			return shortage
		}
	}
	return ""
}

func (d *decision) awaitReport() {
	job, ending, trouble := d.status.Job, "", ""
	for _, uid := range workers(job) {
		pod := podWith(d.pods, uid)
		if pod == nil {
			ending = cmp.Or(ending, "its pod was deleted")
			continue
		}
		if ending = cmp.Or(ending, workload.Ended(pod)); pod.DeletionTimestamp != nil {
			trouble = fmt.Sprintf("Pod %s is being deleted, and OpenTofu is given time to save its state. If node %s is gone for good, delete the pod with --force", pod.Name, pod.Spec.NodeName)
		}
	}
	switch cause := cmp.Or(d.shortage(), ending); {
	case ending == "":
		d.working(trouble)
	case job.Stage == v1alpha1.StagePlan:
		d.fail(v1alpha1.ReasonJobLost, "Job %s did not report: %s", job.Name, cause)
	default:
		d.enter(v1alpha1.PhaseInterrupted, v1alpha1.ReasonJobLost,
			"Job %s did not report: %s. The state may be locked, and may lack resources that were just created; check both before planning again", job.Name, cause)
	}
}

func (d *decision) afterPlan() {
	switch plan := d.status.Plan; {
	case d.run.Spec.Cancel:
		d.cancelled()
	case d.status.Job.Failure != "":
		d.fail(v1alpha1.ReasonPlanFailed, "%s", cmp.Or(d.shortage(), d.status.Job.Failure))
	case d.run.Spec.Operation == v1alpha1.OperationPlan:
		plan.Rules = d.verdict
		plan.Appliable = plan.Appliable && d.run.Spec.Requester != v1alpha1.RequesterDrift &&
			approval.Objection(plan) == nil && grant.RefsOf(d.env).CheckApply(grant.RequestOf(d.run)) == nil
		if plan.Appliable {
			d.setExpiry()
		}
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonPlanned, "Planned; units with changes: %d, deferred: %d", plan.Units, plan.DeferredUnits)
	case plan.Units == 0 && plan.Round == 1:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonNoChanges, "No changes")
	case plan.Units == 0:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonApplied, "Applied; the deferred units needed no changes")
	default:
		d.setExpiry()
		d.countApprovals()
	}
}

// setExpiry leaves a plan that was taken over the time that it has left.
func (d *decision) setExpiry() {
	plan := d.status.Plan
	plan.ExpiresAt = cmp.Or(plan.ExpiresAt, new(metav1.NewTime(d.now.Add(d.env.Spec.Approval.ExpiresAfter.Duration))))
}

func (d *decision) afterApply() {
	switch {
	case d.run.Spec.Cancel && (d.status.Job.Failure != "" || d.status.Plan.DeferredUnits > 0):
		d.cancelled()
	case d.status.Job.Failure != "":
		d.fail(v1alpha1.ReasonApplyFailed, "%s", d.status.Job.Failure)
	case d.status.Plan.DeferredUnits > 0:
		d.status.Round++
		d.enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, "Applied round %d; the deferred units are next", d.status.Job.Round)
	case d.status.Job.OverLimit != "":
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonApplied, "Applied, but some logs were not kept: %s", d.status.Job.OverLimit)
	default:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonApplied, "Applied")
	}
}

// cancelled keeps the Job's failure, which may tell of a rescued state.
func (d *decision) cancelled() {
	message := "The run was cancelled"
	if job := d.status.Job; job != nil && job.Failure != "" {
		message += "; " + job.Failure
	}
	d.enter(v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, "%s", message)
}

func (d *decision) fail(reason, format string, args ...any) {
	d.enter(v1alpha1.PhaseFailed, reason, format, args...)
}

func (d *decision) enter(phase v1alpha1.RunPhase, reason, format string, args ...any) {
	d.status.Phase = phase
	ready := metav1.ConditionUnknown
	if ended(phase) {
		ready, d.status.CompletionTime = metav1.ConditionFalse, new(metav1.NewTime(d.now))
	}
	if phase == v1alpha1.PhaseSucceeded {
		ready = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&d.status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: ready, Reason: reason, Message: fmt.Sprintf(format, args...),
		ObservedGeneration: d.run.Generation, LastTransitionTime: metav1.NewTime(d.now),
	})
}
