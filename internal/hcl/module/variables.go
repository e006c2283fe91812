package module

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Variable is an input of a module. The expression of an argument that it lacks is nil.
type Variable struct {
	Name string
	// Type is the type as it is written, without quotes, or "".
	Type        string
	Description hcl.Expression
	// Defaults holds each default that is given, and the last one counts. A required variable has none.
	Defaults  []hcl.Expression
	Sensitive hcl.Expression
	Ephemeral hcl.Expression
}

// Variables returns the variables in the order of their first declarations.
// With errors in their blocks, it returns those that it could read.
func (files Files) Variables() ([]Variable, hcl.Diagnostics) {
	var variables declarations[Variable]
	var diags hcl.Diagnostics
	for _, file := range files {
		blocks, more := topBlocks(file, "variable")
		diags = append(diags, more...)
		for _, block := range blocks {
			diags = append(diags, variables.named(block.Labels[0]).read(block, file.Bytes)...)
		}
	}
	return variables.list, diags
}

func (v *Variable) read(block *hcl.Block, src []byte) hcl.Diagnostics {
	args, diags := arguments(block, "description", "type", "default", "sensitive", "ephemeral")
	v.Name = block.Labels[0]
	if expr := args["type"]; expr != nil {
		v.Type = strings.Trim(string(expr.Range().SliceBytes(src)), `"`)
	}
	if expr := args["default"]; expr != nil {
		v.Defaults = append(v.Defaults, expr)
	}
	override(&v.Description, args["description"])
	override(&v.Sensitive, args["sensitive"])
	override(&v.Ephemeral, args["ephemeral"])
	return diags
}
