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
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// ReadOutputs reads the state of the request's unit, or those of its dependencies. It redacts nothing.
func (r *Runner) ReadOutputs(ctx context.Context, request run.Request) (*run.Outputs, error) {
	unit, err := estate.OpenUnit(ctx, r.newEvaluator("output", nil), r.Root, request.WorkingDir)
	if err != nil {
		return nil, err
	}
	s, err := r.newStep("")
	if err != nil {
		return nil, err
	}
	defer s.close()
	c := &collector{step: s, read: run.Outputs{Format: run.Format, States: map[string]run.StateOutputs{}}}
	if request.OutputsOf == run.OfDependencies {
		return &c.read, c.collectDependencies(ctx, unit.ConfigPath)
	}
	outputs, err := s.ownOutputs(ctx, unit.ConfigPath)
	c.record(unit.ConfigPath, outputs, nil)
	return &c.read, err
}

// ownOutputs reads a state through OpenTofu under exec, and otherwise directly.
func (s *step) ownOutputs(ctx context.Context, configPath string) (map[string]tofu.Output, error) {
	if s.Gate.Has(capability.Exec) {
		outputs, err := detachedLoader(s, "output").rawOutputs(ctx, configPath)
		if err != nil && !s.Gate.Has(capability.Env) {
			s.Gate.Degrade("OpenTofu runs with an empty environment; if the state needs credentials from it, %s", s.Gate.Remedy(capability.Env))
		}
		return outputs, err
	}
	outputs, err := newDirectReader(s.Runner).read(ctx, configPath)
	_, refused := errors.AsType[*capability.Refusal](err)
	_, missing := errors.AsType[*terragrunt.MissingOutputsError](err)
	switch {
	case refused:
		s.Gate.Degrade("no outputs were read: %v", err)
	case missing || errors.Is(err, capability.ErrNeedsOpenTofu):
		s.Gate.Degrade("no outputs were read: %v; to read the state through OpenTofu, %s", err, s.Gate.Remedy(capability.Exec))
	default:
		return outputs, err
	}
	return nil, nil //nolint:nilnil // no outputs is the answer, and degraded says why
}

// collector keeps the states that are read.
type collector struct {
	*step
	loader *loader

	mu   sync.Mutex
	read run.Outputs
}

// collectDependencies renders the unit, since only that tells which states it reads.
func (c *collector) collectDependencies(ctx context.Context, configPath string) error {
	c.loader = detachedLoader(c.step, "render")
	_, err := c.newEvaluator("render", c).Load(ctx, configPath)
	if len(c.read.States) > 0 {
		// Whoever renders with these meets the unit's mistakes too, and in words that can quote no withheld value.
		return ctx.Err()
	}
	return err
}

// Outputs implements terragrunt.OutputReader.
func (c *collector) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	outputs, err := c.loader.rawOutputs(ctx, configPath)
	if c.record(configPath, outputs, err); err != nil {
		return nil, err
	}
	return outputValues(outputs)
}

func (c *collector) record(configPath string, outputs map[string]tofu.Output, failure error) {
	state := run.StateOutputs{Outputs: map[string]run.OutputValue{}}
	for name, output := range outputs {
		state.Outputs[name] = run.OutputValue(output)
	}
	if failure != nil {
		state.Error = c.Gate.Mask(failure.Error())
	}
	key, _ := filepath.Rel(c.Root, configPath) // both are absolute
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read.States[key] = state
}
