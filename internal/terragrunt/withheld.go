package terragrunt

import (
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// An OutputReader withholds a sensitive output by giving an unknown value. All
// that is made from it is then unknown too, and a rendering shows that masked.

// ErrWithheld means that masked text cannot stand in for what is unknown.
var ErrWithheld = errors.New("a sensitive output of a dependency decides which inputs or settings the unit has; render it with include_sensitive")

// maskUnknown masks the unknown values that text can stand in for.
func (d *document) maskUnknown() {
	for _, values := range []settings{d.inputs, d.locals} {
		for name, entry := range values {
			values[name] = setting{value: masked(entry.value), origin: entry.origin}
		}
	}
	typed := []settings{d.attrs}
	for _, blocks := range d.blocks {
		for _, b := range blocks {
			typed = append(typed, b.settings)
		}
	}
	for _, values := range typed {
		for name, entry := range values {
			// Text can stand for a string or for a part of a collection, but not for a setting of another type.
			takesText := entry.value.IsKnown() || entry.value.Type() == cty.String
			if takesText && !entry.value.IsWhollyKnown() {
				values[name] = setting{value: masked(entry.value), origin: entry.origin}
			}
		}
	}
}

func masked(v cty.Value) cty.Value {
	// A tuple or an object can hold text where a list or a map of numbers cannot.
	v, _ = cty.Transform(plain(v), func(_ cty.Path, inner cty.Value) (cty.Value, error) {
		if !inner.IsKnown() {
			return cty.StringVal(capability.Masked), nil
		}
		return inner, nil
	})
	return v
}
