package run

import (
	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

func servesCall(r *v1alpha1.McpRun) bool { return run.Operation(r.Spec.Operation).ServesCall() }

// afterOutput ends an Output or Schema run whose Job has reported.
func (d *decision) afterOutput() {
	switch {
	case d.run.Spec.Cancel:
		d.cancelled()
	case d.status.Job.Failure != "":
		d.fail(v1alpha1.ReasonOutputFailed, "%s", d.status.Job.Failure)
	case d.run.Spec.Operation == v1alpha1.OperationSchema:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonOutputsRead, "Read the providers' schemas")
	default:
		d.enter(v1alpha1.PhaseSucceeded, v1alpha1.ReasonOutputsRead, "Read the outputs")
	}
}
