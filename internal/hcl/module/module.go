// Package module reads what an OpenTofu module declares, without starting OpenTofu: which files make it
// up, and its variables, outputs, providers, module calls and backend.
//
// It opens no file and evaluates only literal text. Callers read and parse within their own bounds, and
// evaluate what else they need. Each method looks only at its own kind of block, and leaves mistakes in
// the others for OpenTofu to report.
package module

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Files are the parsed files of a module, in the order of LoadOrder. Where a name is declared
// again, as in an override file, each argument that is given there replaces the earlier one.
type Files []*hcl.File

// labelNames holds the labels of each type of block that the top level of a module may have.
var labelNames = map[string][]string{
	"resource":  {"type", "name"},
	"data":      {"type", "name"},
	"ephemeral": {"type", "name"},
	"variable":  {"name"},
	"output":    {"name"},
	"module":    {"name"},
	"provider":  {"name"},
	"check":     {"name"},
	"terraform": nil,
	"locals":    nil,
	"moved":     nil,
	"import":    nil,
	"removed":   nil,
}

// BlockTypes returns the sorted types of the blocks that the top level may have.
func BlockTypes() []string {
	return slices.Sorted(maps.Keys(labelNames))
}

// NamedBlocks returns the blocks of a file whose type and labels may occur only once in a module, override files aside.
func NamedBlocks(file *hcl.File) hcl.Blocks {
	var named hcl.Blocks
	for _, blockType := range []string{"resource", "data", "ephemeral", "variable", "output", "module", "check"} {
		blocks, _ := topBlocks(file, blockType)
		named = append(named, blocks...)
	}
	return named
}

// LabelCount returns how many labels a block at the top level has, and whether the language has that type of block.
func LabelCount(blockType string) (count int, known bool) {
	names, known := labelNames[blockType]
	return len(names), known
}

// topBlocks returns the file's blocks of the given types, in their order, without those whose labels are wrong.
func topBlocks(file *hcl.File, types ...string) (hcl.Blocks, hcl.Diagnostics) {
	schema := &hcl.BodySchema{}
	for _, blockType := range types {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: blockType, LabelNames: labelNames[blockType]})
	}
	content, _, diags := file.Body.PartialContent(schema)
	return content.Blocks, diags
}

func nestedBlocks(block *hcl.Block, headers ...hcl.BlockHeaderSchema) hcl.Blocks {
	content, _, _ := block.Body.PartialContent(&hcl.BodySchema{Blocks: headers})
	return content.Blocks
}

// arguments returns the expressions of the named arguments that the block has.
func arguments(block *hcl.Block, names ...string) (map[string]hcl.Expression, hcl.Diagnostics) {
	schema := &hcl.BodySchema{}
	for _, name := range names {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	content, _, diags := block.Body.PartialContent(schema)
	exprs := map[string]hcl.Expression{}
	for name, attribute := range content.Attributes {
		exprs[name] = attribute.Expr
	}
	return exprs, diags
}

// argument returns nil if the block lacks it.
func argument(block *hcl.Block, name string) hcl.Expression {
	exprs, _ := arguments(block, name)
	return exprs[name]
}

// override replaces an argument if a later declaration gives it.
func override(earlier *hcl.Expression, later hcl.Expression) {
	if later != nil {
		*earlier = later
	}
}

// declarations holds one T for each name, in the order in which the names first appear.
type declarations[T any] struct {
	list      []T
	positions map[string]int
}

// named returns the declaration of name, which is empty if it is the first. The pointer holds until the next call.
func (d *declarations[T]) named(name string) *T {
	if d.positions == nil {
		d.positions = map[string]int{}
	}
	if _, declared := d.positions[name]; !declared {
		d.positions[name] = len(d.list)
		d.list = append(d.list, *new(T))
	}
	return &d.list[d.positions[name]]
}

// literalText returns "" unless the expression is a literal string or a bare key.
func literalText(expr hcl.Expression) string {
	if !isLiteral(expr) {
		return ""
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return ""
	}
	return value.AsString()
}

// isLiteral keeps literalText out of expressions that can loop.
func isLiteral(expr hcl.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.TemplateExpr:
		return expr.IsStringLiteral()
	case *hclsyntax.ObjectConsKeyExpr:
		return hcl.ExprAsKeyword(expr) != "" || isLiteral(expr.Wrapped)
	case hclsyntax.Expression, nil:
		return false
	}
	// The expression is from JSON, whose strings are not templates when there is no context.
	return true
}
