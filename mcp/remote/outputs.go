package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/internal/runwatch"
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
	name, err := h.runOutput(ctx, ws, start)
	if err != nil {
		return nil, err
	}
	return fetch(ctx, h, name, request.OutputsArtifact(), run.ParseOutputs)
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
	if len(state.Steps) == 0 {
		return "", fmt.Errorf("run %s read nothing: %s", name, state.Message)
	}
	report, err := fetch(ctx, h, name, run.ReportArtifact, run.ParseReport)
	if err != nil {
		return "", err
	}
	// Values and schemas are read for the whole workspace, and the call notes what concerns it.
	if start.Request.Operation == run.Output && start.Request.OutputsOf != run.OfValues {
		for _, note := range report.Degraded {
			ws.Gate.Degrade("%s", note)
		}
	}
	if state.Phase != run.Succeeded {
		return "", fmt.Errorf("run %s read nothing: %s", name, state.Message)
	}
	return name, nil
}

func (h *Host) awaitOutputs(ctx context.Context, name string) (run.State, error) {
	deadline := time.Now().Add(outputTimeout)
	state, err := h.Run(ctx, name)
	for err == nil && !state.Phase.Ended() {
		if time.Now().After(deadline) {
			return state, fmt.Errorf("run %s read nothing within the limit of %v: %s", name, outputTimeout, state.Message)
		}
		state, err = runwatch.Next(ctx, h, state, time.Until(deadline))
	}
	return state, err
}

func fetch[T any](ctx context.Context, h *Host, name, artifact string, parse func([]byte) (*T, error)) (*T, error) {
	data, err := h.Artifact(ctx, name, run.FirstPlan, artifact)
	if err != nil {
		return nil, fmt.Errorf("read %s of run %s: %w", artifact, name, err)
	}
	return parse(data)
}
