package meter

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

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
