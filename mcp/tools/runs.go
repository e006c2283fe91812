package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	// clusterWait is below the minute after which common clients give up on a call.
	clusterWait = 45 * time.Second
	// maxClusterWait is well within the life of the caller's token.
	maxClusterWait = 10 * time.Minute
	pollInterval   = 100 * time.Millisecond
)

const (
	planDescription = "Plan the units under working_dir in dependency order and list what would change. It changes nothing. " +
		"Call it before apply. A unit that needs outputs which do not exist yet is planned on mocks and marked deferred."
	applyDescription = "Plan the units under working_dir and ask a person to approve the plans; only then are exactly those plans applied. " +
		"Read next_step in the result: it says who must do what. Deferred units follow in later rounds of the same run."
	destroyDescription = "Plan the destruction of the units under working_dir, dependents first, and ask a person to approve it; " +
		"only then is anything destroyed. Read next_step in the result."
	getRunDescription = "Get a run's state, its attribute-level changes or its logs, optionally waiting for it to move on. " +
		"Without run, list the recent runs."
)

// selection holds the arguments that plan, apply and destroy share.
type selection struct {
	WorkingDir  string   `json:"working_dir,omitempty" jsonschema:"The directory whose units run, relative to the server root. Defaults to the root."`
	Filter      []string `json:"filter,omitempty" jsonschema:"Terragrunt filter queries that select among those units."`
	Parallelism int      `json:"parallelism,omitempty" jsonschema:"The most units to run at once. Defaults to the number of CPUs."`
	WaitSeconds *int     `json:"wait_seconds,omitempty" jsonschema:"Answer with run and phase after this long, while the run goes on. Defaults to no limit locally and 45 in a cluster."`
}

func (s selection) request(operation run.Operation) run.Request {
	return run.Request{Operation: operation, WorkingDir: s.WorkingDir, Filter: s.Filter, Parallelism: s.Parallelism}
}

type planInput struct {
	selection
	IncludeSensitive bool `json:"include_sensitive,omitempty" jsonschema:"Also give each plan's JSON document, which holds secrets in clear."`
}

type applyInput struct {
	selection
	Run string `json:"run,omitempty" jsonschema:"Go on with this run of an earlier call instead of starting one."`
}

// runTools implements the tools that start and follow runs.
type runTools struct {
	host Host
	// decider is nil where approvals do not come through the client.
	decider   Decider
	questions questions[askedPlan]
}

func addRunTools(s *mcp.Server, host Host) {
	t := &runTools{host: host}
	t.decider, _ = host.(Decider)
	tool := func(name, title, description string, changes bool) *mcp.Tool {
		return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{
			Title: title, ReadOnlyHint: !changes, DestructiveHint: new(changes), OpenWorldHint: new(name != "get_run"),
		}}
	}
	mcp.AddTool(s, tool("plan", "Plan", planDescription, false), t.plan)
	mcp.AddTool(s, tool("apply", "Apply after approval", applyDescription, true), t.changing(run.Apply))
	mcp.AddTool(s, tool("destroy", "Destroy after approval", destroyDescription, true), t.changing(run.Destroy))
	mcp.AddTool(s, tool("get_run", "Get a run", getRunDescription, false), t.getRun)
	s.AddReceivingMiddleware(t.hideUngranted)
}

// hideUngranted lists apply and destroy only to callers who are granted them.
func (t *runTools) hideUngranted(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		gate, err := t.host.Gate(ctx)
		if err != nil {
			return nil, err
		}
		list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(tool *mcp.Tool) bool {
			return tool.Name == "apply" && !gate.Has(capability.Apply) || tool.Name == "destroy" && !gate.Has(capability.Destroy)
		})
		return list, nil
	}
}

