package run

import (
	"slices"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
)

// endIfLocksDecide ends a run whose Job's report is about locks, and reports whether it did.
func (d *decision) endIfLocksDecide() bool {
	job, locks, spec := d.status.Job, d.status.Locks, d.run.Spec
	advice := statelock.Advise(d.run, locks)
	switch applied := job.Stage == v1alpha1.StageApply; {
	case applied && job.Killed:
		d.enter(v1alpha1.PhaseInterrupted, v1alpha1.ReasonKilled,
			"OpenTofu was killed in Job %s, perhaps for want of memory, which spec.runner.resources of the environment sets. The state may be locked, and may lack resources that were just created; check both before planning again", job.Name)
	case applied && job.Failure == "" && spec.Operation == v1alpha1.OperationUnlock:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonUnlocked, "Released the lock %s", spec.LockID)
	case spec.Cancel:
	case applied && job.Failure != "" && len(locks) > 0:
		d.fail(v1alpha1.ReasonApplyFailed, "%s. %s", advice, job.Failure)
	case applied || job.Failure != "":
	case spec.Operation == v1alpha1.OperationFindLocks && len(locks) == 0:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonNoLocks, "No lock was found")
	case spec.Operation == v1alpha1.OperationFindLocks:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonLocksFound, "%s", advice)
	case spec.Operation != v1alpha1.OperationUnlock:
	case !slices.ContainsFunc(locks, func(l v1alpha1.StateLock) bool { return l.ID == spec.LockID }):
		d.fail(v1alpha1.ReasonNoLocks, "No unit is locked with ID %s; `kubectl mcpenv unlock %s -n %s` lists the locks", spec.LockID, spec.Environment, d.run.Namespace)
	case slices.ContainsFunc(locks, func(l v1alpha1.StateLock) bool { return l.Holder == v1alpha1.HolderRunning }):
		d.fail(v1alpha1.ReasonLockInUse, "%s", advice)
	}
	return ended(d.status.Phase)
}
