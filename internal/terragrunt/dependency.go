package terragrunt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/errgroup"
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
