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

// role says what is about to be done with a checkpoint's value.
type role int

const (
	walked    role = iota // compared, or looked up
	numeric               // converted to a number
	converted             // converted to the type of the other arm of a condition
	copied                // appended to a template's text
	repeated              // evaluated for each element of a collection
)

// diagnosticBytes is about what an error holds on to, its EvalContext included.
const diagnosticBytes = 2 << 10

// checkpoint embeds parentheses because only HCL's own nodes can be walked.
type checkpoint struct {
	hclsyntax.ParenthesesExpr
	role role
	// bytes is what the constructors in a repeated expression allocate.
	bytes int
}

func parenthesize(expr hclsyntax.Expression) hclsyntax.ParenthesesExpr {
	return hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()}
}

// UnwrapExpression lets HCL's static analysis see through the checkpoint.
func (c *checkpoint) UnwrapExpression() hcl.Expression {
	return c.Expression
}

func (c *checkpoint) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	m := of(ctx)
	if m == nil {
		return c.Expression.Value(ctx)
	}
	if m.err != nil {
		return cty.DynamicVal, nil //nolint:nilerr // the meter keeps the error, where try() cannot catch it
	}
	v, diags := c.Expression.Value(ctx)
	if !c.check(m, v, len(diags)) {
		return cty.DynamicVal, nil
	}
	return v, diags
}

func (c *checkpoint) check(m *Meter, v cty.Value, diagnostics int) bool {
	if c.role == repeated {
		return m.spend(c.bytes+diagnostics*diagnosticBytes, c)
	}
	s, ok := m.measure(v, c)
	switch c.role {
	case numeric:
		return m.admit(checkNumeric(v), c)
	case converted:
		return m.admit(s.checkConvertible(), c)
	case copied:
		// A buffer that grows, and the string made of it.
		return m.spend(3*s.text, c)
	default:
		return ok
	}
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
		e.Source, e.Each = in.guard(e.Source, walked), repeat(e.Each)
	case *hclsyntax.TemplateExpr:
		for i, part := range e.Parts {
			e.Parts[i] = in.guard(part, copied)
		}
	case *hclsyntax.TemplateJoinExpr:
		e.Tuple = in.guard(e.Tuple, copied)
	case *hclsyntax.TemplateWrapExpr:
		e.Wrapped = in.visit(e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		e.Condition, e.TrueResult, e.FalseResult = in.visit(e.Condition), in.guard(e.TrueResult, converted), in.guard(e.FalseResult, converted)
	case *hclsyntax.BinaryOpExpr:
		operands := numeric
		if e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual {
			operands = walked
		}
		e.LHS, e.RHS = in.guard(e.LHS, operands), in.guard(e.RHS, operands)
	case *hclsyntax.UnaryOpExpr:
		e.Val = in.guard(e.Val, numeric)
	case *hclsyntax.IndexExpr:
		e.Collection, e.Key = in.visit(e.Collection), in.guard(e.Key, walked)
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
		in.bytes += 8 * elementBytes // two maps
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

func (in *instrumenter) guard(expr hclsyntax.Expression, r role) hclsyntax.Expression {
	if literal, ok := expr.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String && r == copied {
		in.bytes += len(literal.Val.AsString())
		return expr
	}
	return &checkpoint{ParenthesesExpr: parenthesize(in.visit(expr)), role: r}
}

func repeat(expr hclsyntax.Expression) hclsyntax.Expression {
	var body instrumenter
	expr = body.visit(expr)
	return &checkpoint{ParenthesesExpr: parenthesize(expr), role: repeated, bytes: body.bytes}
}

// refuseHugeIndex turns x[1e999999999], which HCL would print in full, into a checkpoint that fails.
func refuseHugeIndex(expr hclsyntax.Expression, traversal hcl.Traversal) hclsyntax.Expression {
	for _, step := range traversal {
		if index, ok := step.(hcl.TraverseIndex); ok && new(size).add(index.Key, 0) != nil {
			return new(instrumenter).guard(&hclsyntax.LiteralValueExpr{Val: index.Key, SrcRange: expr.Range()}, walked)
		}
	}
	return expr
}

// FromJSON returns the native expression that means what one from a JSON file
// does. HCL parses the templates in JSON only as it evaluates them, out of Instrument's reach.
func FromJSON(expr hcl.Expression) hclsyntax.Expression {
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: expr.Range(), OpenRange: expr.StartRange()}
		for _, element := range elements {
			tuple.Exprs = append(tuple.Exprs, FromJSON(element))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: expr.Range(), OpenRange: expr.StartRange()}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: FromJSON(pair.Key), ValueExpr: FromJSON(pair.Value)})
		}
		return object
	}
	at := expr.Range()
	v, diags := expr.Value(nil)
	if text, ok := knownText(v); ok && text != "" {
		var template hclsyntax.Expression
		afterQuote := hcl.Pos{Line: at.Start.Line, Column: at.Start.Column + 1, Byte: at.Start.Byte + 1}
		if template, diags = hclsyntax.ParseTemplate([]byte(text), at.Filename, afterQuote); !diags.HasErrors() {
			return template
		}
	}
	if diags.HasErrors() {
		return &hclsyntax.ExprSyntaxError{Placeholder: cty.DynamicVal, ParseDiags: diags, SrcRange: at}
	}
	return &hclsyntax.LiteralValueExpr{Val: v, SrcRange: at}
}
