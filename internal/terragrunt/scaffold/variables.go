package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// variable is an input of a module.
type variable struct {
	name, description string
	// kind is the type's outermost word, such as list.
	typeText, kind string
	// fallback is the default, or cty.NilVal if the variable is required.
	fallback cty.Value
	// value is the caller's expression, or "".
	value string
}

func (v *variable) required() bool { return v.fallback.Type() == cty.NilType }

// readVariables returns the module's variables in the order of its files, with the caller's values.
func readVariables(ctx context.Context, t *tree, entries []fs.DirEntry, values map[string]string) ([]*variable, error) {
	// The unit will copy all of the module, so all of it must be within the limits.
	if err := t.walk(t.dir, func(string, bool) error { return nil }); err != nil {
		return nil, err
	}
	// A parsed file takes many times the memory of its text, so only one is held at a time.
	var reader module.VariableReader
	for _, name := range moduleFiles(entries) {
		file, err := t.parse(path.Join(t.dir, name))
		if err != nil {
			return nil, err
		}
		reader.Read(file)
	}
	declared, diags := reader.Variables()
	constant := terragrunt.Constants(ctx)
	var variables []*variable
	var names []string
	for _, declaration := range declared {
		v, more := evaluateVariable(declaration, constant)
		diags = append(diags, more...)
		v.value = values[v.name]
		variables = append(variables, v)
		names = append(names, v.name)
	}
	if diags.HasErrors() {
		return nil, fmt.Errorf("read the module's variables: %w", diags)
	}
	return variables, refuseUnknown(values, names)
}

// evaluateVariable reports a default that is no constant, even if an override replaces it, as OpenTofu does.
func evaluateVariable(declared module.Variable, constant func(hcl.Expression) (cty.Value, hcl.Diagnostics)) (*variable, hcl.Diagnostics) {
	kind, _, _ := strings.Cut(declared.Type, "(")
	v := &variable{name: declared.Name, typeText: declared.Type, kind: strings.TrimSpace(kind)}
	if declared.Description != nil {
		text, diags := constant(declared.Description)
		if !diags.HasErrors() && text.Type() == cty.String && !text.IsNull() {
			v.description = text.AsString()
		}
	}
	var diags hcl.Diagnostics
	for _, expr := range declared.Defaults {
		value, more := constant(expr)
		v.fallback = value
		diags = append(diags, more...)
	}
	return v, diags
}

// placeholder is the empty value of the variable's type.
func (v *variable) placeholder() string {
	empty := map[string]string{"number": "0", "bool": "false", "list": "[]", "set": "[]", "tuple": "[]", "map": "{}", "object": "{}"}
	return cmp.Or(empty[v.kind], `""`)
}

func (t *tree) parse(name string) (*hcl.File, error) {
	file, err := t.read(name)
	if err != nil {
		return nil, err
	}
	f, diags := terragrunt.Parse(name, file.Content)
	if diags != nil {
		return nil, fmt.Errorf("the source does not parse: %w", diags)
	}
	return f, nil
}

// moduleFiles returns the names of the entries that OpenTofu would load, in its order.
func moduleFiles(entries []fs.DirEntry) []string {
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return module.LoadOrder(names)
}