func (t *runTools) plan(ctx context.Context, _ *mcp.CallToolRequest, in planInput) (*mcp.CallToolResult, *runOutput, error) {
	wait, err := t.waitOf(in.WaitSeconds)
	if err != nil {
		return nil, nil, err
	}
	request := in.request(run.Plan)
	request.IncludeSensitive = in.IncludeSensitive
	name, err := t.host.Start(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	state, err := t.await(ctx, name, "", wait)
	if err != nil {
		return nil, nil, err
	}
	return t.answer(ctx, state)
}

// changing returns the handler of apply or destroy.
func (t *runTools) changing(operation run.Operation) mcp.ToolHandlerFor[applyInput, *runOutput] {
	return func(ctx context.Context, req *mcp.CallToolRequest, in applyInput) (*mcp.CallToolResult, *runOutput, error) {
		wait, err := t.waitOf(in.WaitSeconds)
		if err != nil {
			return nil, nil, err
		}
		var name, known string
		answered := req.Params.RequestState != "" || len(req.Params.InputResponses) > 0
		if answered {
			name, known, err = t.takeAnswer(req, in)
		} else {
			name, known, err = t.startOrResume(ctx, req, operation, in)
		}
		if err != nil {
			return nil, nil, err
		}
		state, err := t.await(ctx, name, known, wait)
		if err != nil {
			return nil, nil, err
		}
		// Older clients break on a second question in one call, so that one takes another call.
		if t.decider != nil && state.Phase == run.AwaitingApproval && !answered {
			question, err := t.ask(ctx, req, in, state)
			return question, nil, err
		}
		return t.answer(ctx, state)
	}
}

// startOrResume returns the run of the call, and the digest that the caller need not be told of again.
func (t *runTools) startOrResume(ctx context.Context, req *mcp.CallToolRequest, operation run.Operation, in applyInput) (name, known string, err error) {
	gate, err := t.host.Gate(ctx)
	if err != nil {
		return "", "", err
	}
	if err := in.request(operation).Authorize(gate); err != nil {
		return "", "", err
	}
	if t.decider != nil && !canElicit(req) {
		return "", "", fmt.Errorf("%s needs a person's approval, and this client cannot ask for one; use a client with elicitation, or run `mcpenv call %[1]s` on a terminal", operation.Command())
	}
	if in.Run == "" {
		name, err = t.host.Start(ctx, in.request(operation))
		return name, "", err
	}

	state, err := t.host.Run(ctx, in.Run)
	switch {
	case err != nil:
		return "", "", err
	case state.Operation != operation:
		return "", "", fmt.Errorf("run %s was started by %s; call %s without run, which plans again", in.Run, state.Operation.Command(), operation.Command())
	case in.WorkingDir != "" && in.WorkingDir != state.WorkingDir || len(in.Filter) > 0 && !slices.Equal(in.Filter, state.Filter):
		return "", "", fmt.Errorf("run %s has another working_dir or filter; leave them out to go on with it", in.Run)
	case t.decider == nil:
		known = awaitedDigest(state)
	}
	return in.Run, known, nil
}

func awaitedDigest(state run.State) string {
	if state.Phase == run.AwaitingApproval {
		return state.Digest
	}
	return ""
}

// waitOf turns wait_seconds into a duration.
func (t *runTools) waitOf(seconds *int) (time.Duration, error) {
	standard, longest := clusterWait, maxClusterWait
	if t.decider != nil {
		const unlimited = 365 * 24 * time.Hour
		standard, longest = unlimited, unlimited
	}
	switch {
	case seconds == nil:
		return standard, nil
	case *seconds < 0:
		return 0, errors.New("wait_seconds is negative; give 0 to answer at once")
	}
	return time.Duration(min(*seconds, int(longest.Seconds()))) * time.Second, nil
}

// await returns the run once it has ended, or awaits approval of a digest other
// than known, or the time is up. Giving up on it does not stop the run.
func (t *runTools) await(ctx context.Context, name, known string, wait time.Duration) (run.State, error) {
	deadline := time.Now().Add(wait)
	for {
		state, err := t.host.Run(ctx, name)
		if err != nil {
			return state, fmt.Errorf("follow run %s: %w", name, err)
		}
		if state.Phase.Ended() || state.Phase == run.AwaitingApproval && state.Digest != known || !time.Now().Before(deadline) {
			return state, nil
		}
		select {
		case <-ctx.Done():
			return state, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// answer is the result of plan, apply and destroy. Units that fail to plan are
// findings; an apply that did not happen is an error, with the details attached.
func (t *runTools) answer(ctx context.Context, state run.State) (*mcp.CallToolResult, *runOutput, error) {
	history, err := t.history(ctx, state)
	if err != nil {
		return nil, nil, err
	}
	out, err := t.summarize(ctx, history, history.units, pageRequest{})
	if err != nil {
		return nil, nil, err
	}
	findings := state.Operation == run.Plan && out.Failed > 0
	return &mcp.CallToolResult{IsError: state.Phase.Ended() && state.Phase != run.Succeeded && !findings}, out, nil
}
