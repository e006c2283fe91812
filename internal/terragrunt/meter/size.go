package meter

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// MaxNesting bounds the depth of values and of syntax.
const MaxNesting = 256

const (
	maxElements  = 1_000_000
	maxTextBytes = 64 << 20
	// maxConverted bounds the elements at one depth of a value whose type is
	// converted. cty compares each of their types with every other.
	maxConverted = 16_000
	// maxExponent is in bits. Printing or adding a number takes as many.
	maxExponent = 4096
	// elementBytes is about what cty takes for an element, less its text.
	elementBytes = 64
)

var (
	errNesting   = fmt.Errorf("the limit is %d levels of nesting", MaxNesting)
	errElements  = fmt.Errorf("the limit is %d elements in one value", maxElements)
	errText      = fmt.Errorf("the limit is %d MiB of text in one value", maxTextBytes>>20)
	errConverted = fmt.Errorf("the limit is %d elements side by side in a value that is converted to a list, set or map; try(a, b) converts nothing, while ? : does", maxConverted)
	errExponent  = fmt.Errorf("the limit for a number is 2 to the power of %d, or of -%[1]d", maxExponent)
)

// size is what a walk of a value meets. Values share their parts, so one that
// doubles again and again costs nothing until something walks it.
type size struct {
	elements, text int
	// widths counts the elements at each depth. The last takes the rest.
	widths [8]int
}

func (s *size) bytes() int {
	return s.elements*elementBytes + s.text
}

func (s *size) count(depth int) error {
	s.elements++
	s.widths[min(depth, len(s.widths)-1)]++
	switch {
	case depth > MaxNesting:
		return errNesting
	case s.elements > maxElements:
		return errElements
	}
	return nil
}

// add walks v, and stops at the first limit that the total passes.
func (s *size) add(v cty.Value, depth int) error {
	typ := v.Type()
	hasOnlyType := !v.IsKnown() || v.IsNull() || typ.IsCollectionType() && v.LengthInt() == 0
	if hasOnlyType {
		return s.addType(typ, depth)
	}
	if err := s.count(depth); err != nil {
		return err
	}
	switch {
	case typ == cty.String:
		s.text += len(v.AsString())
		if s.text > maxTextBytes {
			return errText
		}
	case typ == cty.Number:
		return checkExponent(v.AsBigFloat())
	case typ.IsObjectType():
		// Elements would sort the names first.
		for name := range typ.AttributeTypes() {
			s.text += len(name)
			if err := s.add(v.GetAttr(name), depth+1); err != nil {
				return err
			}
		}
	case v.CanIterateElements():
		for key, element := range v.Elements() {
			if typ.IsMapType() {
				s.text += len(key.AsString())
			}
			if err := s.add(element, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// addType measures a value that has no elements, whose type can still be huge.
func (s *size) addType(typ cty.Type, depth int) error {
	if err := s.count(depth); err != nil {
		return err
	}
	var inner []cty.Type
	switch {
	case typ.IsCollectionType():
		inner = []cty.Type{typ.ElementType()}
	case typ.IsTupleType():
		inner = typ.TupleElementTypes()
	case typ.IsObjectType():
		for _, attribute := range typ.AttributeTypes() {
			inner = append(inner, attribute)
		}
	}
	for _, innerType := range inner {
		if err := s.addType(innerType, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *size) checkConvertible() error {
	if slices.Max(s.widths[:]) > maxConverted {
		return errConverted
	}
	return nil
}

// CheckConvertible returns an error if converting v to a collection type would take too long.
func CheckConvertible(v cty.Value) error {
	var s size
	if err := s.add(v, 0); err != nil {
		return err
	}
	return s.checkConvertible()
}

func checkExponent(n *big.Float) error {
	if exponent := n.MantExp(nil); exponent > maxExponent || exponent < -maxExponent {
		return errExponent
	}
	return nil
}

// checkNumeric is for a value that is about to be converted to a number.
func checkNumeric(v cty.Value) error {
	text, ok := knownText(v)
	if !ok {
		return nil
	}
	isSurelySmall := len(text) < 300 && !strings.ContainsAny(text, "eEpP")
	if isSurelySmall {
		return nil
	}
	// Parsing so many digits would itself take too long.
	if len(text) > maxExponent && strings.Trim(text[:maxExponent], "+-.0123456789") == "" {
		return errExponent
	}
	if n, err := cty.ParseNumberVal(text); err == nil {
		return checkExponent(n.AsBigFloat())
	}
	return nil
}

func knownText(v cty.Value) (string, bool) {
	if v.Type() != cty.String || !v.IsKnown() || v.IsNull() {
		return "", false
	}
	return v.AsString(), true
}
