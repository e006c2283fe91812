package terragrunt

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// absence says what takes the place of an output that is not in the state.
type absence int

const (
	// asConfigured uses mocks wherever the dependency block allows them.
	asConfigured absence = iota
	// unfilled uses them only for a dependency that has no outputs at all.
	unfilled
	// unmocked uses none.
	unmocked
	// leftUnknown gives an unknown value in their place, and for every other output that is referred to.
	leftUnknown
)

func (r *request) mocksAllowed(command string) bool {
	_, mocked := r.settings["mock_outputs"]
	allowed := r.texts("mock_outputs_allowed_terraform_commands")
	return mocked && (command == "render" || len(allowed) == 0 || slices.Contains(allowed, command))
}

// fulfil decides between state and mocks. It runs concurrently, so it writes only to r.
func (ev *evaluation) fulfil(r *request) error {
	mocks, allowed := r.object("mock_outputs"), r.mocksAllowed(ev.opts.Command)
	forDestroy := slices.Contains(r.texts("mock_outputs_allowed_terraform_commands"), "destroy")
	if enabled := r.flag("enabled", true); !enabled || r.flag("skip_outputs", false) {
		_, mocked := r.settings["mock_outputs"]
		r.outputs, r.available = mocks, allowed || mocked && !enabled
		r.Skipped, r.Mocked = true, !r.mocksAllowed("apply")
		r.ForDestroy = r.Mocked && forDestroy
		return nil
	}
	state, err := ev.readState(r)
	if err != nil {
		if ev.opts.Command != "render" || !allowed || ev.ctx.Err() != nil {
			return fmt.Errorf("read outputs of dependency %q: %w", r.Name, err)
		}
		ev.opts.Gate.Degrade("mock outputs stand in for dependency %q, whose state could not be read: %v", r.Name, err)
	}
	r.available = true
	switch {
	case len(state) == 0 && ev.absence == leftUnknown:
		r.unknown = true
	case len(state) == 0 && (!allowed || ev.absence == unmocked):
		return &MissingOutputsError{Name: r.Name, ConfigPath: r.ConfigPath}
	case len(state) == 0:
		r.outputs, r.Mocked, r.ForDestroy = mocks, true, forDestroy
	case ev.absence == leftUnknown:
		r.leaveUnknown(state, mocks)
	case allowed && ev.absence == asConfigured:
		r.fillIn(state, mocks)
		r.filledIn = r.Mocked
	default:
		r.outputs = state
	}
	return nil
}

// fillIn completes state with mocks, as far as the merge strategy says.
func (r *request) fillIn(state, mocks map[string]cty.Value) {
	strategy := r.text("mock_outputs_merge_strategy_with_state")
	if strategy == "" && r.flag("mock_outputs_merge_with_state", false) {
		strategy = "shallow"
	}
	r.outputs = state
	if isStackFile(r.ConfigPath) && strategy != "deep_map_only" {
		// A unit with no outputs has its mocks, whatever the others have.
		strategy = "shallow"
	}
	if strategy != "shallow" && strategy != "deep_map_only" {
		return
	}
	for name, mock := range mocks {
		actual, ok := state[name]
		if ok && strategy == "shallow" {
			continue
		}
		if ok {
			if mock = mergeMaps(mock, actual, false); plain(mock).RawEquals(plain(actual)) {
				continue
			}
		}
		r.outputs[name] = mock
		r.Mocked = r.Mocked || r.consumes(name)
	}
}

// leaveUnknown completes state with an unknown value wherever a mock could fill in, or an output is referred to.
func (r *request) leaveUnknown(state, mocks map[string]cty.Value) {
	unknown := map[string]cty.Value{}
	for name, mock := range mocks {
		unknown[name] = Shape(mock)
	}
	r.fillIn(state, unknown)
	for _, name := range r.Outputs {
		if _, ok := r.outputs[name]; !ok {
			r.outputs[name] = cty.DynamicVal
		}
	}
}

// Shape returns an unknown value, which has the keys of v at every depth if v is a map or an object.
func Shape(v cty.Value) cty.Value {
	if !isMapping(v) {
		return cty.DynamicVal
	}
	inner := map[string]cty.Value{}
	for key, element := range v.AsValueMap() {
		inner[key] = Shape(element)
	}
	return cty.ObjectVal(inner)
}
