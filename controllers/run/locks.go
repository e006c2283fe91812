package run

import (
	"slices"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
)

// checkLocksFound ends a FindLocks run with what its Job found.
func (d *decision) checkLocksFound() *verdict {
	switch {
	case d.run.Spec.Operation != v1alpha1.OperationFindLocks:
		return nil
	case len(d.status.Locks) == 0:
		return succeed(v1alpha1.ReasonNoLocks, "No lock was found")
	default:
		return succeed(v1alpha1.ReasonLocksFound, "%s", statelock.Advise(d.run, d.status.Locks))
	}
}

// checkLockCanBeReleased ends an Unlock run before anyone is asked, if its lock is gone or a run is still at work under one.
func (d *decision) checkLockCanBeReleased() *verdict {
	spec := d.run.Spec
	if spec.Operation != v1alpha1.OperationUnlock {
		return nil
	}
	named := func(lock v1alpha1.StateLock) bool { return lock.ID == spec.LockID }
	if !slices.ContainsFunc(d.status.Locks, named) {
		return fail(v1alpha1.ReasonNoLocks, "No unit is locked with ID %s; `kubectl mcpenv unlock %s -n %s` lists the locks",
			spec.LockID, spec.Environment, d.run.Namespace)
	}
	inUse := func(lock v1alpha1.StateLock) bool { return lock.Holder == v1alpha1.HolderRunning }
	if slices.ContainsFunc(d.status.Locks, inUse) {
		return fail(v1alpha1.ReasonLockInUse, "%s", statelock.Advise(d.run, d.status.Locks))
	}
	return nil
}

// checkUnlocked ends an Unlock run whose apply Job has released the lock.
func (d *decision) checkUnlocked() *verdict {
	if d.run.Spec.Operation != v1alpha1.OperationUnlock || d.status.Job.Failure != "" {
		return nil
	}
	return succeed(v1alpha1.ReasonUnlocked, "Released the lock %s", d.run.Spec.LockID)
}
