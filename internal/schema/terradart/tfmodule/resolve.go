package tfmodule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Resolver turns blocks into values. The zero Resolver is ready for use.
type Resolver struct {
	// Unrolled gives the instances that stand for the block at an address, or nil.
	Unrolled func(address string) []Instance

	work int
}

// resolution is the state of resolving one block.
type resolution struct {
	*Resolver
	// bound holds count or each.
	bound map[string]cty.Value
	// shadowed counts the for expressions that are open and declare a name.
	shadowed map[string]int
	reads    []string
	err      error
}

// Body resolves the body of one instance of b. An error says why that cannot be done.
func (r *Resolver) Body(b *Block, instance Instance) (Value, error) {
	s := &resolution{Resolver: r, bound: instance.bound, shadowed: map[string]int{}}
	body := s.body(b.body)
	// In these two a null differs from leaving the argument out.
	if b.Kind != Variable && b.Kind != Call {
		body, _ = body.Body()
	}
	return body, s.err
}

// Attribute resolves one attribute by itself, and reports whether b has it.
func (b *Block) Attribute(name string) (Value, bool) {
	i := slices.IndexFunc(b.body, func(it item) bool { return it.name == name && it.expr != nil })
	if i < 0 {
		return Value{}, false
	}
	s := &resolution{Resolver: &Resolver{}, shadowed: map[string]int{}}
	if value := s.value(b.body[i].expr); s.err == nil {
		return value, true
	}
	return Value{Kind: Expression}, true
}

func (s *resolution) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// spend accounts for text that was made, and reports whether to go on.
func (s *resolution) spend(bytes int) bool {
	const perNode = 16
	if s.work += bytes + perNode; s.work > maxWork {
		s.err = ErrTooLarge
	}
	return s.err == nil
}

func (s *resolution) body(items []item) Value {
	body, index := Value{Kind: Object, Block: true}, map[string]int{}
	for _, it := range items {
		i, repeated := index[it.name]
		if !repeated {
			i, index[it.name] = len(body.Keys), len(body.Keys)
			body.Keys, body.Items = append(body.Keys, it.name), append(body.Items, Value{Kind: List, Block: true})
		}
		switch {
		case !s.spend(len(it.name)):
		case it.labelled:
			s.fail(fmt.Errorf("it has a %s block", it.name))
		case repeated && (it.expr != nil || !body.Items[i].Block):
			s.fail(fmt.Errorf("it sets %s twice", it.name))
		case it.expr != nil:
			body.Items[i] = s.value(it.expr)
		default:
			body.Items[i].Items = append(body.Items[i].Items, s.body(it.body))
		}
	}
	return body
}

func (s *resolution) value(expr hclsyntax.Expression) Value {
	if !s.spend(0) {
		return Value{}
	}
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return s.value(expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.value(expr.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.template(expr.Parts)
	case *hclsyntax.TupleConsExpr:
		list := Value{Kind: List}
		for _, element := range expr.Exprs {
			list.Items = append(list.Items, s.value(element))
		}
		return list
	case *hclsyntax.ObjectConsExpr:
		if keys, ok := s.constantKeys(expr); ok {
			object := Value{Kind: Object, Keys: keys}
			for _, pair := range expr.Items {
				object.Items = append(object.Items, s.value(pair.ValueExpr))
			}
			return object
		}
	}
	if constant, ok := s.fold(expr); ok {
		return s.constant(constant)
	}
	if traversal, ok := s.traversal(expr); ok {
		return s.reference(traversal)
	}
	outer := s.reads
	s.reads = nil
	value := Value{Kind: Expression, Text: s.print(expr)}
	value.Reads, s.reads = s.reads, outer
	return value
}

func (s *resolution) constantKeys(object *hclsyntax.ObjectConsExpr) (keys []string, ok bool) {
	seen := map[string]bool{}
	for _, pair := range object.Items {
		key := Value{Kind: String, Text: bareKey(pair.KeyExpr)}
		if key.Text == "" {
			key = s.value(keyExpression(pair.KeyExpr))
		}
		if key.Kind != String && key.Kind != Number || seen[key.Text] {
			return nil, false
		}
		keys, seen[key.Text] = append(keys, key.Text), true
	}
	return keys, true
}

// bareKey returns an object's key if it is written as a name.
func bareKey(expr hclsyntax.Expression) string {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok && !key.ForceNonLiteral {
		return hcl.ExprAsKeyword(key.Wrapped)
	}
	return ""
}

func keyExpression(expr hclsyntax.Expression) hclsyntax.Expression {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		return key.Wrapped
	}
	return expr
}

// template joins the parts that are known.
func (s *resolution) template(exprs []hclsyntax.Expression) Value {
	var parts []Value
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			parts = append(parts, Value{Kind: String, Text: text.String()})
			text.Reset()
		}
	}
	for _, expr := range exprs {
		if part := s.value(expr); part.Kind == String || part.Kind == Number || part.Kind == Bool {
			text.WriteString(part.Text)
		} else {
			flush()
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return Value{Kind: String, Text: text.String()}
	}
	if flush(); len(parts) == 1 {
		// A lone interpolation would keep its type, where this template makes a string of it.
		parts = append(parts, Value{Kind: Expression, Text: `""`})
	}
	for i, part := range parts {
		if part.Kind == String {
			text.WriteString(escape(part.Text, i == len(parts)-1))
		} else {
			text.WriteString(part.Template(false))
		}
	}
	s.spend(text.Len())
	return Value{Kind: Expression, Text: `"` + text.String() + `"`, Items: parts}
}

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

