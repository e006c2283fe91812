package plandiff

import (
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// Position is the same place in the five trees of decoded JSON that describe a change.
type Position struct {
	Before, After any
	// In these trees, true marks the place and everything below it.
	Unknown, BeforeSensitive, AfterSensitive any
}

// PositionOf returns the top of a change.
func PositionOf(change *tfjson.Change) Position {
	return Position{
		Before:          change.Before,
		After:           change.After,
		Unknown:         change.AfterUnknown,
		BeforeSensitive: change.BeforeSensitive,
		AfterSensitive:  change.AfterSensitive,
	}
}

// Child returns the place below p that has the key.
func (p Position) Child(key any) Position {
	return Position{
		Before:          jsontree.At(p.Before, key),
		After:           jsontree.At(p.After, key),
		Unknown:         jsontree.At(p.Unknown, key),
		BeforeSensitive: jsontree.At(p.BeforeSensitive, key),
		AfterSensitive:  jsontree.At(p.AfterSensitive, key),
	}
}

// Keys lists the names and then the indexes of the places below p.
func (p Position) Keys() []any {
	names := map[string]bool{}
	length := 0
	for _, tree := range []any{p.Before, p.After, p.Unknown} {
		switch tree := tree.(type) {
		case map[string]any:
			for name := range tree {
				names[name] = true
			}
		case []any:
			length = max(length, len(tree))
		}
	}
	var keys []any
	for _, name := range slices.Sorted(maps.Keys(names)) {
		keys = append(keys, name)
	}
	for i := range length {
		keys = append(keys, i)
	}
	return keys
}

// EachSensitive visits both values of every place that is marked sensitive on either side.
func (p Position) EachSensitive(visit func(value any)) {
	if p.isSensitive() {
		visit(p.Before)
		visit(p.After)
		return
	}
	if !Marked(p.BeforeSensitive) && !Marked(p.AfterSensitive) {
		return
	}
	if elements, ok := p.elements(); ok {
		for _, e := range elements {
			e.EachSensitive(visit)
		}
		return
	}
	for _, key := range p.Keys() {
		p.Child(key).EachSensitive(visit)
	}
}

// EachLeaf visits the places that have none below them.
func (p Position) EachLeaf(visit func(Position)) {
	keys := p.Keys()
	if len(keys) == 0 {
		visit(p)
	}
	for _, key := range keys {
		p.Child(key).EachLeaf(visit)
	}
}

// HasUnknownSecret reports whether a value that is still to come is marked sensitive, in whole or in part.
func (p Position) HasUnknownSecret() bool {
	if p.isUnknown() || p.AfterSensitive == true {
		return Marked(p.Unknown) && Marked(p.AfterSensitive)
	}
	return slices.ContainsFunc(p.Keys(), func(key any) bool { return p.Child(key).HasUnknownSecret() })
}

func (p Position) isUnknown() bool { return p.Unknown == true }

func (p Position) isSensitive() bool { return p.BeforeSensitive == true || p.AfterSensitive == true }

// comparesWhole reports whether the two sides cannot, or may not, be compared part by part.
func (p Position) comparesWhole() bool {
	return p.isUnknown() || p.isSensitive() || jsontree.IsScalar(p.Before) || jsontree.IsScalar(p.After)
}

// Marked reports whether a tree of marks has a mark anywhere.
func Marked(marks any) bool { return slices.Contains(jsontree.Leaves(marks), true) }

// element is a place in a list, with its index on each side.
type element struct {
	Position
	indexes jsontree.Pair
}

// elements matches those of a list on both sides. It reports false for any other place.
func (p Position) elements() (_ []element, ok bool) {
	before, wasList := p.Before.([]any)
	after, isList := p.After.([]any)
	unknown, _ := p.Unknown.([]any)
	if !wasList || !isList || len(unknown) > len(after) {
		return nil, false
	}
	var elements []element
	for _, pair := range jsontree.Align(before, after) {
		e := element{indexes: pair}
		if pair.After != jsontree.Absent {
			e.After = after[pair.After]
			e.Unknown = jsontree.At(p.Unknown, pair.After)
			e.AfterSensitive = jsontree.At(p.AfterSensitive, pair.After)
		}
		if pair.Before != jsontree.Absent {
			e.Before = before[pair.Before]
			e.BeforeSensitive = jsontree.At(p.BeforeSensitive, pair.Before)
		}
		elements = append(elements, e)
	}
	return elements, true
}
