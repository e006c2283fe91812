package run

import "github.com/mcpenv/mcpenv/api/v1alpha1"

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
