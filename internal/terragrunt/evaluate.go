package terragrunt

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// selection says how much of a configuration an evaluation wants.
type selection int

const (
	everything selection = iota
	// forReader is everything, with the dependencies' outputs in their blocks.
	forReader
	outlineOnly
	remoteStateOnly
	roleOnly
)

func (s selection) whole() bool {
	return s == everything || s == forReader
}

// configuration is a unit's file, or one that is read, with the files it includes.
type configuration struct {
	*evaluation
	dir string
	own *scope
	// parents are the included files, in the order of their blocks.
	parents []*scope
}

// evaluate follows Terragrunt's order: values, includes, features, locals,
// dependencies, the rest, and the merge. It goes on after an error, with an
// unknown value in its place, to report as much as it can.
func (ev *evaluation) evaluate(f *file, part selection, inherited *values) (*document, hcl.Diagnostics) {
	if f.body == nil {
		return nil, f.diags
	}
	c := &configuration{evaluation: ev, dir: filepath.Dir(f.path)}
	c.own = c.newScope(f)
	if path := filepath.Join(c.dir, autoincludeFile); f.path == ev.unit && exists(path) {
		_ = ev.fail(fmt.Errorf("%s: autoinclude files are %w", path, ErrNotSupported))
	}
	diags := c.own.loadValues(inherited)
	if diags = append(diags, c.loadIncludes()...); diags.HasErrors() && part != outlineOnly {
		return nil, diags
	}
	diags = append(diags, c.loadFeatures()...)
	for _, parent := range c.parents {
		diags = append(diags, parent.loadLocals()...)
	}
	c.exposeIncludes()
	diags = append(diags, c.own.loadLocals()...)

	if part != remoteStateOnly {
		for _, s := range c.scopes() {
			diags = append(diags, s.loadBlocks(dependencyBlock)...)
		}
	}
	if diags.HasErrors() && ev.mode == resolved {
		return nil, diags
	}
	outputs, more := c.loadOutputs(part)
	if diags = append(diags, more...); more.HasErrors() && ev.mode == resolved {
		return nil, diags
	}

	diags = append(diags, c.loadBodies(part)...)
	doc, more := c.merged(nil)
	if b, ok := doc.single(dependenciesBlock); ok && ev.mode == resolved {
		for _, path := range b.texts("paths") {
			if dir := absolute(c.dir, path); !exists(dir) {
				more = append(more, missingUnit(b.origin, dir)...)
			}
		}
	}
	if part == forReader {
		doc.attachOutputs(outputs)
	}
	return doc, append(diags, more...)
}

func (c *configuration) scopes() []*scope {
	return append(slices.Clone(c.parents), c.own)
}

func (c *configuration) loadBodies(part selection) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, parent := range c.parents {
		if parent.include.strategy != "no_merge" || parent.include.expose {
			diags = append(diags, parent.loadBody(part)...)
		}
	}
	if part.whole() && c.own.file.uses.includeBodies {
		c.exposeDocuments(func(parent *scope) *document { return parent.doc })
		// Locals made from an include's inputs had to wait for the outputs.
		if c.own.doc.locals.unknown() != nil && c.mode == resolved {
			diags = append(diags, c.own.loadLocals()...)
		}
	}
	return append(diags, c.own.loadBody(part)...)
}

// loadFeatures defines `feature`. A file sees its own defaults, and the merged
// ones of the features that it does not declare.
func (c *configuration) loadFeatures() hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, s := range c.scopes() {
		diags = append(diags, s.loadBlocks(featureBlock)...)
	}
	merged, _ := c.merged(featureBlock)
	for _, s := range c.scopes() {
		features := map[string]cty.Value{}
		for _, b := range slices.Concat(merged.blocks[featureBlock], s.doc.blocks[featureBlock]) {
			value := cty.DynamicVal
			if fallback, ok := b.settings["default"]; ok {
				value = fallback.value
			} else {
				diags = append(diags, errorAt(b.origin, "Missing feature default", "Give feature %q a default.", b.label)...)
			}
			features[b.label] = cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(b.label), "value": value})
		}
		s.hcl.Variables["feature"] = cty.ObjectVal(features)
	}
	return diags
}

// requireKnown reports the values that are still unknown at the end of a resolved evaluation.
func (d *document) requireKnown() hcl.Diagnostics {
	unknown := slices.Concat(d.attrs.unknown(), d.inputs.unknown(), d.locals.unknown())
	for _, blocks := range d.blocks {
		for _, b := range blocks {
			unknown = append(unknown, b.unknown()...)
		}
	}
	slices.SortFunc(unknown, func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.origin.Filename, b.origin.Filename), cmp.Compare(a.origin.Start.Byte, b.origin.Start.Byte))
	})
	var diags hcl.Diagnostics
	for _, s := range unknown {
		diags = append(diags, errorAt(s.origin, "Value not known in time",
			"This value is made from dependency outputs, which are read only after it is needed.")...)
	}
	return diags
}
