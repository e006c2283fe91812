package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

// maxListedResources bounds one unit's resources in a summary.
const maxListedResources = 200

type runOutput struct {
	Run         string   `json:"run,omitempty" jsonschema:"The run's name, for get_run."`
	Operation   string   `json:"operation,omitempty"`
	Phase       string   `json:"phase,omitempty" jsonschema:"Queued, Planning, AwaitingApproval or Applying; at the end Succeeded, Failed, Rejected, Expired, Cancelled or Interrupted."`
	Round       int      `json:"round,omitempty"`
	Commit      string   `json:"commit,omitempty"`
	Ref         string   `json:"ref,omitempty" jsonschema:"Set for another ref than the environment's own."`
	PatchDigest string   `json:"patch_digest,omitempty" jsonschema:"Set if the commit was patched."`
	Digest      string   `json:"digest,omitempty" jsonschema:"Names the latest plan. An approval is for one digest."`
	Appliable   bool     `json:"appliable" jsonschema:"Whether there are changes that an approval could apply."`
	Message     string   `json:"message,omitempty" jsonschema:"Why the run is in its phase."`
	NextStep    string   `json:"next_step,omitempty"`
	Rules       []string `json:"rules,omitempty" jsonschema:"What the environment's approval rules make of the latest plan."`

	Succeeded int          `json:"succeeded"`
	Failed    int          `json:"failed"`
	Excluded  int          `json:"excluded"`
	EarlyExit int          `json:"early_exit"`
	Units     []unitOutput `json:"units"`
	Degraded  []string     `json:"degraded,omitempty"`
	pageInfo
}

type unitOutput struct {
	Path            string           `json:"path"`
	Result          string           `json:"result" jsonschema:"succeeded, failed, excluded or early exit, for the unit's latest plan or apply."`
	Reason          string           `json:"reason,omitempty"`
	Cause           string           `json:"cause,omitempty"`
	DurationMS      int64            `json:"duration_ms"`
	Applied         bool             `json:"applied,omitempty" jsonschema:"True once the changes have been made."`
	Deferred        string           `json:"deferred,omitempty" jsonschema:"Why the unit is planned again in a later round before it can be applied."`
	Changes         *run.Counts      `json:"changes,omitempty"`
	Resources       []resourceOutput `json:"resources,omitempty" jsonschema:"Deletions and replacements first."`
	MoreResources   int              `json:"more_resources,omitempty" jsonschema:"How many were left out; get_run with view changes has them all."`
	Warnings        []string         `json:"warnings,omitempty"`
	Stdout          string           `json:"stdout,omitempty" jsonschema:"The path or resource URI of the unit's log."`
	StdoutTruncated bool             `json:"stdout_truncated,omitempty"`
	PlanJSON        string           `json:"plan_json,omitempty" jsonschema:"The path or resource URI of the plan's JSON document."`
}

type resourceOutput struct {
	Address string   `json:"address"`
	Actions []string `json:"actions"`
}

// history is a run with what its reports say.
type history struct {
	run.State
	// units holds each unit as its latest step left it.
	units    []unitAt
	degraded []string
	// plan sums up the latest plan.
	plan run.Summary
}

type unitAt struct {
	run.Unit
	step run.Step
	// logs are the steps in which the unit printed something.
	logs []run.Step
}

func (t *runTools) report(ctx context.Context, name string, step run.Step) (*run.Report, error) {
	data, err := t.host.Artifact(ctx, name, step, run.ReportArtifact)
	if err != nil {
		return nil, fmt.Errorf("read the report of run %s: %w", name, err)
	}
	return run.ParseReport(data)
}

func (t *runTools) history(ctx context.Context, state run.State) (*history, error) {
	h := &history{State: state}
	position := map[string]int{}
	for _, step := range state.Steps {
		report, err := t.report(ctx, state.Name, step)
		if err != nil {
			return nil, err
		}
		if step.Stage == run.StagePlan {
			h.plan = report.Summary()
		}
		h.degraded = append(h.degraded, report.Degraded...)
		for _, unit := range report.Units {
			i, seen := position[unit.Path]
			if !seen {
				i, position[unit.Path] = len(h.units), len(h.units)
				h.units = append(h.units, unitAt{})
			}
			h.units[i].Unit, h.units[i].step = unit, step
			if unit.HasLog {
				h.units[i].logs = append(h.units[i].logs, step)
			}
		}
	}
	slices.Sort(h.degraded)
	h.degraded = slices.Compact(h.degraded)
	return h, nil
}

