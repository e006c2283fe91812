package runner

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/loader"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// ReadOutputs reads the states of the request's subject. Unless the request includes
// sensitive values, the caller must pass the result's Redact the gate's mask.
func (r *Runner) ReadOutputs(ctx context.Context, request run.Request) (*run.Outputs, error) {
	if request.OutputsOf.SelectsUnits() {
		return r.readSelected(ctx, request)
	}
	unit, err := estate.OpenUnit(ctx, r.newEvaluator("output", nil), r.Root, request.WorkingDir)
	if err != nil {
		return nil, err
	}
	host := r.newHost("output")
	if err := host.OpenScratch(); err != nil {
		return nil, err
	}
	defer host.CloseScratch()

	read := &run.Outputs{Format: run.Format, States: map[string]run.StateOutputs{}}
	if request.OutputsOf == run.OfDependencies {
		return read, r.readDependencies(ctx, host, unit.ConfigPath, read.States)
	}
	outputs, err := r.readOwnOutputs(ctx, host, unit.ConfigPath)
	read.States[r.stateKey(unit.ConfigPath)] = stateOutputs(outputs)
	return read, err
}

// readOwnOutputs reads a state through OpenTofu under exec, and otherwise directly.
func (r *Runner) readOwnOutputs(ctx context.Context, host *workdir.Host, configPath string) (map[string]tofu.Output, error) {
	if !r.Gate.Has(capability.Exec) {
		return r.readDirectly(ctx, host, configPath)
	}
	outputs, err := r.newDetachedLoader(host, "output").RawOutputs(ctx, configPath)
	if err != nil && !r.Gate.Has(capability.Env) {
		r.Gate.Degrade("OpenTofu runs with an empty environment; if the state needs credentials from it, %s",
			r.Gate.Remedy(capability.Env))
	}
	return outputs, err
}

func (r *Runner) readDirectly(ctx context.Context, host *workdir.Host, configPath string) (map[string]tofu.Output, error) {
	outputs, err := loader.NewDirect(r.loaderOptions(host, "output")).RawOutputs(ctx, configPath)
	_, refused := errors.AsType[*capability.Refusal](err)
	_, lacksOutputs := errors.AsType[*terragrunt.MissingOutputsError](err)
	switch {
	case refused:
		r.Gate.Degrade("no outputs were read: %v", err)
	case lacksOutputs || errors.Is(err, capability.ErrNeedsOpenTofu):
		r.Gate.Degrade("no outputs were read: %v; to read the state through OpenTofu, %s", err, r.Gate.Remedy(capability.Exec))
	default:
		return outputs, err
	}
	return nil, nil //nolint:nilnil // No outputs is the answer, and degraded says why.
}

// readDependencies adds to states those that the unit reads. It renders the unit, since only that tells which they are.
func (r *Runner) readDependencies(ctx context.Context, host *workdir.Host, configPath string, states map[string]run.StateOutputs) error {
	c := &collector{runner: r, loader: r.newDetachedLoader(host, "render"), states: states}
	_, err := r.newEvaluator("render", c).Load(ctx, configPath)
	if len(states) > 0 {
		// Whoever renders with these meets the unit's mistakes too, and in words that can quote no withheld value.
		return ctx.Err()
	}
	return err
}

// collector keeps the states that an evaluation reads.
type collector struct {
	runner *Runner
	loader *loader.Loader

	mu     sync.Mutex
	states map[string]run.StateOutputs
}

// Outputs implements terragrunt.OutputReader.
func (c *collector) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	outputs, err := c.loader.RawOutputs(ctx, configPath)
	state := stateOutputs(outputs)
	if err != nil {
		state.Error = c.runner.Gate.Mask(err.Error())
	}
	c.mu.Lock()
	c.states[c.runner.stateKey(configPath)] = state
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return loader.Values(outputs)
}

// stateKey is the unit's key in run.Outputs.States.
func (r *Runner) stateKey(configPath string) string {
	key, _ := filepath.Rel(r.Root, configPath) // Both are absolute.
	return key
}

func stateOutputs(outputs map[string]tofu.Output) run.StateOutputs {
	state := run.StateOutputs{Outputs: map[string]run.OutputValue{}}
	for name, output := range outputs {
		state.Outputs[name] = run.OutputValue(output)
	}
	return state
}
