package terragrunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/errgroup"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// Consumption records that a dependency's outputs entered an evaluation.
type Consumption struct {
	Name string
	// ConfigPath is the absolute path of the dependency's file.
	ConfigPath string
	// Outputs are the names that the configuration refers to; nil means all.
	// The evaluation is given no others, so the list cannot be too short.
	Outputs []string
	// FromState means that the OutputReader was asked.
	FromState bool
	// Skipped means that the block is disabled or sets skip_outputs, so that no
	// state will ever replace its mocks.
	Skipped bool
	// Mocked means that a value was used which must not be applied: a mock that
	// stands or fills in for state, or one that is not allowed for apply.
	Mocked bool
	// ForDestroy means that there is no state to read, and that the mocks are allowed for destroy by name.
	ForDestroy bool
}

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

// MissingOutputsError means that a dependency has no outputs, and no mocks
// that are allowed for the command. With Output, it lacks only that one.
type MissingOutputsError struct{ Name, ConfigPath, Output string }

func (e *MissingOutputsError) Error() string {
	if e.Output != "" {
		return fmt.Sprintf("dependency %q (%s) has no output %q: correct the name, or apply the dependency first", e.Name, e.ConfigPath, e.Output)
	}
	return fmt.Sprintf("dependency %q (%s) has no outputs to read: apply it first, or give it mock_outputs that are allowed for this command", e.Name, e.ConfigPath)
}

// maxConcurrentReads bounds how many dependencies of one unit are read at once.
const maxConcurrentReads = 4

// loadOutputs defines `dependency` for every file of the configuration, and
// returns the outputs by label.
func (c *configuration) loadOutputs(part selection) (map[string]cty.Value, hcl.Diagnostics) {
	merged, _ := c.merged(dependencyBlock)
	blocks := merged.blocks[dependencyBlock]
	// An exposed file that is not merged still needs its own dependencies.
	for _, parent := range c.parents {
		for _, b := range parent.doc.blocks[dependencyBlock] {
			if parent.include.expose && indexOfLabel(blocks, b.label) < 0 {
				blocks = append(slices.Clip(blocks), b)
			}
		}
	}
	outputs := map[string]cty.Value{}
	var diags hcl.Diagnostics
	if c.mode == resolved {
		defer c.meter.Pause()()
		if diags = c.checkTargets(blocks); diags == nil {
			outputs, diags = c.resolve(blocks, part)
		}
	}
	dependencies := map[string]cty.Value{}
	for _, b := range blocks {
		if c.mode != resolved {
			outputs[b.label] = cty.DynamicVal
		}
		dependencies[b.label] = cty.EmptyObjectVal
		if v, ok := outputs[b.label]; ok {
			dependencies[b.label] = cty.ObjectVal(map[string]cty.Value{"outputs": v})
		}
	}
	variable := cty.ObjectVal(dependencies)
	if part == placementOnly {
		variable = cty.DynamicVal
	}
	for _, s := range c.scopes() {
		s.hcl.Variables["dependency"] = variable
	}
	return outputs, diags
}

// checkTargets reports the enabled dependency blocks that lead to no unit.
func (c *configuration) checkTargets(blocks []block) hcl.Diagnostics {
	doc := newDocument()
	doc.blocks[dependencyBlock] = blocks
	diags := doc.requireKnown()
	for _, b := range blocks {
		if b.flag("enabled", true) && b.text("config_path") == "" && diags == nil {
			diags = errorAt(b.origin, "Invalid dependency path", "The config_path of dependency %q is empty.", b.label)
		}
	}
	for _, edge := range c.edges(doc, c.dir) {
		diags = append(diags, c.CheckEdge(c.ctx, edge)...)
	}
	return diags
}

// CheckEdge reports an edge that leads to no unit.
func (e *Evaluator) CheckEdge(ctx context.Context, edge Edge) hcl.Diagnostics {
	if err := e.checkRead(edge.ConfigPath); err != nil {
		return errorAt(edge.Origin, "Dependency out of bounds", "%v.", err)
	}
	switch unitFile, _ := e.Locate(edge.Dir); {
	case isStackFile(edge.ConfigPath):
		if _, err := e.members(ctx, edge.ConfigPath); err != nil {
			return errorAt(edge.Origin, "Dependency on a broken stack", "Its units are not known: %v", err)
		}
		return nil
	case unitFile != "" || e.view.exists(edge.ConfigPath):
		return nil
	}
	if _, err := e.StackAbove(ctx, edge.Dir); err != nil {
		return errorAt(edge.Origin, "Dependency not generated", "There is no unit at %s, and the stack above it failed: %v", edge.Dir, err)
	}
	return e.missingUnit(edge.Origin, edge.Dir)
}

func (e *Evaluator) missingUnit(at hcl.Range, dir string) hcl.Diagnostics {
	return errorAt(at, "Dependency not found", "There is no unit at %s. Correct the path, or remove the dependency.%s", dir, e.nearPath(dir))
}

// request is one dependency whose outputs the configuration refers to.
type request struct {
	block
	Consumption
	outputs map[string]cty.Value
	// available is false if the dependency has no `outputs` at all.
	available bool
	// unknown means that nothing is known of them, and filledIn that mocks complete the state.
	unknown, filledIn bool
	// members are the units that were read, if the dependency is a stack.
	members []member
	err     error
}

