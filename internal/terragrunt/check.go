package terragrunt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

// addObject adds a block that was written as an attribute. Like Terragrunt, it ignores other keys.
func (d *document) addObject(kind *blockKind, label string, object setting) hcl.Diagnostics {
	if object.value.IsKnown() && !isMapping(object.value) {
		return errorAt(object.origin, "Incorrect value type", "Each %s must be an object.", kind.name)
	}
	var attrs map[string]cty.Value
	if object.value.IsKnown() {
		attrs = object.value.AsValueMap()
	}
	b := block{settings: settings{}, label: label, origin: object.origin}
	var diags hcl.Diagnostics
	for _, f := range kind.fields {
		v, ok := attrs[f.name]
		switch {
		case !object.value.IsKnown() && f.experiment == "":
			v = cty.DynamicVal
		case !ok:
			v = null
		}
		diags = append(diags, b.set(f, v, object.origin)...)
	}
	d.blocks[kind] = append(d.blocks[kind], b)
	return diags
}

// set stores v as field f. Null leaves the field unset, and an invalid value leaves it unknown.
func (b block) set(f field, v cty.Value, origin hcl.Range) hcl.Diagnostics {
	if v.IsNull() && !f.required {
		return nil
	}
	v, err := f.convert(v)
	if err != nil {
		b.settings[f.name] = setting{value: cty.UnknownVal(f.typ), origin: origin}
		return errorAt(origin, "Invalid value", "The value of %q cannot be used: %v.", f.name, err)
	}
	b.settings[f.name] = setting{value: v, origin: origin}
	return nil
}

func (f field) convert(v cty.Value) (cty.Value, error) {
	if f.experiment != "" {
		return v, fmt.Errorf("it belongs to the %s experiment, which is %w", f.experiment, ErrNotSupported)
	}
	if f.typ == anyType {
		if f.object && v.IsKnown() && !isMapping(v) {
			return v, fmt.Errorf("it must be an object, not a %s", v.Type().FriendlyName())
		}
		return plain(v), nil
	}
	if !f.typ.IsPrimitiveType() {
		if err := meter.CheckConvertible(v); err != nil {
			return v, err
		}
	}
	v, err := convert.Convert(v, f.typ)
	if err != nil {
		return v, err
	}
	for _, inner := range cty.DeepValues(v) {
		if inner.IsNull() {
			return v, errNull
		}
	}
	if f.oneOf != nil && v.IsKnown() && !slices.Contains(f.oneOf, v.AsString()) {
		return v, fmt.Errorf("%q is none of %s", v.AsString(), strings.Join(f.oneOf, ", "))
	}
	return v, nil
}

var errNull = errors.New("it is missing, null or holds a null")

// check reports what is wrong in a file though each value has the right type.
func (d *document) check() hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, kind := range []*blockKind{beforeHookBlock, afterHookBlock, errorHookBlock} {
		for _, b := range d.blocks[kind] {
			_, known := b.known("execute")
			argv := b.texts("execute")
			if known && (len(argv) == 0 || argv[0] == "") {
				diags = append(diags, errorAt(b.origin, "Hook without a program", "The first element of execute must name the program.")...)
			}
		}
	}
	seen := map[string]block{}
	for _, b := range d.blocks[generateBlock] {
		if earlier, ok := seen[b.label]; ok {
			diags = append(diags, duplicateGenerate(b, earlier)...)
		}
		seen[b.label] = b
	}
	if b, ok := d.single(remoteStateBlock); ok {
		generate := b.object("generate")
		if generate != nil && !slices.Contains(ifExists, generate["if_exists"].AsString()) {
			diags = append(diags, errorAt(b.settings["generate"].origin, "Invalid value", "if_exists must be one of %s.", strings.Join(ifExists, ", "))...)
		}
	}
	return diags
}

func duplicateGenerate(b, other block) hcl.Diagnostics {
	return errorAt(b.origin, "Duplicate generate block",
		"The label %q is also used at %s:%d. Rename one, or override an included one with merge_strategy = \"deep\".",
		b.label, other.origin.Filename, other.origin.Start.Line)
}
