package module

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Variable is an input of a module. The expression of an argument that it lacks is nil.
type Variable struct {
	Name string
	// Range is the header of the first declaration.
	Range hcl.Range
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
	var reader VariableReader
	for _, file := range files {
		reader.Read(file)
	}
	return reader.Variables()
}

// VariableReader is Files.Variables for a caller that holds only one parsed file at a time.
type VariableReader struct {
	variables declarations[Variable]
	diags     hcl.Diagnostics
}

// Read takes in the next file, in the order of LoadOrder.
func (r *VariableReader) Read(file *hcl.File) {
	blocks, diags := topBlocks(file, "variable")
	r.diags = append(r.diags, diags...)
	for _, block := range blocks {
		variable := r.variables.named(block.Labels[0])
		r.diags = append(r.diags, variable.read(block, file.Bytes)...)
	}
}

// Variables returns those of the files so far, and the errors in their blocks.
func (r *VariableReader) Variables() ([]Variable, hcl.Diagnostics) {
	return r.variables.list, r.diags
}

func (v *Variable) read(block *hcl.Block, src []byte) hcl.Diagnostics {
	args, diags := arguments(block, "description", "type", "default", "sensitive", "ephemeral")
	if v.Name == "" {
		v.Range = block.DefRange
	}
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
