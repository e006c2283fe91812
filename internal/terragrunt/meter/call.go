package meter

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// call is a function call. Nothing interrupts a function, so its arguments are
// evaluated first, and it is not called if they would make it run away.
type call struct {
	hclsyntax.ParenthesesExpr
	call *hclsyntax.FunctionCallExpr
}

// UnwrapExpression lets hcl.ExprCall recognize the call.
func (c *call) UnwrapExpression() hcl.Expression {
	return c.call
}

// evaluated is an argument whose value is already there.
type evaluated struct {
	hclsyntax.Expression
	value cty.Value
	diags hcl.Diagnostics
}

func (e *evaluated) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return e.value, e.diags
}

func (c *call) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	m := meterOf(ctx)
	if m == nil {
		return c.call.Value(ctx)
	}
	if m.OnCall != nil {
		m.OnCall(c.call.Name)
	}
	if !m.spend(0, c) {
		return cty.DynamicVal, nil
	}
	// Units share the syntax tree, so the values of the arguments go into a copy.
	ready := *c.call
	if !takesExpressions(ready.Name) {
		mayRun := c.prepare(m, ctx, &ready)
		if !mayRun {
			return cty.DynamicVal, nil
		}
	}
	if waits(ready.Name) {
		defer m.Pause()()
		v, diags := ready.Value(ctx)
		text, _ := knownText(v)
		m.bytes += len(text)
		return v, diags
	}
	v, diags := ready.Value(ctx)
	var made size
	if !selects(ready.Name) {
		made, _ = m.measure(v, c)
	}
	if !m.spend(made.bytes(), c) {
		return cty.DynamicVal, nil
	}
	return v, diags
}

// prepare gives ready the values of its arguments, and reports whether it may run.
func (c *call) prepare(m *Meter, ctx *hcl.EvalContext, ready *hclsyntax.FunctionCallExpr) bool {
	ready.Args = make([]hclsyntax.Expression, len(c.call.Args))
	args := make([]cty.Value, len(c.call.Args))
	var total size
	for i, arg := range c.call.Args {
		v, diags := arg.Value(ctx)
		if m.err != nil || !m.admit(total.add(v, 0), arg) {
			return false
		}
		ready.Args[i] = &evaluated{Expression: arg, value: v, diags: diags}
		args[i] = v
	}
	if last := len(args) - 1; ready.ExpandFinal && length(args[last]) > 0 {
		args = append(args[:last], args[last].AsValueSlice()...)
	}
	if !keepsTypes(ready.Name) && !m.admit(total.checkConvertible(), c) {
		return false
	}
	if forecast := forecasts[ready.Name]; forecast != nil && !m.admit(forecast(args), c) {
		return false
	}
	return m.spend(0, c)
}

// takesExpressions reports whether a function evaluates its arguments itself.
func takesExpressions(function string) bool {
	return function == "try" || function == "can"
}

// waits reports whether a function's time goes to a program or to the network.
func waits(function string) bool {
	return function == "run_cmd" || function == "sops_decrypt_file" || strings.HasPrefix(function, "get_aws_")
}

// selects reports whether a function's result is a value that was measured already.
func selects(function string) bool {
	switch function {
	case "try", "can", "lookup", "element", "read_terragrunt_config":
		return true
	}
	return false
}

// keepsTypes reports whether a function takes collections without converting them.
func keepsTypes(function string) bool {
	switch function {
	case "length", "flatten", "element", "slice", "reverse", "contains", "keys", "values", "lookup", "merge",
		"jsonencode", "yamlencode", "templatefile", "sensitive", "nonsensitive":
		return true
	}
	return false
}

// length is 0 for what is not a known collection.
func length(v cty.Value) int {
	if !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		return 0
	}
	return v.LengthInt()
}
