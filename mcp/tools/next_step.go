package tools

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

func (t *runTools) nextStep(h *history, gate *capability.Gate) (appliable bool, next string) {
	follow := fmt.Sprintf("call get_run with run %q and wait_seconds", h.Name)
	goOn := fmt.Sprintf("call %s with run %q", h.Operation.Command(), h.Name)
	switch {
	case h.Phase == run.AwaitingApproval && t.decider != nil:
		return true, "This plan needs an approval: " + goOn + " to ask for it."
	case h.Phase == run.AwaitingApproval:
		return true, "This plan is not applied until a person approves it. Pass the message on to your user; do not approve it yourself. Then " + follow + "."
	case !h.Phase.Ended() && t.decider != nil && h.Operation != run.Plan:
		return false, "The run goes on: " + goOn + "."
	case !h.Phase.Ended():
		return false, "The run goes on: " + follow + "."
	case h.first.Proposal != nil && len(h.first.Proposal.Files) > 0:
		return false, nextStepAfterProposal(h.first.Proposal)
	case h.Phase == run.Failed:
		return false, "Fix the cause, then start another run. get_run with view log has each unit's output."
	case h.Phase == run.Cancelled && slices.ContainsFunc(h.Steps, func(s run.Step) bool { return s.Stage == run.StageApply }):
		return false, "What was applied stays. Call plan to see what is left."
	case h.Phase == run.Succeeded && h.Operation == run.Plan:
		return h.nextStepAfterPlan(gate)
	}
	return false, ""
}

func nextStepAfterProposal(proposal *run.Proposal) string {
	if proposal.Patch == "" {
		return "The files are written. Review them, correct what a failed unit names, and call plan again without generate_config and upgrade."
	}
	return "Apply the patch with git apply. Review the files, correct what a failed unit names, push them, and call plan again without generate_config and upgrade."
}

// nextStepAfterPlan is for a Plan run that has succeeded.
func (h *history) nextStepAfterPlan(gate *capability.Gate) (appliable bool, next string) {
	// The counts of an unappliable plan say nothing: an apply may find changes where it has none.
	if h.plan.Unappliable == "" {
		switch {
		case h.plan.Pending == 0 && h.plan.Deferred > 0:
			return false, "Only deferred units have changes. Select their dependencies too, or apply those first."
		case h.plan.Pending == 0 && len(h.first.Orphans) > 0:
			return false, "There is nothing to apply, but the orphans still own resources. To be rid of one, call destroy with its path as working_dir."
		case h.plan.Pending == 0:
			return false, "There is nothing to apply."
		case h.Barred != "":
			return false, "This plan cannot be applied, because " + h.Barred + "."
		case !gate.Has(capability.Apply):
			return false, gate.Require(capability.Apply, "Applying").Error() + "."
		}
	}
	if err := h.checkSaved(); err != nil {
		return false, err.Error() + "."
	}
	expires := h.Saved.Expires.UTC().Format(time.RFC3339)
	return true, fmt.Sprintf("Call apply with run %q before %s. It asks for approval of these very plans.", h.Name, expires)
}

// checkSaved says why apply cannot use the plans of a Plan run.
func (h *history) checkSaved() error {
	switch {
	case h.Barred != "":
		return fmt.Errorf("the plans of run %s cannot be applied, because %s", h.Name, h.Barred)
	case !h.Phase.Ended():
		return fmt.Errorf("run %s is still %s; wait for it with get_run", h.Name, h.Phase)
	case h.Phase == run.Succeeded && h.plan.Unappliable != "":
		return fmt.Errorf("the plans of run %s cannot be applied: %s", h.Name, h.plan.Unappliable)
	}
	return h.Saved.Check(h.Name, time.Now())
}
