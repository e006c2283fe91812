package terradart

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// A slot is a place for a value: a Dart type, and the dotted path that Terraform will see it at.
type slot struct {
	typ     dart.Type
	library *library
	path    string
}

func (s slot) class() *class { return s.library.lookup(s.typ.Name) }

func (s slot) of(typ dart.Type) slot { return slot{typ, s.library, s.path} }

// A mismatch says that a Dart value of a type cannot hold something. An expression still can.
type mismatch struct{ error }

func notWrittenOut(s slot) error {
	return mismatch{fmt.Errorf("%s must be a constant that fits %s", s.path, s.typ)}
}

// isSecret reports whether TerraDart would blank or refuse a literal in s.
func (t *translation) isSecret(s slot) bool {
	return s.typ.Name == "Sensitive" || slices.Contains(t.sensitive, s.path)
}

// argument writes v as a Dart expression of the slot's type.
func (t *translation) argument(s slot, v tfmodule.Value) (code, error) {
	if t.isSecret(s) {
		if v.Constant() || v.Block {
			return code{}, fmt.Errorf("%s is a literal secret, which TerraDart does not write; pass it in a sensitive variable", s.path)
		}
		// Within a block only a string that is one interpolation counts as no literal.
		v = tfmodule.Value{Kind: tfmodule.Expression, Text: v.HCL(), Reads: v.Addresses(), Target: v.Target, Attribute: v.Attribute}
	}
	c := s.class()
	switch {
	case s.typ.Name == "TfArg":
		return t.tfArg(s, v)
	case c != nil && c.Enum:
		return t.enumMember(c, s, v)
	case c != nil && !c.isHelper():
		return t.carrier(c, s, v)
	}
	return t.plain(s, v)
}

// tfArg writes a literal where the type argument allows it, and else leaves the value to Terraform.
func (t *translation) tfArg(s slot, v tfmodule.Value) (code, error) {
	inner := s.of(s.typ.Argument(0))
	_, isDartLocal := t.dartLocal(inner, v)
	if !isDartLocal && v.Kind == tfmodule.Expression && !t.isDartString(inner, v) {
		return t.symbolic(inner, v)
	}
	var literal code
	var err error
	if element := inner.of(inner.typ.Argument(0)).class(); element != nil && element.Enum {
		// A literal list of enums compiles, but fails when it is encoded.
		err = notWrittenOut(inner)
	} else {
		literal, err = t.argument(inner, v)
	}
	if errors.As(err, &mismatch{}) && !v.Block {
		return t.symbolic(inner, v)
	}
	return t.core.arg.call("literal", literal), err
}

// plain writes a value of one of Dart's own types.
func (t *translation) plain(s slot, v tfmodule.Value) (code, error) {
	if handle, ok := t.dartLocal(s, v); ok {
		return handle, nil
	}
	switch s.typ.Name {
	case "String":
		return t.dartString(s, v)
	case "int", "double", "num", "bool":
		v, inlined := t.inline(v)
		if v.Kind != tfmodule.Expression && fitsScalar(v.Text, s.typ.Name) {
			return text(v.Text).Needing(inlined...), nil
		}
	case "List", "Iterable":
		if elements, ok := elementsOf(v); ok {
			return t.dartList(s.of(s.typ.Argument(0)), elements)
		}
	case "Map":
		if v.Kind == tfmodule.List && len(v.Items) == 1 && (v.Block || t.module.JSON) {
			v = v.Items[0]
		}
		if v.Kind == tfmodule.Object && s.typ.Argument(0).Name == "String" {
			return t.dartMap(s.of(s.typ.Argument(1)), v)
		}
		if v.Block || v.Kind == tfmodule.List && t.module.JSON {
			return code{}, fmt.Errorf("%s is repeated, and its parameter takes one block", s.path)
		}
	case "dynamic", "Object":
		return t.untyped(s, v)
	default:
		return code{}, fmt.Errorf("the type of %s, %s, is not understood", s.path, s.typ)
	}
	return code{}, notWrittenOut(s)
}

