package plandiff

import (
	"cmp"
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/review"
)

// compareValues lists the places where the values before and after a change differ, and gives both values masked.
func compareValues(change *tfjson.Change, secrets Masker) ([]run.Attribute, *run.ChangeValues) {
	d := attributeDiffer{secrets: secrets}
	for _, steps := range change.ReplacePaths {
		path := ""
		keys, _ := steps.([]any)
		for _, key := range keys {
			path = jsontree.ChildPath(path, key)
		}
		d.replacePaths = append(d.replacePaths, path)
	}
	shown := d.compare("", PositionOf(change))
	return d.found, &run.ChangeValues{
		Before: json.RawMessage(jsontree.Encode(shown.before)),
		After:  json.RawMessage(jsontree.Encode(shown.after)),
	}
}

type attributeDiffer struct {
	secrets      Masker
	replacePaths []string
	// element is the path of the list element under comparison, if that is inserted or removed as a whole.
	element string
	found   []run.Attribute
}

// masked is the two trees of a place, with stand-ins for what is secret or unknown.
type masked struct{ before, after any }

func (d *attributeDiffer) compare(path string, p Position) masked {
	keys := p.Keys()
	if len(keys) == 0 || p.comparesWhole() {
		return d.compareWhole(path, p)
	}
	if elements, ok := p.elements(); ok {
		return d.compareElements(path, p, elements)
	}
	children := make([]masked, len(keys))
	for i, key := range keys {
		children[i] = d.compare(jsontree.ChildPath(path, key), p.Child(key))
	}
	shapeAfter := p.After
	if shapeAfter == nil && Marked(p.Unknown) {
		shapeAfter = p.Unknown
	}
	return masked{
		before: d.assemble(p.Before, keys, func(i int) any { return children[i].before }),
		after:  d.assemble(shapeAfter, keys, func(i int) any { return children[i].after }),
	}
}

// assemble puts the children that have the keys into a map or a list like shape. A map leaves out what is null.
func (d *attributeDiffer) assemble(shape any, keys []any, child func(i int) any) any {
	mapping := map[string]any{}
	list := []any{}
	elements, isList := shape.([]any)
	for i, key := range keys {
		name, isName := key.(string)
		switch {
		case isName && child(i) != nil:
			mapping[d.maskKey(name, mapping)] = child(i)
		case !isName && (len(list) < len(elements) || child(i) != nil):
			list = append(list, child(i))
		}
	}
	switch {
	case shape == nil:
		return nil
	case isList:
		return list
	}
	return mapping
}

// maskKey keeps two keys apart that differ only in a secret.
func (d *attributeDiffer) maskKey(name string, taken map[string]any) string {
	name = d.secrets.Mask(name)
	for taken[name] != nil {
		name += run.Sensitive
	}
	return name
}

// compareElements names an element by its later index, unless it is removed.
func (d *attributeDiffer) compareElements(path string, p Position, elements []element) masked {
	earlier, _ := p.Before.([]any)
	before := make([]any, len(earlier))
	after := []any{}
	for _, e := range elements {
		pair := e.indexes
		elementPath := jsontree.ChildPath(path, pair.Index())
		if pair.Moved {
			d.add(elementPath, run.Attribute{Before: review.AtIndex(pair.Before), After: review.AtIndex(pair.After)})
		}
		outer := d.element
		if !pair.IsInBoth() {
			d.element = cmp.Or(outer, d.secrets.Mask(elementPath))
		}
		shown := d.compare(elementPath, e.Position)
		d.element = outer

		if pair.Before != jsontree.Absent {
			before[pair.Before] = shown.before
		}
		if pair.After != jsontree.Absent {
			after = append(after, shown.after)
		}
	}
	return masked{before, after}
}

func (d *attributeDiffer) compareWhole(path string, p Position) masked {
	attribute := run.Attribute{Before: jsontree.Encode(p.Before), After: jsontree.Encode(p.After)}
	differs := attribute.Before != attribute.After || p.isUnknown()
	d.hideSecrets(&attribute, path, p)
	if p.isUnknown() {
		attribute.After = run.Unknown
	}
	if differs {
		d.add(path, attribute)
	}
	return masked{treeOf(attribute.Before), treeOf(attribute.After)}
}

func (d *attributeDiffer) add(path string, attribute run.Attribute) {
	attribute.Path = d.secrets.Mask(path)
	attribute.Element = d.element
	attribute.ForcesReplacement = slices.ContainsFunc(d.replacePaths, func(forcing string) bool { return jsontree.IsWithin(path, forcing) })
	d.found = append(d.found, attribute)
}

// treeOf decodes one side of an attribute. What is no JSON, such as a stand-in, becomes a string.
func treeOf(value string) any {
	if value != "" && !json.Valid([]byte(value)) {
		return value
	}
	return jsontree.Decode([]byte(value))
}

func (d *attributeDiffer) hideSecrets(attribute *run.Attribute, path string, p Position) {
	// A value is hidden on both sides if either side is marked: the old value
	// of something that has just been marked is a secret too.
	if Marked(p.BeforeSensitive) || Marked(p.AfterSensitive) {
		attribute.MaskedBy = originsOf(d.secrets.Find(path))
		attribute.Before = hide(attribute.Before)
		attribute.After = hide(attribute.After)
		return
	}
	inBefore, inAfter := d.secretsIn(p.Before), d.secretsIn(p.After)
	attribute.MaskedBy = originsOf(slices.Concat(d.secrets.Find(path), inBefore, inAfter))
	if attribute.MaskedBy == "" {
		return
	}
	attribute.MaskedPartDiffers = len(inBefore) > 0 && len(inAfter) > 0 && !slices.Equal(inBefore, inAfter)
	attribute.Before = d.encodeMasked(p.Before)
	attribute.After = d.encodeMasked(p.After)
	if attribute.After == run.Sensitive {
		// What a secret replaces is an earlier secret, however short.
		attribute.Before = hide(attribute.Before)
	}
}

func (d *attributeDiffer) secretsIn(tree any) []capability.Secret {
	if tree == nil {
		return nil
	}
	return d.secrets.Find(jsontree.Text(tree))
}

func (d *attributeDiffer) encodeMasked(value any) string {
	text, isText := value.(string)
	if !isText {
		return d.secrets.Mask(jsontree.Encode(value))
	}
	masked := d.secrets.Mask(text)
	if masked == run.Sensitive {
		return masked
	}
	return jsontree.Encode(masked)
}

func hide(value string) string {
	if value == "" {
		return ""
	}
	return run.Sensitive
}