func (s *resolution) foldable(nodes *int, exprs ...hclsyntax.Expression) bool {
	return !slices.ContainsFunc(exprs, func(expr hclsyntax.Expression) bool {
		if *nodes--; *nodes < 0 {
			return true
		}
		switch expr := expr.(type) {
		case *hclsyntax.LiteralValueExpr:
			return false
		case *hclsyntax.ScopeTraversalExpr:
			_, bound := s.bound[expr.Traversal.RootName()]
			return !bound || s.shadowed[expr.Traversal.RootName()] > 0
		case *hclsyntax.ParenthesesExpr:
			return !s.foldable(nodes, expr.Expression)
		case *hclsyntax.TemplateWrapExpr:
			return !s.foldable(nodes, expr.Wrapped)
		case *hclsyntax.TemplateExpr:
			return !s.foldable(nodes, expr.Parts...)
		case *hclsyntax.UnaryOpExpr:
			return !s.foldable(nodes, expr.Val)
		case *hclsyntax.BinaryOpExpr:
			return !s.foldable(nodes, expr.LHS, expr.RHS)
		case *hclsyntax.ConditionalExpr:
			return !s.foldable(nodes, expr.Condition, expr.TrueResult, expr.FalseResult)
		}
		return true
	})
}

func (s *resolution) constant(value cty.Value) (v Value) {
	switch typ := value.Type(); {
	case value.IsNull() || s.err != nil:
	case typ == cty.String:
		v = Value{Kind: String, Text: value.AsString()}
	case typ == cty.Number:
		v = Value{Kind: Number, Text: value.AsBigFloat().Text('f', -1)}
	case typ == cty.Bool:
		v = Value{Kind: Bool, Text: fmt.Sprint(value.True())}
	default:
		v.Kind = List
		if typ.IsObjectType() || typ.IsMapType() {
			v.Kind = Object
		}
		for key, element := range value.Elements() {
			if v.Items = append(v.Items, s.constant(element)); v.Kind == Object {
				v.Keys = append(v.Keys, key.AsString())
				s.spend(len(key.AsString()))
			}
		}
	}
	s.spend(len(v.Text))
	return v
}

// traversal flattens a reference whose indexes are all known, such as t.n[count.index].id.
func (s *resolution) traversal(expr hclsyntax.Expression) (hcl.Traversal, bool) {
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return expr.Traversal, true
	case *hclsyntax.RelativeTraversalExpr:
		source, ok := s.traversal(expr.Source)
		return slices.Concat(source, expr.Traversal), ok && s.spend(len(source))
	case *hclsyntax.IndexExpr:
		if key, ok := s.fold(expr.Key); ok {
			source, ok := s.traversal(expr.Collection)
			return append(slices.Clip(source), hcl.TraverseIndex{Key: key}), ok && s.spend(len(source))
		}
	}
	return nil, false
}

func (s *resolution) reference(traversal hcl.Traversal) Value {
	root := traversal.RootName()
	if s.shadowed[root] > 0 {
		return Value{Kind: Expression, Text: root + s.steps(traversal[1:])}
	}
	if _, bound := s.bound[root]; bound {
		value, problems := traversal.TraverseAbs(&hcl.EvalContext{Variables: s.bound})
		if problems.HasErrors() {
			// Left to Terraform, since it may stand within try or can.
			return Value{Kind: Expression, Text: s.constant(s.bound[root]).HCL() + s.steps(traversal[1:])}
		}
		return s.constant(value)
	}
	address, rest := splitAddress(traversal)
	if address == "" {
		return Value{Kind: Expression, Text: root + s.steps(traversal[1:])}
	}
	if s.Unrolled != nil {
		if instances := s.Unrolled(address); instances != nil {
			return s.unrolledReference(instances, rest)
		}
	}
	return s.referenceTo(address, rest)
}

func (s *resolution) referenceTo(address string, rest hcl.Traversal) Value {
	value := Value{Kind: Expression, Text: address + s.steps(rest), Reads: []string{address}}
	if name, ok := strings.CutPrefix(value.Text, Variable+"."); ok {
		value.Text = "var." + name
	}
	if len(rest) == 0 {
		value.Target = address
	} else if attribute, ok := rest[0].(hcl.TraverseAttr); ok && len(rest) == 1 {
		value.Target, value.Attribute = address, attribute.Name
	}
	s.spend(len(value.Text))
	return value
}

func (s *resolution) steps(steps hcl.Traversal) string {
	var text strings.Builder
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			text.WriteString("." + step.Name)
		case hcl.TraverseIndex:
			text.WriteString("[" + s.constant(step.Key).HCL() + "]")
		}
	}
	return text.String()
}
