package terragrunt

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A unit's state must be found, and its mistakes too, while outputs that it reads do not exist.

// Unknown stands in a partial configuration's text for all that follows the part that is known.
const Unknown = "\x00unknown"

// ErrUnplaced means that only outputs which do not exist could tell where a unit's state is.
var ErrUnplaced = errors.New("where its state is depends on outputs of a dependency that has none")

// LoadPlacement evaluates what can decide where the unit's state is, and reads no dependency's outputs.
// Of generate blocks it has only the paths. It is nil if remote_state
// is absent or turns the optimization off, or if any of this needs outputs.
func (e *Evaluator) LoadPlacement(ctx context.Context, configPath string) (*Config, error) {
	ev := e.begin(ctx, configPath, withoutOutputs)
	doc, err := ev.run(placementOnly)
	if err != nil {
		return nil, err
	}
	state, ok := doc.single(remoteStateBlock)
	if !ok || state.flag("disable_dependency_optimization", false) {
		return nil, nil //nolint:nilnil // That there is no short way is an answer, not a failure.
	}
	doc.standInForUnknown()
	if !doc.isPlaced() {
		return nil, nil //nolint:nilnil // Nor is it a failure that the short way needs outputs.
	}
	return ev.configOf(doc), nil
}

func (s *scope) loadPlacement() hcl.Diagnostics {
	return slices.Concat(
		s.loadBlocks(remoteStateBlock),
		s.loadBlocks(terraformBlock, "source"),
		s.loadBlocks(extraArgumentsBlock, "commands", "arguments", "env_vars"),
		s.loadBlocks(beforeHookBlock, "commands", "execute"),
		s.loadBlocks(afterHookBlock, "commands", "execute"),
		s.loadBlocks(generateBlock, "path"),
		s.loadAttributes(append([]string{"remote_state", "generate", "download_dir"}, roleAttributes...)...),
	)
}

// LoadPartly is Load with no mock in the place of state. It leaves out the inputs that are made
// from absent outputs, and other text holds Unknown. Where that will not do, it returns ErrUnplaced.
func (e *Evaluator) LoadPartly(ctx context.Context, configPath string) (*Config, error) {
	ev := e.begin(ctx, configPath, resolved)
	ev.absence = leftUnknown
	doc, err := ev.run(everything)
	if err != nil {
		return nil, err
	}
	return ev.partialConfig(doc)
}

// LoadTolerantly is LoadPartly for a unit that does not load. It reads no outputs, and counts whatever fails as unknown.
// It returns nil if that leaves too little.
func (e *Evaluator) LoadTolerantly(ctx context.Context, configPath string) *Config {
	ev := e.begin(ctx, configPath, tolerant)
	doc, _ := ev.run(everything) // The caller has the error.
	if doc == nil || ev.fatal != nil {
		return nil
	}
	config, _ := ev.partialConfig(doc)
	return config
}

// LacksInput reports whether the unit has no input of this name, whatever the outputs of its dependencies.
func (e *Evaluator) LacksInput(ctx context.Context, configPath, name string) bool {
	doc, err := e.begin(ctx, configPath, withoutOutputs).run(everything)
	if err != nil || doc.attrs.unknown("inputs") != nil {
		return false
	}
	_, given := doc.inputs[name]
	return !given
}

func (ev *evaluation) partialConfig(doc *document) (*Config, error) {
	lacksInputs := doc.inputs.unknown() != nil || doc.attrs.unknown("inputs") != nil
	delete(doc.attrs, "inputs")
	maps.DeleteFunc(doc.inputs, func(_ string, input setting) bool { return !input.value.IsWhollyKnown() })
	doc.standInForUnknown()
	if !doc.isPlaced() {
		return nil, ErrUnplaced
	}
	config := ev.configOf(doc)
	config.LacksInputs = lacksInputs
	return config, nil
}

// standInForUnknown puts Unknown in the text of hooks, arguments and generated files.
func (d *document) standInForUnknown() {
	for _, kind := range []*blockKind{beforeHookBlock, afterHookBlock, errorHookBlock, extraArgumentsBlock, generateBlock} {
		for _, b := range d.blocks[kind] {
			for name, entry := range b.settings {
				b.settings[name] = setting{value: withStandIns(entry.value), origin: entry.origin}
			}
		}
	}
}

// isPlaced reports whether no value that can decide where the state is remains unknown.
func (d *document) isPlaced() bool {
	for _, kind := range []*blockKind{remoteStateBlock, terraformBlock, beforeHookBlock, extraArgumentsBlock, generateBlock} {
		if slices.ContainsFunc(d.blocks[kind], func(b block) bool { return b.unknown() != nil }) {
			return false
		}
	}
	return d.attrs.unknown(append([]string{"generate", "download_dir"}, roleAttributes...)...) == nil
}

func withStandIns(v cty.Value) cty.Value {
	v, _ = cty.Transform(v, func(_ cty.Path, inner cty.Value) (cty.Value, error) {
		if !inner.IsKnown() && inner.Type() == cty.String {
			return cty.StringVal(inner.Range().StringPrefix() + Unknown), nil
		}
		return inner, nil
	})
	return v
}

// CheckReferences evaluates the unit with no mock in the place of state, and returns only the errors
// that refer to something which is not there. No value of an unknown output could lift those.
func (e *Evaluator) CheckReferences(ctx context.Context, configPath string) error {
	ev := e.begin(ctx, configPath, resolved)
	ev.absence = unmocked
	_, err := ev.run(everything)
	if _, missing := errors.AsType[*MissingOutputsError](err); missing {
		return err
	}
	diags, _ := errors.AsType[hcl.Diagnostics](err)
	diags = slices.DeleteFunc(slices.Clone(diags), func(d *hcl.Diagnostic) bool {
		return !slices.Contains([]string{"Unsupported attribute", "Invalid index", "Unknown variable"}, d.Summary)
	})
	switch {
	case len(diags) == 0:
		return nil
	case ev.absentOutput != nil:
		return errors.Join(diags, ev.absentOutput)
	}
	return diags
}

// FailedLookups reports whether an evaluation failed in a function that reads a file, and whether in run_cmd.
func FailedLookups(err error) (files, programs bool) {
	diags, _ := errors.AsType[hcl.Diagnostics](err)
	for _, d := range diags {
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok && !isRefusal(d) {
			name := call.CalledFunctionName()
			files = files || fileFunctions()[name] != nil || name == "read_terragrunt_config" || name == "sops_decrypt_file"
			programs = programs || name == "run_cmd"
		}
	}
	return files, programs
}
