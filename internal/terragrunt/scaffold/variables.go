package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// variable is an input of a module.
type variable struct {
	name, description string
	// kind is the type's outermost word, such as list.
	typeText, kind string
	// fallback is the default, or cty.NilVal if the variable is required.
	fallback cty.Value
	// value is the caller's expression, or "".
	value string
}

func (v *variable) required() bool { return v.fallback.Type() == cty.NilType }

var (
	moduleSchema   = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "variable", LabelNames: []string{"name"}}}}
	variableSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "description"}, {Name: "type"}, {Name: "default"}}}
)

// readVariables returns the module's variables in the order of its files, with the caller's values.
func readVariables(ctx context.Context, t *tree, entries []fs.DirEntry, values map[string]string) ([]*variable, error) {
	// The unit will copy all of the module.
	if err := t.walk(t.dir, func(string, bool) error { return nil }); err != nil {
		return nil, err
	}
	var variables []*variable
	var names []string
	byName, constant := map[string]*variable{}, terragrunt.Constants(ctx)
	for _, name := range moduleFiles(entries) {
		f, err := t.parse(path.Join(t.dir, name))
		if err != nil {
			return nil, err
		}
		content, _, diags := f.Body.PartialContent(moduleSchema)
		for _, b := range content.Blocks {
			name := b.Labels[0]
			if byName[name] == nil {
				byName[name] = &variable{name: name, value: values[name]}
				variables, names = append(variables, byName[name]), append(names, name)
			}
			diags = append(diags, byName[name].read(b.Body, f.Bytes, constant)...)
		}
		if diags.HasErrors() {
			return nil, fmt.Errorf("read the module's variables: %w", diags)
		}
	}
	return variables, refuseUnknown(values, names)
}

// moduleFiles lists what OpenTofu reads, in its order: x.tofu hides x.tf, and overrides come last.
func moduleFiles(entries []fs.DirEntry) []string {
	var primary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		stem := strings.TrimSuffix(name, ".json")
		base, isTF := strings.CutSuffix(stem, ".tf")
		switch {
		case !isModuleFile(entry), isTF && has(entries, base+".tofu"+name[len(stem):]):
		case strings.HasSuffix("_"+strings.TrimSuffix(base, ".tofu"), "_override"):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return slices.Concat(primary, overrides)
}

func (v *variable) read(body hcl.Body, src []byte, constant func(hcl.Expression) (cty.Value, hcl.Diagnostics)) hcl.Diagnostics {
	content, _, diags := body.PartialContent(variableSchema)
	if attr := content.Attributes["type"]; attr != nil {
		v.typeText = strings.Trim(string(attr.Expr.Range().SliceBytes(src)), `"`)
		kind, _, _ := strings.Cut(v.typeText, "(")
		v.kind = strings.TrimSpace(kind)
	}
	if attr := content.Attributes["description"]; attr != nil {
		if text, more := constant(attr.Expr); !more.HasErrors() && text.Type() == cty.String && !text.IsNull() {
			v.description = text.AsString()
		}
	}
	if attr := content.Attributes["default"]; attr != nil {
		var more hcl.Diagnostics
		v.fallback, more = constant(attr.Expr)
		diags = append(diags, more...)
	}
	return diags
}

// placeholder is the empty value of the variable's type.
func (v *variable) placeholder() string {
	empty := map[string]string{"number": "0", "bool": "false", "list": "[]", "set": "[]", "tuple": "[]", "map": "{}", "object": "{}"}
	return cmp.Or(empty[v.kind], `""`)
}

func (t *tree) parse(name string) (*hcl.File, error) {
	file, err := t.read(name)
	if err != nil {
		return nil, err
	}
	f, diags := terragrunt.Parse(name, file.Content)
	if diags != nil {
		return nil, fmt.Errorf("the source does not parse: %w", diags)
	}
	return f, nil
}
