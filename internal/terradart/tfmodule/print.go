package tfmodule

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

var operatorSymbols = map[*hclsyntax.Operation]string{
	hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
	hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
	hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=", hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
	hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
	hclsyntax.OpNegate: "-",
}

// print writes an expression anew, on one line, with count, each and unrolled blocks replaced.
// Copying its source would not do: heredocs and template directives mean something else within "${…}".
func (s *resolution) print(expr hclsyntax.Expression) string {
	if s.err != nil {
		return ""
	}
	text := s.printNode(expr)
	s.spend(len(text))
	return text
}

func (s *resolution) printNode(expr hclsyntax.Expression) string {
	if traversal, ok := s.traversal(expr); ok {
		return s.printValue(s.reference(traversal))
	}
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return s.printValue(s.constant(e.Val))
	case *hclsyntax.TemplateExpr:
		return s.printValue(s.template(e.Parts))
	case *hclsyntax.TemplateWrapExpr:
		return "(" + s.print(e.Wrapped) + ")"
	case *hclsyntax.ParenthesesExpr:
		return "(" + s.print(e.Expression) + ")"
	case *hclsyntax.UnaryOpExpr:
		return operatorSymbols[e.Op] + s.print(e.Val)
	case *hclsyntax.BinaryOpExpr:
		return s.print(e.LHS) + " " + operatorSymbols[e.Op] + " " + s.print(e.RHS)
	case *hclsyntax.ConditionalExpr:
		return s.print(e.Condition) + " ? " + s.print(e.TrueResult) + " : " + s.print(e.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		if e.ExpandFinal {
			return e.Name + "(" + s.printAll(e.Args) + " ...)"
		}
		return e.Name + "(" + s.printAll(e.Args) + ")"
	case *hclsyntax.TupleConsExpr:
		return "[" + s.printAll(e.Exprs) + "]"
	case *hclsyntax.ObjectConsExpr:
		return s.printObject(e)
	case *hclsyntax.RelativeTraversalExpr:
		return s.printReceiver(e.Source) + s.steps(e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.printReceiver(e.Collection) + "[" + s.print(e.Key) + "]"
	case *hclsyntax.SplatExpr:
		return s.printReceiver(e.Source) + "[*]" + s.print(e.Each)
	case *hclsyntax.AnonSymbolExpr:
		return ""
	case *hclsyntax.ForExpr:
		return s.printFor(e)
	case *hclsyntax.TemplateJoinExpr:
		if loop, ok := e.Tuple.(*hclsyntax.ForExpr); ok {
			head, done := s.enterFor(loop)
			defer done()
			return `"%{` + head + "}${" + s.print(loop.ValExpr) + `}%{endfor}"`
		}
	}
	s.fail(fmt.Errorf("it has an expression that cannot be rewritten (%T)", expr))
	return ""
}

func (s *resolution) printValue(value Value) string {
	s.reads = append(s.reads, value.Addresses()...)
	if value.Kind == Number && value.Text[0] == '-' {
		return "(" + value.Text + ")"
	}
	return value.HCL()
}

func (s *resolution) printAll(exprs []hclsyntax.Expression) string {
	texts := make([]string, len(exprs))
	for i, expr := range exprs {
		texts[i] = s.print(expr)
	}
	return strings.Join(texts, ", ")
}

// printReceiver closes an attribute-only splat, a.*.b, which unlike a[*].b leaves what follows outside it.
func (s *resolution) printReceiver(expr hclsyntax.Expression) string {
	text := s.print(expr)
	if _, ok := expr.(*hclsyntax.SplatExpr); !ok {
		return text
	}
	if withinSplat(expr) {
		s.fail(errors.New("it has a .* splat within a [*] splat"))
	}
	return "(" + text + ")"
}

func withinSplat(expr hclsyntax.Expression) bool {
	switch e := expr.(type) {
	case *hclsyntax.SplatExpr:
		return withinSplat(e.Source)
	case *hclsyntax.RelativeTraversalExpr:
		return withinSplat(e.Source)
	case *hclsyntax.IndexExpr:
		return withinSplat(e.Collection)
	}
	_, ok := expr.(*hclsyntax.AnonSymbolExpr)
	return ok
}

func (s *resolution) printObject(object *hclsyntax.ObjectConsExpr) string {
	pairs := make([]string, len(object.Items))
	for i, pair := range object.Items {
		key := bareKey(pair.KeyExpr)
		if key == "" {
			key = s.print(keyExpression(pair.KeyExpr))
		}
		pairs[i] = key + " = " + s.print(pair.ValueExpr)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func (s *resolution) printFor(loop *hclsyntax.ForExpr) string {
	text, done := s.enterFor(loop)
	defer done()
	text += " : "
	if loop.KeyExpr != nil {
		text += s.print(loop.KeyExpr) + " => "
	}
	text += s.print(loop.ValExpr)
	if loop.Group {
		text += " ..."
	}
	if loop.CondExpr != nil {
		text += " if " + s.print(loop.CondExpr)
	}
	if loop.KeyExpr != nil {
		return "{" + text + "}"
	}
	return "[" + text + "]"
}

// enterFor writes "for k, v in collection" and hides those names until done is called.
func (s *resolution) enterFor(loop *hclsyntax.ForExpr) (head string, done func()) {
	head = "for " + strings.TrimPrefix(loop.KeyVar+", "+loop.ValVar, ", ") + " in " + s.print(loop.CollExpr)
	s.shadowed[loop.KeyVar]++
	s.shadowed[loop.ValVar]++
	return head, func() {
		s.shadowed[loop.KeyVar]--
		s.shadowed[loop.ValVar]--
	}
}
