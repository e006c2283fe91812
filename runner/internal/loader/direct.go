package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/once"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Direct reads states where remote_state says that they are, without OpenTofu.
type Direct struct {
	options   Options
	evaluator *terragrunt.Evaluator
	// states is keyed by configuration file.
	states once.Map[string, map[string]tofu.Output]
}

// NewDirect returns a reader that has read nothing yet.
func NewDirect(options Options) *Direct {
	d := &Direct{options: options}
	d.evaluator = options.newEvaluator(d)
	return d
}

// Outputs implements terragrunt.OutputReader, for a remote_state that is made from dependencies' outputs.
func (d *Direct) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	outputs, err := d.RawOutputs(ctx, configPath)
	if err != nil {
		return nil, err
	}
	return Values(outputs)
}

// RawOutputs are the outputs as the state has them.
// The error is capability.ErrNeedsOpenTofu unless remote_state alone tells where that is.
func (d *Direct) RawOutputs(ctx context.Context, configPath string) (map[string]tofu.Output, error) {
	if err := d.options.admitOutputsOf(configPath); err != nil {
		return nil, err
	}
	cfg, err := d.placement(ctx, configPath)
	if err != nil {
		return nil, err
	}
	if doubt := doubtPlacement(ctx, d.options.Host, cfg); doubt != "" {
		return nil, fmt.Errorf("%s, so %w", doubt, capability.ErrNeedsOpenTofu)
	}
	return d.states.Get(configPath, func() (map[string]tofu.Output, error) {
		return d.readState(ctx, filepath.Dir(configPath), cfg.RemoteState)
	})
}

// placement evaluates no more of the unit than it must, and requires a remote_state.
func (d *Direct) placement(ctx context.Context, configPath string) (*terragrunt.Config, error) {
	cfg, err := d.evaluator.LoadPlacement(ctx, configPath)
	if cfg != nil || err != nil {
		return cfg, err
	}
	cfg, err = d.evaluator.Load(ctx, configPath)
	if err != nil {
		return nil, err
	}
	if cfg.RemoteState == nil {
		return nil, fmt.Errorf("the unit has no remote_state block, so %w", capability.ErrNeedsOpenTofu)
	}
	if mocksState(cfg) {
		d.options.Host.Gate.Degrade("mock outputs were used in %s; "+
			"if its remote_state is made from them, another state was read", configPath)
	}
	return cfg, nil
}

func (d *Direct) readState(ctx context.Context, unitDir string, rs *terragrunt.RemoteState) (map[string]tofu.Output, error) {
	host := d.options.Host
	module.ConcealSettings(host.Gate, rs)
	backend := capability.Backend{Type: rs.Backend}
	settings, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(rs.Config)}.MarshalJSON()
	if err := errors.Join(err, json.Unmarshal(settings, &backend.Settings)); err != nil {
		return nil, fmt.Errorf("encode remote_state.config: %w", err)
	}
	unitGate := host.Gate.ForUnit(unitDir, true).AssumeRole(rs.Role)
	encoded, err := unitGate.ReadState(ctx, unitDir, backend)
	if err != nil {
		return nil, err
	}
	var outputs map[string]tofu.Output
	if err := json.Unmarshal(encoded, &outputs); err != nil {
		return nil, fmt.Errorf("decode the state's outputs: %w", err)
	}
	secrets.ConcealOutputs(host.Gate, estate.Relative(host.Root, unitDir), outputs)
	return outputs, nil
}
