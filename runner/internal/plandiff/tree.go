package plandiff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A tree is decoded JSON: nil, a scalar, a []any or a map[string]any.

// Decode keeps numbers as they are written, and gives nil for what is no JSON.
func Decode(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

func encode(tree any) string {
	if tree == nil {
		return ""
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // It was decoded from JSON.
	return strings.TrimSuffix(encoded.String(), "\n")
}

// Text joins the keys and scalars of a tree, free of JSON's escapes.
func Text(tree any) string { return fmt.Sprint(tree) }

// Marked reports whether a tree of marks has a mark anywhere.
func Marked(marks any) bool { return slices.Contains(Leaves(marks), true) }

// Leaves lists the scalars of a tree.
func Leaves(tree any) []any {
	if IsScalar(tree) {
		return []any{tree}
	}
	var found []any
	switch tree := tree.(type) {
	case map[string]any:
		for _, child := range tree {
			found = append(found, Leaves(child)...)
		}
	case []any:
		for _, child := range tree {
			found = append(found, Leaves(child)...)
		}
	}
	return found
}

// IsScalar reports whether the tree is a string, a number or a boolean.
func IsScalar(tree any) bool {
	switch tree.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

// At returns the part of a tree that has the name or index, or nil.
func At(tree, key any) any {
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
