package runner

import (
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// position is the same place in the five trees that describe a change. In the
// last three, true marks the place and everything below it.
type position struct {
	before, after, unknown, beforeSensitive, afterSensitive any
}

func positionOf(change *tfjson.Change) position {
	return position{change.Before, change.After, change.AfterUnknown, change.BeforeSensitive, change.AfterSensitive}
}

// eachMarked visits both values of every place that is marked on either side.
func (p position) eachMarked(visit func(value any)) {
	if p.beforeSensitive == true || p.afterSensitive == true {
		visit(p.before)
		visit(p.after)
		return
	}
	for _, key := range p.keys() {
		p.child(key).eachMarked(visit)
	}
}

// eachLeaf visits the places that have none below them.
func (p position) eachLeaf(visit func(position)) {
	keys := p.keys()
	if len(keys) == 0 {
		visit(p)
	}
	for _, key := range keys {
		p.child(key).eachLeaf(visit)
	}
}

// hasUnknownSecret reports whether a value that is still to come is marked, in whole or in part.
func (p position) hasUnknownSecret() bool {
	if p.unknown == true || p.afterSensitive == true {
		return marked(p.unknown) && marked(p.afterSensitive)
	}
	return slices.ContainsFunc(p.keys(), func(key any) bool { return p.child(key).hasUnknownSecret() })
}

func (p position) child(key any) position {
	return position{at(p.before, key), at(p.after, key), at(p.unknown, key), at(p.beforeSensitive, key), at(p.afterSensitive, key)}
}

// keys lists the places below p, or nothing if p is compared as a whole.
func (p position) keys() []any {
	names, length := map[string]bool{}, 0
	for _, tree := range []any{p.before, p.after, p.unknown} {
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

func marked(marks any) bool { return slices.Contains(leaves(marks), true) }

// leaves lists the scalars of decoded JSON.
func leaves(tree any) (found []any) {
	switch tree := tree.(type) {
	case nil:
	case map[string]any:
		found = leaves(slices.Collect(maps.Values(tree)))
	case []any:
		for _, child := range tree {
			found = append(found, leaves(child)...)
		}
	default:
		found = []any{tree}
	}
	return found
}

func isScalar(v any) bool {
	switch v.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

func at(tree, key any) any {
	switch tree := tree.(type) {
	case map[string]any:
		if name, ok := key.(string); ok {
			return tree[name]
		}
	case []any:
		if i, ok := key.(int); ok && i < len(tree) {
			return tree[i]
		}
	}
	return nil
}
