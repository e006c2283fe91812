package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
)

// The plans of a round tell which outputs the next will find. A deferred unit
// that needs another would fail then, with its dependencies already changed.

// forecast is the outputs that applying a plan leaves.
type forecast struct {
	// Keys has each output as nested maps of its keys, with nil for all else.
	Keys map[string]any `json:"keys"`
	// Declared names the module's outputs. That is all that a preview tells, since other inputs may give them other keys.
	Declared []string `json:"declared,omitempty"`
}

func forecastOf(plan *tfjson.Plan) *forecast {
	f := &forecast{Keys: map[string]any{}}
	if plan.Config != nil && plan.Config.RootModule != nil {
		f.Declared = slices.Sorted(maps.Keys(plan.Config.RootModule.Outputs))
	}
	// With -target, the plan says nothing of the other outputs.
	if plan.PriorState != nil && plan.PriorState.Values != nil {
		for name := range plan.PriorState.Values.Outputs {
			f.Keys[name] = nil
		}
	}
	for name, change := range plan.OutputChanges {
		// A state keeps no output that is null.
		if change.After == nil && !plandiff.Marked(change.AfterUnknown) {
			delete(f.Keys, name)
		} else {
			f.Keys[name] = keysOf(plandiff.PositionOf(change))
		}
	}
	return f
}

// keysOf is nil for a value that is no map or object, or is wholly unknown.
func keysOf(p plandiff.Position) any {
	after, isMapping := p.After.(map[string]any)
	if !isMapping {
		return nil
	}
	keys := map[string]any{}
	unknown, _ := p.Unknown.(map[string]any)
	for _, present := range []map[string]any{after, unknown} {
		for key := range present {
			if _, done := keys[key]; !done {
				keys[key] = keysOf(p.Child(key))
			}
		}
	}
	return keys
}

// checkForecasts fails each deferred unit that refers to what its dependencies will not have.
func (p *planner) checkForecasts(ctx context.Context) {
	evaluator := p.newEvaluator(p.command(), forecaster{p})
	failures := map[*schedule.Node]error{}
	for _, n := range p.nodes {
		if n.Deferred == "" || !p.awaitsOutputs(p.units[n.Dir]) {
			continue
		}
		if err := evaluator.CheckReferences(ctx, n.ConfigPath); err != nil {
			failures[n] = err
		}
	}
	// No unit fails before all are checked, since a forecast depends on whether its unit is deferred.
	for n, err := range failures {
		n.Fail(p.Gate.Mask(fmt.Sprintf("it would fail once its dependencies are applied: %v", err)))
	}
}

// awaitsOutputs reports whether all that the unit lacks, or has only mocks of, is to come from units of this run.
func (p *planner) awaitsOutputs(u *plannedUnit) bool {
	for _, c := range u.Consumed {
		mayCome := !c.Skipped && p.unitOf(c.ConfigPath) != nil
		if c.Mocked && !mayCome {
			return false
		}
	}
	return u.Missing != nil || len(u.Consumed) > 0
}

// forecaster gives the evaluator the outputs that are to come, with unknown values.
type forecaster struct{ *planner }

var errNoForecast = errors.New("the unit has no plan")

// Outputs implements terragrunt.OutputReader.
func (f forecaster) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	source := f.unitOf(configPath)
	switch {
	case source == nil:
		return f.loader.Outputs(ctx, configPath)
	case source.Forecast == nil:
		return nil, errNoForecast
	}
	outputs := map[string]cty.Value{}
	if source.Deferred != "" {
		for _, name := range source.Forecast.Declared {
			outputs[name] = cty.DynamicVal
		}
		return outputs, nil
	}
	for name, keys := range source.Forecast.Keys {
		outputs[name] = unknownWith(keys)
	}
	return outputs, nil
}

func unknownWith(keys any) cty.Value {
	mapping, ok := keys.(map[string]any)
	if !ok {
		return cty.DynamicVal
	}
	attributes := map[string]cty.Value{}
	for key, inner := range mapping {
		attributes[key] = unknownWith(inner)
	}
	return cty.ObjectVal(attributes)
}
