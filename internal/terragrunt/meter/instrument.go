package meter

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// InstrumentBody instruments every attribute in body, in place.
func InstrumentBody(body *hclsyntax.Body) {
	for _, attr := range body.Attributes {
		attr.Expr = Instrument(attr.Expr)
	}
	for _, block := range body.Blocks {
		InstrumentBody(block.Body)
	}
}

// Instrument returns expr with checkpoints. It reuses the nodes of expr, so it
// is for a tree that has just been parsed. Without a Meter the result evaluates as expr did.
func Instrument(expr hclsyntax.Expression) hclsyntax.Expression {
	return new(instrumenter).visit(expr)
}

// instrumenter adds up what one evaluation of the nodes that it has visited allocates.
type instrumenter struct{ bytes int }

func (in *instrumenter) visit(expr hclsyntax.Expression) hclsyntax.Expression {
	in.bytes += elementBytes
	switch e := expr.(type) {
	case *hclsyntax.FunctionCallExpr:
		for i, arg := range e.Args {
			if takesExpressions(e.Name) {
				e.Args[i] = in.guard(arg, walked)
			} else {
				e.Args[i] = in.visit(arg)
			}
		}
		return &call{ParenthesesExpr: parenthesize(e), call: e}
	case *hclsyntax.ForExpr:
		e.CollExpr = in.visit(e.CollExpr)
		if e.KeyExpr != nil {
			e.KeyExpr = in.guard(e.KeyExpr, walked)
		}
		if e.CondExpr != nil {
			e.CondExpr = &checkpoint{ParenthesesExpr: parenthesize(in.visit(e.CondExpr)), role: repeated}
		}
		e.ValExpr = repeat(e.ValExpr)
	case *hclsyntax.SplatExpr:
		e.Source = in.guard(e.Source, walked)
		e.Each = repeat(e.Each)
	case *hclsyntax.TemplateExpr:
		for i, part := range e.Parts {
			e.Parts[i] = in.guard(part, copied)
		}
	case *hclsyntax.TemplateJoinExpr:
		e.Tuple = in.guard(e.Tuple, copied)
	case *hclsyntax.TemplateWrapExpr:
		e.Wrapped = in.visit(e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		e.Condition = in.visit(e.Condition)
		e.TrueResult = in.guard(e.TrueResult, converted)
		e.FalseResult = in.guard(e.FalseResult, converted)
	case *hclsyntax.BinaryOpExpr:
		operands := numeric
		if e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual {
			operands = walked
		}
		e.LHS = in.guard(e.LHS, operands)
		e.RHS = in.guard(e.RHS, operands)
	case *hclsyntax.UnaryOpExpr:
		e.Val = in.guard(e.Val, numeric)
	case *hclsyntax.IndexExpr:
		e.Collection = in.visit(e.Collection)
		e.Key = in.guard(e.Key, walked)
	case *hclsyntax.ScopeTraversalExpr:
		return refuseHugeIndex(e, e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		e.Source = in.visit(e.Source)
		return refuseHugeIndex(e, e.Traversal)
	case *hclsyntax.ParenthesesExpr:
		e.Expression = in.visit(e.Expression)
	case *hclsyntax.TupleConsExpr:
		for i, element := range e.Exprs {
			e.Exprs[i] = in.visit(element)
		}
	case *hclsyntax.ObjectConsExpr:
		in.bytes += 8 * elementBytes // An object is two maps: its values and its type.
		for i, item := range e.Items {
			e.Items[i] = hclsyntax.ObjectConsItem{KeyExpr: in.visit(item.KeyExpr), ValueExpr: in.visit(item.ValueExpr)}
		}
	case *hclsyntax.ObjectConsKeyExpr:
		// HCL tells a name from an expression by the type of the node.
		if _, diags := hcl.AbsTraversalForExpr(e.Wrapped); diags.HasErrors() {
			e.Wrapped = in.guard(e.Wrapped, walked)
		}
	}
	return expr
}

// guard puts a checkpoint around expr. The literal text of a template needs none: its size is known now.
func (in *instrumenter) guard(expr hclsyntax.Expression, r role) hclsyntax.Expression {
	literal, isLiteral := expr.(*hclsyntax.LiteralValueExpr)
	if isLiteral && literal.Val.Type() == cty.String && r == copied {
		in.bytes += len(literal.Val.AsString())
		return expr
	}
	return &checkpoint{ParenthesesExpr: parenthesize(in.visit(expr)), role: r}
}

// repeat puts a checkpoint around the body of a loop, which charges for each round.
func repeat(expr hclsyntax.Expression) hclsyntax.Expression {
	var body instrumenter
	expr = body.visit(expr)
	return &checkpoint{ParenthesesExpr: parenthesize(expr), role: repeated, bytes: body.bytes}
}

// refuseHugeIndex turns x[1e999999999], which HCL would print in full, into a checkpoint that fails.
func refuseHugeIndex(expr hclsyntax.Expression, traversal hcl.Traversal) hclsyntax.Expression {
	for _, step := range traversal {
		index, isIndex := step.(hcl.TraverseIndex)
		if !isIndex {
			continue
		}
		var key size
		if err := key.add(index.Key, 0); err != nil {
			return new(instrumenter).guard(&hclsyntax.LiteralValueExpr{Val: index.Key, SrcRange: expr.Range()}, walked)
		}
	}
	return expr
}
