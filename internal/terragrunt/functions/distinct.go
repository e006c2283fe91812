package functions

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// distinctFunc takes linear time. The library's compares every pair, and cannot be interrupted.
var distinctFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "list", Type: cty.List(cty.DynamicPseudoType)}},
	Type:   func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
	Impl: func(args []cty.Value, typ cty.Type) (cty.Value, error) {
		switch {
		case !args[0].IsWhollyKnown():
			return cty.UnknownVal(typ), nil
		case args[0].LengthInt() == 0:
			return args[0], nil
		}
		var kept []cty.Value
		seen := cty.NewValueSet(typ.ElementType())
		for _, element := range args[0].Elements() {
			if !seen.Has(element) {
				seen.Add(element)
				kept = append(kept, element)
			}
		}
		return cty.ListVal(kept), nil
	},
})
