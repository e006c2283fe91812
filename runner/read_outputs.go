package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/estate"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// ReadOutputs reads the state of the unit in the request's working directory:
// through OpenTofu under exec, and otherwise directly. It redacts nothing.
func (r *Runner) ReadOutputs(ctx context.Context, request run.Request) (*run.Outputs, error) {
	s, err := r.newStep("")
	if err != nil {
		return nil, err
	}
	defer s.close()
	configPath, err := r.unitAt(ctx, request.WorkingDir)
	if err != nil {
		return nil, err
	}
	outputs, err := s.ownOutputs(ctx, configPath)
	if err != nil {
		return nil, err
	}
	read := &run.Outputs{Format: run.Format, States: map[string]run.StateOutputs{}}
	return read, r.record(read, configPath, outputs, nil)
}

func (r *Runner) unitAt(ctx context.Context, workingDir string) (configPath string, err error) {
	unit, err := estate.OpenUnit(ctx, r.newEvaluator("output", nil), r.Root, workingDir)
	if err != nil {
		return "", err
	}
	return unit.ConfigPath, nil
}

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

// rawOutputs are the outputs as the state has them, with their sensitivity.
func (l *loader) rawOutputs(ctx context.Context, configPath string) (map[string]tofu.Output, error) {
	if _, err := l.Outputs(ctx, configPath); err != nil {
		return nil, err
	}
	st, _ := l.states.lookup(configPath)
	return st.outputs, nil
}

// record adds a state's outputs, or the failure to read them.
func (r *Runner) record(into *run.Outputs, configPath string, outputs map[string]tofu.Output, failure error) error {
	key, err := filepath.Rel(r.Root, configPath)
	if err != nil {
		return fmt.Errorf("name the unit: %w", err)
	}
	state := run.StateOutputs{Outputs: map[string]run.OutputValue{}}
	for name, output := range outputs {
		state.Outputs[name] = run.OutputValue(output)
	}
	if failure != nil {
		state.Error = failure.Error()
	}
	into.States[key] = state
	return nil
}
