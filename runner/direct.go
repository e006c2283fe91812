package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/once"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// directReader reads states where remote_state says that they are, without OpenTofu.
type directReader struct {
	*Runner
	evaluator *terragrunt.Evaluator
	// states is keyed by configuration file.
	states once.Map[string, map[string]tofu.Output]
}

func newDirectReader(r *Runner) *directReader {
	d := &directReader{Runner: r}
	d.evaluator = r.newEvaluator("output", d)
	return d
}

// Outputs implements terragrunt.OutputReader, for a remote_state that is made from dependencies' outputs.
func (d *directReader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	outputs, err := d.read(ctx, configPath)
	if err != nil {
		return nil, err
	}
	return outputValues(outputs)
}

func (d *directReader) read(ctx context.Context, configPath string) (map[string]tofu.Output, error) {
	dir := filepath.Dir(configPath)
	if d.CheckExternal != nil && !capability.Within(d.Root, dir) {
		if err := d.CheckExternal(dir); err != nil {
			return nil, err
		}
	}
	cfg, err := d.placement(ctx, configPath)
	if err != nil {
		return nil, err
	}
	rs := cfg.RemoteState
	if doubt := (&step{Runner: d.Runner}).doubtPlacement(ctx, cfg); doubt != "" {
		return nil, fmt.Errorf("%s, so %w", doubt, capability.ErrNeedsOpenTofu)
	}
	return d.states.Get(configPath, func() (outputs map[string]tofu.Output, err error) {
		concealSettings(d.Gate, rs)
		backend := capability.Backend{Type: rs.Backend}
		settings, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(rs.Config)}.MarshalJSON()
		if err = errors.Join(err, json.Unmarshal(settings, &backend.Settings)); err != nil {
			return nil, fmt.Errorf("encode remote_state.config: %w", err)
		}
		encoded, err := d.Gate.ForUnit(dir, true).AssumeRole(rs.Role).ReadState(ctx, dir, backend)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(encoded, &outputs); err != nil {
			return nil, fmt.Errorf("decode the state's outputs: %w", err)
		}
		secrets.ConcealOutputs(d.Gate, estate.Relative(d.Root, dir), outputs)
		return outputs, nil
	})
}

// placement evaluates no more of the unit than it must, and requires a remote_state.
func (d *directReader) placement(ctx context.Context, configPath string) (*terragrunt.Config, error) {
	cfg, err := d.evaluator.LoadPlacement(ctx, configPath)
	if cfg != nil || err != nil {
		return cfg, err
	}
	cfg, err = d.evaluator.Load(ctx, configPath)
	switch {
	case err != nil:
		return nil, err
	case cfg.RemoteState == nil:
		return nil, fmt.Errorf("the unit has no remote_state block, so %w", capability.ErrNeedsOpenTofu)
	case slices.ContainsFunc(cfg.Consumed, func(c terragrunt.Consumption) bool { return c.Mocked && !c.Skipped }):
		d.Gate.Degrade("mock outputs were used in %s; if its remote_state is made from them, another state was read", configPath)
	}
	return cfg, nil
}
