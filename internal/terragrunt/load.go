package terragrunt

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// Load evaluates all of the unit whose file is at the absolute configPath.
// Mistakes in the configuration come as hcl.Diagnostics.
func (e *Evaluator) Load(ctx context.Context, configPath string) (*Config, error) {
	if err := e.checkCycles(ctx, configPath, nil); err != nil {
		return nil, err
	}
	ev := e.begin(ctx, configPath, resolved)
	config, err := ev.load()
	if err != nil || !ev.filledIn || e.opts.Command == "render" {
		return config, err
	}
	if consumed, same := e.withoutFilling(ctx, configPath); same {
		config.Consumed = consumed
	}
	return config, nil
}

func (ev *evaluation) load() (*Config, error) {
	doc, err := ev.run(everything)
	if err != nil && ev.absentOutput != nil {
		return nil, errors.Join(err, ev.absentOutput)
	}
	if err != nil {
		return nil, err
	}
	if ev.missingOutputs != nil {
		// A local often holds a whole file that was read, of which the unit uses little.
		for name, local := range doc.locals {
			if !local.value.IsWhollyKnown() {
				ev.opts.Gate.Degrade("parts of local.%s show as null: %v", name, ev.missingOutputs)
				doc.locals[name] = setting{value: cty.UnknownAsNull(local.value), origin: local.origin}
			}
		}
	}
	if ev.withheld && ev.missingOutputs == nil {
		doc.maskUnknown()
	}
	if diags := doc.requireKnown(); diags != nil {
		if ev.missingOutputs != nil {
			return nil, ev.missingOutputs
		}
		if ev.withheld {
			return nil, ErrWithheld
		}
		return nil, diags
	}
	return ev.configOf(doc), nil
}

func (ev *evaluation) configOf(doc *document) *Config {
	config := doc.config(ev.unit)
	config.Consumed, config.ReadsCommand = ev.consumed, ev.readCommand
	config.ReadsFiles, config.RunsPrograms = ev.readData, ev.ranProgram
	if config.Role = ev.roleOf(doc); config.RemoteState != nil {
		config.RemoteState.Role = config.Role
	}
	config.EnvDefaults = sortedKeys(ev.envDefaults)
	config.RefusedPrograms = sortedKeys(ev.refusedPrograms)
	return config
}

// Validate checks all of a unit without reading state. What it cannot or may
// not find out counts as unknown. A stack is generated for this,
// and its units are then checked like any others.
func (e *Evaluator) Validate(ctx context.Context, configPath string) error {
	var err error
	if isStackFile(configPath) {
		_, err = e.generate(ctx, configPath)
	} else {
		_, err = e.begin(ctx, configPath, tolerant).run(everything)
	}
	diags, ok := errors.AsType[hcl.Diagnostics](err)
	if !ok {
		return err
	}
	if diags = slices.DeleteFunc(slices.Clone(diags), isRefusal); len(diags) > 0 {
		return diags
	}
	return nil
}

// isRefusal reports whether a function failed only because the gate refused it.
func isRefusal(d *hcl.Diagnostic) bool {
	call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d)
	if !ok {
		return false
	}
	if nested, ok := errors.AsType[hcl.Diagnostics](call.FunctionCallError()); ok {
		return !slices.ContainsFunc(nested, func(d *hcl.Diagnostic) bool { return !isRefusal(d) })
	}
	_, refused := errors.AsType[*capability.Refusal](call.FunctionCallError())
	return refused
}
