package tfmodule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Instance is one repetition of a block. The zero Instance is that of a block that does not repeat.
type Instance struct {
	// Key is a number under count and a string under for_each.
	Key Value
	// Address is where the instance stands once it is a block of its own. The caller chooses it.
	Address string

	bound map[string]cty.Value
}

// Instances unrolls a literal count or for_each. meta names which, and is empty if b has neither.
func (b *Block) Instances() (meta string, instances []Instance, err error) {
	count, hasCount := b.Attribute("count")
	_, hasEach := b.Attribute("for_each")
	switch {
	case hasCount && hasEach:
		return "", nil, errors.New("it has both count and for_each")
	case hasCount:
		meta = "count"
		n, err := strconv.Atoi(count.Text)
		if count.Kind != Number || err != nil {
			return "", nil, errors.New("its count is computed")
		}
		for i := range min(n, MaxInstances+1) {
			instances = append(instances, Instance{
				Key:   Value{Kind: Number, Text: strconv.Itoa(i)},
				bound: map[string]cty.Value{"count": cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(int64(i))})},
			})
		}
	case hasEach:
		meta = "for_each"
		elements, ok := b.eachElements()
		if !ok {
			return "", nil, errors.New("its for_each is computed")
		}
		for _, key := range slices.Sorted(maps.Keys(elements)) {
			instances = append(instances, Instance{
				Key:   Value{Kind: String, Text: key},
				bound: map[string]cty.Value{"each": cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(key), "value": elements[key]})},
			})
		}
	default:
		return "", nil, nil
	}
	if len(instances) == 0 || len(instances) > MaxInstances {
		return "", nil, fmt.Errorf("its %s does not give between 1 and %d instances", meta, MaxInstances)
	}
	return meta, instances, nil
}

// eachElements reads a for_each that is a constant object, or toset of constant strings.
func (b *Block) eachElements() (map[string]cty.Value, bool) {
	expr := b.expression("for_each")
	if wrapped, ok := expr.(*hclsyntax.TemplateWrapExpr); ok {
		expr = wrapped.Wrapped
	}
	want := Object
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && call.Name == "toset" && len(call.Args) == 1 && !call.ExpandFinal {
		expr, want = call.Args[0], List
	}
	collection := b.resolveAlone(expr)
	if collection.Kind != want || !collection.Constant() {
		return nil, false
	}
	elements := map[string]cty.Value{}
	for i, element := range collection.Items {
		switch {
		case want == Object:
			elements[cty.NormalizeString(collection.Keys[i])] = element.cty()
		case element.Kind == String:
			elements[cty.NormalizeString(element.Text)] = element.cty()
		default:
			return nil, false
		}
	}
	return elements, true
}

// cty converts a constant.
func (v Value) cty() cty.Value {
	switch v.Kind {
	case String:
		return cty.StringVal(v.Text)
	case Number:
		return cty.MustParseNumberVal(v.Text)
	case Bool:
		return cty.BoolVal(v.Text == "true")
	case List:
		elements := make([]cty.Value, len(v.Items))
		for i, item := range v.Items {
			elements[i] = item.cty()
		}
		return cty.TupleVal(elements)
	case Object:
		attributes := map[string]cty.Value{}
		for i, key := range v.Keys {
			attributes[key] = v.Items[i].cty()
		}
		return cty.ObjectVal(attributes)
	default:
		return cty.NullVal(cty.DynamicPseudoType)
	}
}

// unrolledReference names one instance if the steps pick it, and else gathers them all as the block did.
func (s *resolution) unrolledReference(instances []Instance, rest hcl.Traversal) Value {
	if len(rest) > 0 {
		if index, ok := rest[0].(hcl.TraverseIndex); ok {
			key := s.constant(index.Key)
			for _, instance := range instances {
				if instance.Key.Text == key.Text && (key.Kind == String || key.Kind == Number) {
					return s.referenceTo(instance.Address, rest[1:])
				}
			}
		}
	}
	all := Value{Kind: List}
	for _, instance := range instances {
		all.Items = append(all.Items, s.referenceTo(instance.Address, nil))
		if instance.Key.Kind == String {
			all.Kind = Object
			all.Keys = append(all.Keys, instance.Key.Text)
		}
	}
	if len(rest) == 0 {
		return all
	}
	return Value{Kind: Expression, Text: all.HCL() + s.steps(rest), Reads: all.Addresses()}
}
