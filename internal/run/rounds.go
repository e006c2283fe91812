package run

import "fmt"

// Ending is how a run ends.
type Ending struct {
	Phase Phase
	// Reason is that of a McpRun's Ready condition. A local run has no use for it.
	Reason  string
	Message string
}

// Round is what the plan of one round found. It decides how the run goes on,
// in a cluster and locally alike.
type Round struct {
	Operation Operation
	// Number counts from 1.
	Number int
	// Pending counts the units that an approval applies, and Deferred those that are left to the next round.
	Pending, Deferred int
}

// AfterPlan returns the end of a run whose plan has succeeded, or nil if the plan is to be approved and applied.
func (r Round) AfterPlan() *Ending {
	switch {
	case r.Operation == Plan:
		return success("Planned", fmt.Sprintf("Planned; units with changes: %d, deferred: %d", r.Pending, r.Deferred))
	case r.Pending > 0:
		return nil
	case r.Number == 1:
		return success("NoChanges", "No changes")
	default:
		return success("Applied", "Applied; the deferred units needed no changes")
	}
}

// AfterApply returns the end of a run whose apply has succeeded, or nil if another round follows.
// If some of the apply's logs were not kept, logsLost says why.
func (r Round) AfterApply(logsLost string) *Ending {
	switch {
	case r.Deferred > 0:
		return nil
	case logsLost != "":
		return success("Applied", "Applied, but some logs were not kept: "+logsLost)
	default:
		return success("Applied", "Applied")
	}
}

// Cancellation is the end of a run that was cancelled. It keeps the failure of
// the interrupted step, if there was one, since that may tell of a rescued state.
func Cancellation(failure string) *Ending { return cutShort("The run was cancelled", failure) }

// Shutdown is the Cancellation of a local run whose server stops.
func Shutdown(failure string) *Ending { return cutShort("The server stopped", failure) }

func success(reason, message string) *Ending {
	return &Ending{Phase: Succeeded, Reason: reason, Message: message}
}

func cutShort(message, failure string) *Ending {
	if failure != "" {
		message += "; " + failure
	}
	return &Ending{Phase: Cancelled, Reason: "Cancelled", Message: message}
}
