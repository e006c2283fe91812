package functions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// quantifier makes anytrue or alltrue: one element equal to decisive settles the answer.
func quantifier(decisive bool) function.Function {
	return whollyKnown(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		settled := slices.ContainsFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return v.RawEquals(cty.True) == decisive })
		return cty.BoolVal(settled == decisive), nil
	}, cty.List(cty.Bool))
}

var identityFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "value", Type: anyType, AllowNull: true, AllowDynamicType: true}},
	Type:   func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
	Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return args[0], nil },
})

// coalesceFunc passes over empty strings too, unlike the one in cty.
var coalesceFunc = function.New(&function.Spec{
	VarParam: stdlib.CoalesceFunc.VarParam(),
	Type:     stdlib.CoalesceFunc.ReturnTypeForValues,
	Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
		for _, arg := range args {
			v, err := convert.Convert(arg, result)
			if err != nil || !v.IsNull() && !v.RawEquals(cty.StringVal("")) {
				return v, err
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	},
})

var lengthFunc = define(cty.Number, func(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case v.Type() == cty.String:
		return stdlib.Strlen(v)
	case v.Type().IsObjectType():
		return cty.NumberIntVal(int64(len(v.Type().AttributeTypes()))), nil
	case v.CanIterateElements():
		return v.Length(), nil
	}
	return cty.NilVal, errors.New("the argument must be a string or a collection")
}, anyType)

var indexFunc = whollyKnown(cty.Number, func(args []cty.Value) (cty.Value, error) {
	if typ := args[0].Type(); !typ.IsListType() && !typ.IsTupleType() {
		return cty.NilVal, errors.New("the first argument must be a list")
	}
	for i, v := range args[0].Elements() {
		if v.Equals(args[1]).True() {
			return i, nil
		}
	}
	return cty.NilVal, errors.New("the list does not hold that value")
}, anyType, anyType)

// lookupFunc's default may be left out or null, unlike that of the one in cty.
var lookupFunc = function.New(&function.Spec{
	Params:   []function.Parameter{{Name: "map", Type: anyType}, {Name: "key", Type: cty.String}},
	VarParam: &function.Parameter{Name: "default", Type: anyType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true},
	Type:     function.StaticReturnType(anyType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		mapping, key := args[0], args[1]
		switch typ := mapping.Type(); {
		case len(args) > 3:
			return cty.NilVal, errors.New("the function takes a map, a key and at most one default")
		case !typ.IsObjectType() && !typ.IsMapType():
			return cty.NilVal, function.NewArgErrorf(0, "a map is required")
		case typ.IsObjectType() && typ.HasAttribute(key.AsString()):
			return mapping.GetAttr(key.AsString()), nil
		case typ.IsMapType() && mapping.HasIndex(key).True():
			return mapping.Index(key), nil
		case len(args) == 2:
			return cty.NilVal, fmt.Errorf("the map has no key %q, and there is no default", key.AsString())
		case typ.IsMapType():
			return convert.Convert(args[2], typ.ElementType())
		}
		return args[2], nil
	},
})

var matchKeysFunc = whollyKnown(anyType, func(args []cty.Value) (cty.Value, error) {
	values := args[0].AsValueSlice()
	if len(values) != args[1].LengthInt() {
		return cty.NilVal, errors.New("the values and the keys must be equally many")
	}
	common, _ := convert.UnifyUnsafe([]cty.Type{args[1].Type(), args[2].Type()})
	if common == cty.NilType {
		return cty.NilVal, errors.New("the keys and the search set must have the same type")
	}
	lists, err := convert.Convert(cty.TupleVal(args[1:]), cty.List(common))
	if err != nil {
		return cty.NilVal, err
	}
	keys, wanted := lists.AsValueSlice()[0].AsValueSlice(), lists.AsValueSlice()[1].AsValueSlice()
	var matches []cty.Value
	for i, key := range keys {
		if slices.ContainsFunc(wanted, key.RawEquals) {
			matches = append(matches, values[i])
		}
	}
	if matches == nil {
		return cty.ListValEmpty(args[0].Type().ElementType()), nil
	}
	return cty.ListVal(matches), nil
}, cty.List(anyType), cty.List(anyType), cty.List(anyType))

func sequence(v cty.Value) ([]cty.Value, error) {
	if typ := v.Type(); !typ.IsListType() && !typ.IsSetType() && !typ.IsTupleType() {
		return nil, function.NewArgErrorf(0, "a list or a set is required")
	}
	return v.AsValueSlice(), nil
}

var oneFunc = whollyKnown(anyType, func(args []cty.Value) (cty.Value, error) {
	switch elements, err := sequence(args[0]); {
	case err != nil:
		return cty.NilVal, err
	case len(elements) == 0:
		return cty.NullVal(anyType), nil
	case len(elements) == 1:
		return elements[0], nil
	}
	return cty.NilVal, function.NewArgErrorf(0, "it must have at most one element")
}, anyType)

var sumFunc = whollyKnown(cty.Number, func(args []cty.Value) (cty.Value, error) {
	elements, err := sequence(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	if len(elements) == 0 {
		return cty.NilVal, function.NewArgErrorf(0, "it must have at least one element")
	}
	// Terragrunt converts every element but the first.
	if elements[0].Type() != cty.Number {
		return cty.NilVal, function.NewArgErrorf(0, "the first element must be a number; convert it with tonumber")
	}
	sum := cty.Zero
	for _, element := range elements {
		n, err := convert.Convert(element, cty.Number)
		if err != nil || n.IsNull() {
			return cty.NilVal, function.NewArgErrorf(0, "every element must be a number")
		}
		sum = sum.Add(n)
	}
	return sum, nil
}, anyType)

var transposeFunc = whollyKnown(cty.Map(cty.List(cty.String)), func(args []cty.Value) (cty.Value, error) {
	keysOf := map[string][]string{}
	for key, list := range args[0].Elements() {
		if list.IsNull() || slices.ContainsFunc(list.AsValueSlice(), cty.Value.IsNull) {
			return cty.NilVal, function.NewArgErrorf(0, "it must hold no null")
		}
		for _, v := range list.Elements() {
			keysOf[v.AsString()] = append(keysOf[v.AsString()], key.AsString())
		}
	}
	if len(keysOf) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	transposed := map[string]cty.Value{}
	for v, keys := range keysOf {
		transposed[v] = stringList(keys...)
	}
	return cty.MapVal(transposed), nil
}, cty.Map(cty.List(cty.String)))