func (c *configuration) resolve(blocks []block, part selection) (map[string]cty.Value, hcl.Diagnostics) {
	var files []*file
	for _, s := range c.scopes() {
		files = append(files, s.file)
	}
	var requests []*request
	var group errgroup.Group
	group.SetLimit(maxConcurrentReads)
	for _, b := range blocks {
		names, used := usedOutputs(b.label, files)
		if part == forReader {
			// The reader holds the result as a value, which it may use in any way.
			names, used = nil, true
		}
		if !used {
			continue
		}
		_, configPath := c.locateDependency(b.text("config_path"))
		r := &request{block: b, Consumption: Consumption{Name: b.label, ConfigPath: configPath, Outputs: names}}
		requests = append(requests, r)
		group.Go(func() error {
			r.err = c.fulfil(r)
			return nil
		})
	}
	_ = group.Wait() // errors are taken in the order of the blocks, not of their arrival

	outputs := map[string]cty.Value{}
	for _, r := range requests {
		if r.err != nil {
			err := fmt.Errorf("%s:%d: %w", r.origin.Filename, r.origin.Start.Line, r.err)
			// A rendering fails only if the outputs turn out to matter.
			if _, missing := errors.AsType[*MissingOutputsError](err); missing && c.opts.Command == "render" {
				outputs[r.label], c.missingOutputs = cty.DynamicVal, cmp.Or(c.missingOutputs, err)
				continue
			}
			_ = c.fail(err)
			return nil, errorAt(r.origin, "Cannot read dependency outputs", "%v.", r.err)
		}
		if r.unknown {
			outputs[r.label] = cty.DynamicVal
			continue
		}
		if !r.available {
			continue
		}
		c.filledIn = c.filledIn || r.filledIn
		for _, name := range r.Outputs {
			if _, ok := r.outputs[name]; !ok && r.FromState {
				c.absentOutput = &MissingOutputsError{Name: r.Name, ConfigPath: r.ConfigPath, Output: name}
			}
		}
		visible := maps.Clone(r.outputs)
		maps.DeleteFunc(visible, func(name string, _ cty.Value) bool { return !r.consumes(name) })
		outputs[r.label] = cty.ObjectVal(visible)
		c.withheld = c.withheld || !outputs[r.label].IsWhollyKnown()
		c.consumed = append(c.consumed, r.consumptions()...)
	}
	return outputs, nil
}

// consumptions names each unit of a stack, with all its outputs.
func (r *request) consumptions() []Consumption {
	if !isStackFile(r.ConfigPath) {
		return []Consumption{r.Consumption}
	}
	if len(r.members) == 0 {
		// There is no state to name, but mocks may have been used.
		return []Consumption{{Name: r.Name, ConfigPath: r.ConfigPath, Skipped: r.Skipped, Mocked: r.Mocked, ForDestroy: r.ForDestroy}}
	}
	consumed := make([]Consumption, len(r.members))
	for i, m := range r.members {
		consumed[i] = Consumption{Name: r.Name, ConfigPath: m.configPath, FromState: r.FromState, Mocked: r.Mocked, ForDestroy: r.ForDestroy}
	}
	return consumed
}

func (r *request) consumes(output string) bool {
	return r.Outputs == nil || slices.Contains(r.Outputs, output)
}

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

// waitingKey is the context key of the units that are waiting for outputs.
type waitingKey struct{}

func waiting(ctx context.Context) []string {
	units, _ := ctx.Value(waitingKey{}).([]string)
	return units
}

// readState returns a copy of the dependency's outputs, without marks. Those of a stack are keyed by unit.
func (ev *evaluation) readState(r *request) (map[string]cty.Value, error) {
	if !isStackFile(r.ConfigPath) {
		return ev.readUnitState(r, r.ConfigPath)
	}
	members, err := ev.members(ev.ctx, r.ConfigPath)
	if err != nil {
		return nil, err
	}
	r.members = slices.DeleteFunc(members, func(m member) bool { return !r.consumes(m.names[0]) })
	state := map[string]cty.Value{}
	for _, m := range r.members {
		outputs, err := ev.readUnitState(r, m.configPath)
		if err != nil {
			return nil, err
		}
		if len(outputs) > 0 {
			state = nestOutputs(state, m.names, cty.ObjectVal(outputs))
		}
	}
	return state, nil
}

func (ev *evaluation) readUnitState(r *request, configPath string) (map[string]cty.Value, error) {
	state := map[string]cty.Value{}
	if ev.opts.Outputs == nil {
		return state, nil
	}
	// checkCycles cannot see a dependency that arrives through read_terragrunt_config.
	chain := append(slices.Clone(waiting(ev.ctx)), ev.unit)
	if i := slices.Index(chain[:len(chain)-1], ev.unit); i >= 0 {
		return nil, cycleError(chain[i : len(chain)-1])
	}
	r.FromState = true
	outputs, err := ev.opts.Outputs.Outputs(context.WithValue(ev.ctx, waitingKey{}, chain), configPath)
	if err != nil {
		return nil, err
	}
	for name, v := range outputs {
		state[name] = unmark(v, ev.opts.Gate)
	}
	return state, nil
}

// unmark trades a value's marks for masking by the gate.
func unmark(v cty.Value, gate *capability.Gate) cty.Value {
	v, marks := v.UnmarkDeep()
	if len(marks) > 0 {
		eachString(v, gate.Conceal)
	}
	return v
}
