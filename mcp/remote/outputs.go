package remote

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/internal/runwatch"
	"github.com/mcpenv/mcpenv/mcp/tools"
)

// outputTimeout is how long a call waits for its Output run.
const outputTimeout = 5 * time.Minute

// readOutputs has a Job read states, so that neither OpenTofu nor a state comes into this pod.
func (h *Host) readOutputs(ctx context.Context, ws *workspace, request run.Request) (*run.Outputs, error) {
	start := ws.runOf(request)
	if err := start.Request.Authorize(ws.Gate); err != nil {
		ws.Gate.Degrade("no outputs were read, because the call has a ref or a patch: %v", err)
		return &run.Outputs{}, nil
	}
	if read := h.readEarlier(ctx, ws, start); read != nil {
		return read, nil
	}
	name, err := h.runOutput(ctx, ws, start)
	if err != nil {
		return nil, err
	}
	return h.fetchOutputs(ctx, name, request)
}

func (h *Host) fetchOutputs(ctx context.Context, name string, request run.Request) (*run.Outputs, error) {
	read, err := fetch(ctx, h, name, request.OutputsArtifact(), run.ParseOutputs)
	if err != nil {
		return nil, err
	}
	read.Run = name
	return read, nil
}

// readEarlier returns what the run of the previous page has read, or nil if that is gone or
// was for something else. The broker checks the caller's grants again as it gives the artifact.
func (h *Host) readEarlier(ctx context.Context, ws *workspace, start protocol.StartRun) *run.Outputs {
	name := tools.EarlierRun(ctx)
	if name == "" {
		return nil
	}
	state, err := h.Run(ctx, name)
	if err != nil || state.Commit != start.Commit || !reflect.DeepEqual(state.Request, start.Request) {
		return nil
	}
	if state.Phase != run.Succeeded || h.takeReport(ctx, ws, state) != nil {
		return nil
	}
	read, _ := h.fetchOutputs(ctx, name, start.Request) // Another run makes up for a failure.
	return read
}

// runOutput returns the name of an Output or Schema run once it has succeeded.
func (h *Host) runOutput(ctx context.Context, ws *workspace, start protocol.StartRun) (string, error) {
	name, err := h.pod.Broker.StartRun(ctx, start)
	if err != nil {
		return "", err
	}
	state, err := h.awaitOutputs(ctx, name)
	if err != nil {
		// Nobody else will read them. Should this fail, the Job's deadline ends the run.
		_ = h.Cancel(context.WithoutCancel(ctx), name)
		return "", err
	}
	return name, h.takeReport(ctx, ws, state)
}

// takeReport passes on the notes of a run that has ended, and returns an error unless it succeeded.
func (h *Host) takeReport(ctx context.Context, ws *workspace, state run.State) error {
	if len(state.Steps) == 0 {
		return fmt.Errorf("run %s read nothing: %s", state.Name, state.Message)
	}
	report, err := fetch(ctx, h, state.Name, run.ReportArtifact, run.ParseReport)
	if err != nil {
		return err
	}
	// Values and schemas are read for the whole workspace, and the call notes what concerns it.
	if state.Operation == run.Output && state.OutputsOf != run.OfValues {
		for _, note := range report.Degraded {
			ws.Gate.Degrade("%s", note)
		}
	}
	if state.Phase != run.Succeeded {
		return fmt.Errorf("run %s read nothing: %s", state.Name, state.Message)
	}
	return nil
}

func (h *Host) awaitOutputs(ctx context.Context, name string) (run.State, error) {
	deadline := time.Now().Add(outputTimeout)
	state, err := h.Run(ctx, name)
	for err == nil && !state.Phase.Ended() {
		if time.Now().After(deadline) {
			return state, errTimeout(state)
		}
		state, err = runwatch.Next(ctx, h, state, time.Until(deadline))
	}
	return state, err
}

func errTimeout(state run.State) error {
	err := fmt.Errorf("run %s read nothing within the limit of %v: %s", state.Name, outputTimeout, state.Message)
	if state.OutputsOf.SelectsUnits() {
		return fmt.Errorf("%w; select fewer units with working_dir or filter", err)
	}
	return err
}

func fetch[T any](ctx context.Context, h *Host, name, artifact string, parse func([]byte) (*T, error)) (*T, error) {
	data, err := h.Artifact(ctx, name, run.FirstPlan, artifact)
	if err != nil {
		return nil, fmt.Errorf("read %s of run %s: %w", artifact, name, err)
	}
	return parse(data)
}
