package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/standin"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/preview"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
)

// With Runner.FullPreviews a deferred unit is planned on the outputs that its dependencies' plans foretell, and on
// stand-ins for those that they cannot. A later round reports the outputs that it was given, to be put in their place.

// planPreview plans a deferred unit in that way. It reports false if the configuration does not take such outputs.
func (p *planner) planPreview(ctx context.Context, u *plannedUnit) (attempted bool, err error) {
	if !p.FullPreviews {
		return false, nil
	}
	var outputs preview.Outputs
	options := p.evaluation(p.command())
	options.Outputs = p.loader
	options.Foresee = func(configPath string, state, mocks map[string]cty.Value) map[string]cty.Value {
		source := p.unitOf(configPath)
		if source == nil || !source.Finished() || !source.Pending() && source.Deferred == "" {
			return state
		}
		return outputs.Foresee(preview.Source{Unit: source.Path, Changes: source.outputChanges, StandIns: source.StandIns}, state, mocks)
	}
	cfg, loadErr := terragrunt.NewEvaluator(options).Load(ctx, u.ConfigPath)
	if loadErr != nil {
		return false, nil //nolint:nilerr // The unit is previewed as under any other policy.
	}
	consumed := u.Consumed
	err = p.planConfig(ctx, u, cfg)
	u.Excusable = p.isExcusable(ctx, u, cfg, err)
	u.StandIns = p.standInsRead(outputs.StandIns(), cfg)
	if err == nil {
		u.Hooks = append(u.Hooks, p.dependencyHooks(cfg)...)
	}
	// What the unit waits for is judged by the outputs that are there.
	u.Consumed = consumed
	return true, err
}

// standInsRead keeps those that the configuration refers to. One that has become a secret is masked wherever it stands, and marks nothing.
func (p *planner) standInsRead(all []standin.StandIn, cfg *terragrunt.Config) []standin.StandIn {
	return slices.DeleteFunc(all, func(s standin.StandIn) bool {
		reads := func(c terragrunt.Consumption) bool {
			source := p.unitOf(c.ConfigPath)
			return source != nil && source.Path == s.Unit && (c.Outputs == nil || slices.Contains(c.Outputs, fmt.Sprint(s.Path[0])))
		}
		text := jsontree.Text(s.Path) + jsontree.Text(jsontree.Decode(s.Value))
		return !slices.ContainsFunc(cfg.Consumed, reads) || p.Gate.Mask(text) != text
	})
}

// dependencyHooks are those that the unit's apply will run to check the outputs which it rests on.
func (p *planner) dependencyHooks(cfg *terragrunt.Config) (hooks []string) {
	for _, c := range cfg.Consumed {
		if reading := p.loader.ReadingOf(c.ConfigPath); c.FromState && reading != nil && reading.Workdir != nil {
			hooks = append(hooks, rules.DescribeOfDependency(reading.Workdir.ReadingHooks(), c.Name)...)
		}
	}
	return p.maskAll(hooks)
}

// outputsGiven is run.Unit.Given.
func (p *planner) outputsGiven(cfg *terragrunt.Config) standin.Outputs {
	if !p.FullPreviews || !p.laterRound {
		return nil
	}
	byUnit := map[string]map[string]any{}
	for _, c := range cfg.Consumed {
		reading := p.loader.ReadingOf(c.ConfigPath)
		if !c.FromState || reading == nil {
			continue
		}
		unit := p.pathOf(c.ConfigPath)
		if byUnit[unit] == nil {
			byUnit[unit] = map[string]any{}
		}
		for name, output := range reading.Outputs {
			if c.Outputs == nil || slices.Contains(c.Outputs, name) {
				byUnit[unit][name] = preview.Masked(jsontree.Decode(output.Value), output.Sensitive, p.Gate.Mask)
			}
		}
	}
	given := standin.Outputs{}
	for unit, outputs := range byUnit {
		given[unit] = json.RawMessage(jsontree.Encode(outputs))
	}
	return given
}
