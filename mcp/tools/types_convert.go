package tools

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcpenv/mcpenv/internal/providers"
	"github.com/mcpenv/mcpenv/internal/terradart"
)

const (
	checkCoverageDescription = "Say which resource types of a plan or state the catalog has, in all and by module. Use it before migrating to TerraDart."
	migrateModuleDescription = "Translate one module's text to a TerraDart Stack that keeps every address, so that the old state plans with no changes. " +
		"What cannot be translated goes unchanged to sidecar files, and the report says why. It writes nothing."
)

type checkCoverageInput struct {
	TFJSON string `json:"tf_json" jsonschema:"The output of show -json, for a state or a saved plan."`
	dialectRequest
}

type checkCoverageOutput struct {
	*providers.Coverage
	Error string `json:"error,omitempty" jsonschema:"What is wrong with the input. Nothing else is then set."`
	catalogInfo
}

func (t *typeTools) checkCoverage(ctx context.Context, ws *Workspace, in checkCoverageInput) (checkCoverageOutput, error) {
	usage, badInput := providers.ParseUsage(in.TFJSON)
	if badInput != nil {
		return checkCoverageOutput{Error: badInput.Error()}, nil //nolint:nilerr // The contract makes it a result.
	}
	catalog, info, err := t.catalog(ctx, ws, in.dialectRequest)
	if err != nil {
		return checkCoverageOutput{}, err
	}
	return checkCoverageOutput{Coverage: usage.CoveredBy(catalog), catalogInfo: info}, nil
}

type migrateModuleInput struct {
	Source    string  `json:"source" jsonschema:"The module's text, in HCL or as .tf.json. Join the .tf files of a module that has several."`
	Name      *string `json:"name,omitempty" jsonschema:"Names the package and the Stack's class. Defaults to main."`
	Syntax    string  `json:"syntax,omitempty" jsonschema:"One of auto, hcl and json. Defaults to auto: JSON if the text opens with a brace."`
	AllowTODO bool    `json:"allow_todo,omitempty" jsonschema:"Leave a TODO comment instead of a sidecar for what cannot be translated. The plan will then differ."`
}

type migrateModuleOutput struct {
	*terradart.Migration
	Error       string   `json:"error,omitempty" jsonschema:"What is wrong with the input. Only diagnostics is then set."`
	Diagnostics []string `json:"diagnostics,omitempty"`
}

func (t *typeTools) migrateModule(ctx context.Context, ws *Workspace, in migrateModuleInput) (out migrateModuleOutput, err error) {
	dart, err := t.dartIfWanted(ctx, ws, dialectRequest{dialectDart})
	if err != nil {
		return out, err
	}
	module := terradart.Module{Source: in.Source, Syntax: in.Syntax, AllowTODO: in.AllowTODO}
	if in.Name != nil {
		// A name that is given empty is blank, and not left out.
		module.Name = cmp.Or(*in.Name, " ")
	}
	migration, badInput := dart.Migrate(module)
	out.Migration = migration
	if badInput != nil {
		out.Error = clip(badInput.Error())
	}
	if syntax, ok := errors.AsType[*terradart.SyntaxError](badInput); ok {
		out.Diagnostics = syntax.Diagnostics
	}
	return out, nil
}
