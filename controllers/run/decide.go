package run

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// decision works out a run's next status. It touches nothing else.
//
// Its methods named check… only read, and return a verdict or nil. The others
// may fill in details of the status, such as a new Job. Only conclude sets the
// phase and the condition.
type decision struct {
	facts
	run    *v1alpha1.McpRun
	now    time.Time
	status v1alpha1.McpRunStatus
}

// decide returns the run's next status, and when to look again even if nothing changes, or zero.
func decide(run *v1alpha1.McpRun, seen facts, now time.Time) (v1alpha1.McpRunStatus, time.Duration) {
	d := newDecision(run, seen, now)
	v := d.next()
	return d.conclude(v), v.wake
}

func newDecision(run *v1alpha1.McpRun, seen facts, now time.Time) *decision {
	status := *run.Status.DeepCopy()
	status.Round = max(status.Round, 1)
	return &decision{facts: seen, run: run, now: now, status: status}
}

func (d *decision) next() *verdict {
	if d.status.Phase == v1alpha1.PhaseApplying && isClaimed(d.run) {
		// An apply that has begun ends only with its pod, which learns of a cancellation from the broker.
		return d.followJob()
	}
	if v := d.checkGuards(); v != nil {
		return v
	}
	switch {
	case isQueued(d.run):
		return d.leaveQueue()
	case d.status.Phase == v1alpha1.PhaseAwaitingApproval:
		return d.countApprovals()
	default:
		return d.followJob()
	}
}

// conclude returns the status with the verdict in it.
func (d *decision) conclude(v *verdict) v1alpha1.McpRunStatus {
	now := metav1.NewTime(d.now)
	d.status.Phase = v.phase
	if ended(v.phase) {
		d.status.CompletionTime = &now
	}
	meta.SetStatusCondition(&d.status.Conditions, metav1.Condition{
		Type:               v1alpha1.ConditionReady,
		Status:             readiness(v.phase),
		Reason:             v.reason,
		Message:            v.message,
		ObservedGeneration: d.run.Generation,
		LastTransitionTime: now,
	})
	return d.status
}

func readiness(phase v1alpha1.RunPhase) metav1.ConditionStatus {
	switch {
	case phase == v1alpha1.PhaseSucceeded:
		return metav1.ConditionTrue
	case ended(phase):
		return metav1.ConditionFalse
	default:
		return metav1.ConditionUnknown
	}
}
