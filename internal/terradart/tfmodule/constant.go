package tfmodule

import (
	"fmt"
	"math/big"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// fold evaluates a short expression of constants, count and each. It calls no function.
func (s *resolution) fold(expr hclsyntax.Expression) (cty.Value, bool) {
	nodes := 32
	if !s.foldable(&nodes, expr) {
		return cty.NilVal, false
	}
	value, problems := expr.Value(&hcl.EvalContext{Variables: s.bound})
	_, isConditional := expr.(*hclsyntax.ConditionalExpr)
	switch {
	case problems.HasErrors() || !value.IsWhollyKnown():
		return cty.NilVal, false
	case value.Type() == cty.Number && !value.IsNull():
		number := value.AsBigFloat()
		exponent := number.MantExp(nil)
		return value, !number.IsInf() && max(exponent, -exponent) < 4*maxDigits
	}
	// A conditional converts tuples to lists, which no literal can say.
	return value, !isConditional || value.Type().IsPrimitiveType() || value.IsNull()
}

// foldable reports whether all the expressions are cheap to evaluate. It counts nodesLeft down, and gives up at 0.
func (s *resolution) foldable(nodesLeft *int, exprs ...hclsyntax.Expression) bool {
	for _, expr := range exprs {
		*nodesLeft--
		if *nodesLeft < 0 || !s.foldableNode(nodesLeft, expr) {
			return false
		}
	}
	return true
}

func (s *resolution) foldableNode(nodesLeft *int, expr hclsyntax.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return !convertsSlowly(expr.Val)
	case *hclsyntax.ScopeTraversalExpr:
		root := expr.Traversal.RootName()
		if _, bound := s.bound[root]; !bound || s.shadowed[root] > 0 {
			return false
		}
		value, problems := expr.Value(&hcl.EvalContext{Variables: s.bound})
		return !problems.HasErrors() && !convertsSlowly(value)
	case *hclsyntax.ParenthesesExpr:
		return s.foldable(nodesLeft, expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.foldable(nodesLeft, expr.Wrapped)
	case *hclsyntax.TemplateExpr:
		return expr.IsStringLiteral() && s.foldable(nodesLeft, expr.Parts...)
	case *hclsyntax.UnaryOpExpr:
		return s.foldable(nodesLeft, expr.Val)
	case *hclsyntax.BinaryOpExpr:
		return s.foldable(nodesLeft, expr.LHS, expr.RHS)
	case *hclsyntax.ConditionalExpr:
		return s.foldable(nodesLeft, expr.Condition, expr.TrueResult, expr.FalseResult)
	}
	return false
}

func (s *resolution) constant(value cty.Value) (v Value) {
	switch typ := value.Type(); {
	case value.IsNull() || s.err != nil:
		v = Value{Kind: Null}
	case typ == cty.String:
		v = Value{Kind: String, Text: value.AsString()}
	case typ == cty.Number:
		v = Value{Kind: Number, Text: s.decimal(value.AsBigFloat())}
	case typ == cty.Bool:
		v = Value{Kind: Bool, Text: fmt.Sprint(value.True())}
	default:
		v.Kind = List
		if typ.IsObjectType() || typ.IsMapType() {
			v.Kind = Object
		}
		for key, element := range value.Elements() {
			v.Items = append(v.Items, s.constant(element))
			if v.Kind == Object {
				v.Keys = append(v.Keys, key.AsString())
				s.spend(len(key.AsString()))
			}
		}
	}
	s.spend(len(v.Text))
	return v
}

func (s *resolution) decimal(number *big.Float) string {
	if whole, accuracy := number.Int64(); accuracy == big.Exact && !number.Signbit() {
		return strconv.FormatInt(whole, 10)
	}
	// Finding the shortest digits costs far more than they take up.
	text := number.Text('f', -1)
	s.spend(64 * (len(text) + 8))
	return text
}
