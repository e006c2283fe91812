package run

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// outputRetention is how long an Output run stays after its end. The call that made it reads it at once.
const outputRetention = 5 * time.Minute

func readsOutputs(run *v1alpha1.McpRun) bool { return run.Spec.Operation == v1alpha1.OperationOutput }

// afterOutput ends an Output run whose Job has reported.
func (d *decision) afterOutput() {
	switch {
	case d.run.Spec.Cancel:
		d.cancelled()
	case d.status.Job.Failure != "":
		d.fail(v1alpha1.ReasonOutputFailed, "%s", d.status.Job.Failure)
	default:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonOutputsRead, "Read the outputs")
	}
}

// expire deletes an ended Output run in its time, and with it the Job and what it stored.
func (r *reconciler) expire(ctx context.Context, run *v1alpha1.McpRun) (ctrl.Result, error) {
	if !readsOutputs(run) || run.DeletionTimestamp != nil || run.Status.CompletionTime == nil {
		return ctrl.Result{}, nil
	}
	if left := time.Until(run.Status.CompletionTime.Add(outputRetention)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(r.Delete(ctx, run, client.Preconditions{UID: &run.UID}))
}