// fitsScalar reports whether text is a Dart literal of the type, which is bool or one of the numbers.
func fitsScalar(text, typeName string) bool {
	if typeName == "bool" {
		return text == "true" || text == "false"
	}
	return fitsNumber(text, typeName)
}

// fitsNumber reports whether Dart holds a decimal number exactly, and writes it so that Terraform reads the same.
func fitsNumber(number, typeName string) bool {
	if whole, err := strconv.ParseInt(number, 10, 64); err == nil && typeName != "double" {
		return strconv.FormatInt(whole, 10) == number
	}
	float, err := strconv.ParseFloat(number, 64)
	if err != nil || typeName == "int" {
		return false
	}
	const exactDigits = 15
	roundTrips := strconv.FormatFloat(float, 'f', -1, 64) == number
	isDecimal := strings.Trim(number, "-.0123456789") == "" && number != "-0"
	isLongWhole := !strings.Contains(number, ".") && len(number) > exactDigits
	return roundTrips && isDecimal && !isLongWhole
}

// elementsOf reads v as a list. JSON may write a single block as an object.
func elementsOf(v tfmodule.Value) ([]tfmodule.Value, bool) {
	if v.Kind == tfmodule.Object {
		return []tfmodule.Value{v}, true
	}
	return v.Items, v.Kind == tfmodule.List
}

// untyped writes v as the Dart value that encodes to it.
func (t *translation) untyped(s slot, v tfmodule.Value) (code, error) {
	switch {
	case v.Kind == tfmodule.List:
		return t.dartList(s, v.Items)
	case v.Kind == tfmodule.Object:
		return t.dartMap(s, v)
	case v.Kind == tfmodule.Bool || v.Kind == tfmodule.Number && fitsNumber(v.Text, "num"):
		return text(v.Text), nil
	case v.Kind == tfmodule.Number || v.Kind == tfmodule.Null:
		// An encoder may drop a null, where Terraform's own stays.
		return quoted(v.Template(true)), nil
	}
	return t.dartString(s, v)
}

func (t *translation) dartList(element slot, values []tfmodule.Value) (code, error) {
	result := list()
	for _, v := range values {
		item, err := t.argument(element, v)
		if err != nil {
			return code{}, err
		}
		result.Items = append(result.Items, item)
	}
	return result, nil
}

func (t *translation) dartMap(element slot, v tfmodule.Value) (code, error) {
	result := code{Open: "{", Close: "}"}
	// In JSON, what a resource holds in a map of anything may be blocks.
	mayBeBlocks := isAnything(element.typ.Name) && t.module.JSON && t.unit.isResource()
	if v.Block {
		v, _ = v.Body()
	}
	for i, key := range v.Keys {
		value := v.Items[i]
		at := slot{element.typ, element.library, within(element.path, key)}
		if mayBeBlocks && key == "dynamic" && value.Kind == tfmodule.Object {
			return code{}, errors.New("it has a dynamic block")
		}
		item, err := t.argument(at, value)
		if mayBeBlocks && value.Kind == tfmodule.Null {
			// No expression can stand for a block.
			item, err = text("null"), nil
		}
		if err != nil {
			return code{}, err
		}
		key = tfmodule.Value{Kind: tfmodule.String, Text: key}.Template(true)
		result.Items = append(result.Items, item.After(dart.Quote(key)+": "))
	}
	return result, nil
}

// dartString writes a template, which Terraform evaluates in any string that it is given.
func (t *translation) dartString(s slot, v tfmodule.Value) (code, error) {
	switch v.Kind {
	case tfmodule.Number, tfmodule.Bool:
		return quoted(v.Text), nil
	case tfmodule.String, tfmodule.Expression:
		return t.template(s, v), nil
	default:
		return code{}, notWrittenOut(s)
	}
}
