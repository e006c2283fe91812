package run_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestHowARoundGoesOn(t *testing.T) {
	round := func(operation run.Operation, number, pending, deferred int) run.Round {
		return run.Round{Operation: operation, Number: number, Pending: pending, Deferred: deferred}
	}
	succeeded := func(reason, message string) *run.Ending {
		return &run.Ending{Phase: run.Succeeded, Reason: reason, Message: message}
	}
	cancelled := func(message string) *run.Ending {
		return &run.Ending{Phase: run.Cancelled, Reason: "Cancelled", Message: message}
	}
	for claim, c := range map[string]struct{ got, want *run.Ending }{
		"a Plan run ends with its plan":     {round(run.Plan, 1, 2, 3).AfterPlan(), succeeded("Planned", "Planned; units with changes: 2, deferred: 3")},
		"also without changes":              {round(run.Plan, 1, 0, 0).AfterPlan(), succeeded("Planned", "Planned; units with changes: 0, deferred: 0")},
		"changes go on to an approval":      {round(run.Apply, 1, 1, 0).AfterPlan(), nil},
		"also those of a later round":       {round(run.Destroy, 2, 1, 1).AfterPlan(), nil},
		"a first plan without changes ends": {round(run.Apply, 1, 0, 0).AfterPlan(), succeeded("NoChanges", "No changes")},
		"a later one has applied something": {round(run.Apply, 2, 0, 0).AfterPlan(), succeeded("Applied", "Applied; the deferred units needed no changes")},

		"deferred units start another round": {round(run.Apply, 1, 1, 1).AfterApply("full"), nil},
		"the last round ends the run":        {round(run.Apply, 2, 1, 0).AfterApply(""), succeeded("Applied", "Applied")},
		"and tells of lost logs":             {round(run.Apply, 1, 1, 0).AfterApply("full"), succeeded("Applied", "Applied, but some logs were not kept: full")},

		"a cancellation says so":  {run.Cancellation(""), cancelled("The run was cancelled")},
		"and keeps the failure":   {run.Cancellation("a state was rescued"), cancelled("The run was cancelled; a state was rescued")},
		"as a server's stop does": {run.Shutdown("a state was rescued"), cancelled("The server stopped; a state was rescued")},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", claim, diff)
		}
	}
}
