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

// checkpoint evaluates an expression, and ends the evaluation if the value passes a limit.
// It embeds parentheses because only HCL's own nodes can be walked.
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
	m := meterOf(ctx)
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

// check reports whether the evaluation may go on with v.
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
		// The text goes into a buffer that doubles, and then into a string.
		return m.spend(3*s.text, c)
	default:
		return ok
	}
}
