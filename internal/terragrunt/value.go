package terragrunt

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

var null = cty.NullVal(anyType)

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

func asStrings(values []cty.Value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.AsString()
	}
	return texts
}

func listOfStrings(texts ...string) cty.Value {
	if len(texts) == 0 {
		return cty.ListValEmpty(cty.String)
	}
	values := make([]cty.Value, len(texts))
	for i, text := range texts {
		values[i] = cty.StringVal(text)
	}
	return cty.ListVal(values)
}

func isMapping(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && (v.Type().IsObjectType() || v.Type().IsMapType())
}

func isSequence(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && (v.Type().IsTupleType() || v.Type().IsListType() || v.Type().IsSetType())
}

// plain gives v the types that it would have after a trip through JSON, as
// inputs and locals have when Terragrunt hands them to another file.
func plain(v cty.Value) cty.Value {
	switch {
	case v.IsNull():
		return null
	case isMapping(v):
		attrs := v.AsValueMap()
		for name, attr := range attrs {
			attrs[name] = plain(attr)
		}
		return cty.ObjectVal(attrs)
	case isSequence(v):
		elements := v.AsValueSlice()
		for i, element := range elements {
			elements[i] = plain(element)
		}
		return cty.TupleVal(elements)
	}
	return v
}

// mergeMaps lays over on top of base, at every depth. Lists are joined, base
// first, if joinLists is set; any other value of over wins.
func mergeMaps(base, over cty.Value, joinLists bool) cty.Value {
	switch {
	case isMapping(base) && isMapping(over):
		merged := map[string]cty.Value{}
		maps.Copy(merged, base.AsValueMap())
		for name, value := range over.AsValueMap() {
			if under, ok := merged[name]; ok {
				value = mergeMaps(under, value, joinLists)
			}
			merged[name] = value
		}
		return cty.ObjectVal(merged)
	case joinLists && isSequence(base) && isSequence(over):
		return cty.TupleVal(append(base.AsValueSlice(), over.AsValueSlice()...))
	}
	return over
}

// eachString calls visit with every known string in v, which has no marks.
func eachString(v cty.Value, visit func(string)) {
	for _, inner := range cty.DeepValues(v) {
		if inner.IsKnown() && !inner.IsNull() && inner.Type() == cty.String {
			visit(inner.AsString())
		}
	}
}
