package loader

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Reading is a unit's outputs and the workdir that they were read in, or why they could not be read.
type Reading struct {
	// Workdir is nil if the state could not be placed.
	Workdir *workdir.Workdir
	Outputs map[string]tofu.Output
	err     error
}

// ReadingOf returns what was read of a unit's state, or nil if nothing has asked for it.
func (l *Loader) ReadingOf(configPath string) *Reading { return l.open(configPath).reading.Load() }

// Outputs implements terragrunt.OutputReader.
func (l *Loader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	outputs, err := l.RawOutputs(ctx, configPath)
	if err != nil {
		return nil, err
	}
	return Values(outputs)
}

// RawOutputs are the outputs as the state has them, with their sensitivity.
func (l *Loader) RawOutputs(ctx context.Context, configPath string) (map[string]tofu.Output, error) {
	if err := l.options.admitOutputsOf(configPath); err != nil {
		return nil, err
	}
	if l.ReadingOf(configPath) == nil {
		l.read(ctx, configPath)
	}
	reading := l.ReadingOf(configPath)
	return reading.Outputs, reading.err
}

// read gives the unit a Reading. Of several callers, the first to have a result decides.
// They cannot simply wait for one another: finding a state evaluates its unit, and a cycle would deadlock them.
func (l *Loader) read(ctx context.Context, configPath string) {
	unit := l.open(configPath)
	err := l.WithState(ctx, configPath, func(w *workdir.Workdir) error {
		if unit.reading.Load() != nil {
			return nil
		}
		outputs, err := w.ReadOutputs(ctx)
		if err != nil {
			return err
		}
		unit.reading.Store(&Reading{Workdir: w, Outputs: outputs})
		return nil
	})
	if errors.Is(err, terragrunt.ErrUnplaced) {
		l.options.Host.Gate.Degrade("the unit in %s counts as having no outputs: %v", filepath.Dir(configPath), err)
		err = nil
	}
	unit.reading.CompareAndSwap(nil, &Reading{err: err})
}

// Values decodes outputs for the evaluator.
func Values(outputs map[string]tofu.Output) (map[string]cty.Value, error) {
	values := make(map[string]cty.Value, len(outputs))
	for name, output := range outputs {
		typ, err := ctyjson.UnmarshalType(output.Type)
		if err == nil {
			values[name], err = ctyjson.Unmarshal(output.Value, typ)
		}
		if err != nil {
			return nil, fmt.Errorf("decode the output %q: %w", name, err)
		}
	}
	return values, nil
}
