package tfmodule

import (
	"fmt"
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
	expr := b.expression(name)
	if expr == nil {
		return Value{}, false
	}
	return b.resolveAlone(expr), true
}

// expression returns that of the named attribute, or nil.
func (b *Block) expression(name string) hclsyntax.Expression {
	for _, it := range b.body {
		if it.name == name && it.expr != nil {
			return it.expr
		}
	}
	return nil
}

// resolveAlone has no Resolver's allowance to draw on, and so takes one in proportion to the block.
func (b *Block) resolveAlone(expr hclsyntax.Expression) Value {
	const workPerByte = 512
	s := &resolution{Resolver: &Resolver{work: max(0, maxWork-workPerByte*len(b.text))}, shadowed: map[string]int{}}
	if value := s.value(expr); s.err == nil {
		return value
	}
	return Value{Kind: Expression}
}

func (s *resolution) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// spend accounts for text that was made, and reports whether to go on.
func (s *resolution) spend(bytes int) bool {
	const perNode = 16
	s.work += bytes + perNode
	if s.work > maxWork {
		s.err = ErrTooLarge
	}
	return s.err == nil
}

func (s *resolution) body(items []item) Value {
	body, index := Value{Kind: Object, Block: true}, map[string]int{}
	for _, it := range items {
		i, repeated := index[it.name]
		if !repeated {
			i = len(body.Keys)
			index[it.name] = i
			body.Keys = append(body.Keys, it.name)
			body.Items = append(body.Items, Value{Kind: List, Block: true})
		}
		if !s.spend(len(it.name)) {
			continue
		}
		switch {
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
	case *hclsyntax.LiteralValueExpr:
		return s.constant(expr.Val)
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
			constant, ok := s.fold(keyExpression(pair.KeyExpr))
			if !ok {
				return nil, false
			}
			key = s.constant(constant)
		}
		isText := key.Kind == String || key.Kind == Number
		if !isText || seen[key.Text] {
			return nil, false
		}
		keys = append(keys, key.Text)
		seen[key.Text] = true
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
		part := s.value(expr)
		if part.Kind == String || part.Kind == Number || part.Kind == Bool {
			text.WriteString(part.Text)
		} else {
			flush()
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return Value{Kind: String, Text: text.String()}
	}
	flush()
	if len(parts) == 1 {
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