// summarize describes the run with one page of the listed units. The counts cover all units.
func (t *runTools) summarize(ctx context.Context, h *history, listed []unitAt, page pageRequest) (*runOutput, error) {
	gate, err := t.host.Gate(ctx)
	if err != nil {
		return nil, err
	}
	out := &runOutput{
		Run: h.Name, Operation: string(h.Operation), Phase: string(h.Phase), Round: h.Round,
		Commit: h.Commit, Ref: h.Ref, PatchDigest: h.PatchDigest, Digest: h.Digest, Message: h.Message, Rules: h.Rules, Degraded: h.degraded,
	}
	if !h.Phase.Ended() && h.Progress.Message != "" && !strings.Contains(h.Message, h.Progress.Message) {
		out.Message = strings.TrimPrefix(h.Message+". "+progressMessage(h.State), ". ")
	}
	out.Appliable, out.NextStep = t.nextStep(h, gate)
	counters := map[run.Result]*int{
		run.ResultSucceeded: &out.Succeeded, run.ResultFailed: &out.Failed, run.ResultExcluded: &out.Excluded, run.ResultEarlyExit: &out.EarlyExit,
	}
	for _, u := range h.units {
		if counter, ok := counters[u.Result]; ok {
			*counter++
		}
	}
	units := make([]unitOutput, len(listed))
	for i, u := range listed {
		units[i] = t.describeUnit(h.State, u)
	}
	out.Units, out.pageInfo, err = paginate(units, page)
	if out.Truncated != "" {
		out.Truncated += ", using get_run"
	}
	return out, err
}

func (t *runTools) describeUnit(state run.State, u unitAt) unitOutput {
	out := unitOutput{
		Path: u.Path, Result: string(u.Result), Reason: u.Reason, Cause: u.Cause, DurationMS: u.DurationMS,
		Applied:  u.Applied,
		Deferred: u.Deferred, Warnings: u.Warnings, StdoutTruncated: u.LogTruncated,
	}
	if u.Diff != nil {
		out.Changes = new(u.Diff.Counts())
		out.MoreResources = max(0, len(u.Diff.Resources)-maxListedResources)
		for _, c := range u.Diff.Resources[:len(u.Diff.Resources)-out.MoreResources] {
			out.Resources = append(out.Resources, resourceOutput{c.Address, c.Actions})
		}
	}
	if u.HasLog {
		out.Stdout = t.host.Locate(state.Name, u.step, run.LogArtifact(u.Path))
	}
	if u.HasPlanJSON && state.Operation == run.Plan {
		out.PlanJSON = t.host.Locate(state.Name, u.step, run.PlanJSONArtifact(u.Path))
	}
	return out
}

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
	case h.Phase == run.Failed:
		return false, "Fix the cause, then start another run. get_run with view log has each unit's output."
	case h.Phase == run.Cancelled && slices.ContainsFunc(h.Steps, func(s run.Step) bool { return s.Stage == run.StageApply }):
		return false, "What was applied stays. Call plan to see what is left."
	case h.Phase != run.Succeeded || h.Operation != run.Plan:
		return false, ""
	case h.plan.Unappliable != "":
		// An apply may find changes where this plan has none.
	case h.plan.Pending == 0 && h.plan.Deferred > 0:
		return false, "Only deferred units have changes. Select their dependencies too, or apply those first."
	case h.plan.Pending == 0:
		return false, "There is nothing to apply."
	case h.Barred != "":
		return false, "This plan cannot be applied, because " + h.Barred + "."
	case !gate.Has(capability.Apply):
		return false, gate.Require(capability.Apply, "Applying").Error() + "."
	}
	if err := h.checkSaved(); err != nil {
		return false, err.Error() + "."
	}
	return true, fmt.Sprintf("Call apply with run %q before %s. It asks for approval of these very plans.", h.Name, h.Saved.Expires.UTC().Format(time.RFC3339))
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
