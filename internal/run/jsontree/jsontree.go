// Package jsontree reads and compares decoded JSON. A tree is nil, a scalar, a []any or a map[string]any.
package jsontree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

const maxDepth = 64

// Decode keeps numbers as they are written, and gives nil for what is no JSON.
func Decode(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

// Encode is empty for nil.
func Encode(tree any) string {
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

// Document decodes a text that is one JSON object or array. It refuses one that IsTooDeep,
// and one that repeats a key, since decoding would hide a value that another reader may go by.
func Document(text string) (tree any, ok bool) {
	trimmed := strings.TrimSpace(text)
	isCompound := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	if !isCompound || !json.Valid([]byte(trimmed)) {
		return nil, false
	}
	keys, depth := measure(trimmed)
	tree = Decode([]byte(trimmed))
	return tree, depth <= maxDepth && countKeys(tree) == keys
}

func countKeys(tree any) (count int) {
	switch tree := tree.(type) {
	case map[string]any:
		for _, child := range tree {
			count += 1 + countKeys(child)
		}
	case []any:
		for _, child := range tree {
			count += countKeys(child)
		}
	}
	return count
}

// measure returns how many keys valid JSON has, and how deep it is nested. Outside its strings, a colon follows each key.
func measure(document string) (keys, depth int) {
	inString, level := false, 0
	for i := 0; i < len(document); i++ {
		switch c := document[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == ':':
			keys++
		case c == '{' || c == '[':
			level++
			depth = max(depth, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return keys, depth
}

// IsTooDeep reports whether valid JSON is nested further than is compared part by part, which takes time by depth times size.
func IsTooDeep(document string) bool {
	_, depth := measure(document)
	return depth > maxDepth
}
