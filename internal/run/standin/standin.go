// Package standin holds what a preview has in place of outputs that are still to come. It marks
// those places for a reader, and puts the real outputs there once a later round has them.
package standin

import (
	"encoding/json"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/review"
)

// StandIn is a value that a preview was given for an output, or for a part of one.
type StandIn struct {
	// Unit has the output. It is named as in the report.
	Unit string `json:"unit"`
	// Path is the output's name, and then the names and indexes that lead to the part.
	Path  []any           `json:"path"`
	Value json.RawMessage `json:"value"`
}

// Outputs holds an object of outputs for each unit, by its name in the report.
type Outputs map[string]json.RawMessage

// name spells the output and the part of it.
func (s StandIn) name() string {
	name := ""
	for _, step := range s.Path {
		name = jsontree.ChildPath(name, step)
	}
	return name
}

// realIn returns what the stand-in stood for, or nil.
func (s StandIn) realIn(outputs any) any {
	for _, step := range s.Path {
		// An index is a float64 once it has been stored.
		if index, ok := step.(float64); ok {
			step = int(index)
		}
		outputs = partOf(outputs, step)
	}
	return outputs
}

// partOf is jsontree.At, where every part of a secret is one.
func partOf(output, key any) any {
	if output == review.Sensitive {
		return output
	}
	return jsontree.At(output, key)
}

// Marks returns a Replacer that names the output wherever its stand-in is. nameOf spells a unit for the reader.
func Marks(standIns []StandIn, nameOf func(unit string) string) *Replacer {
	r := newReplacer()
	for _, s := range standIns {
		value := jsontree.Decode(s.Value)
		mark := fmt.Sprintf("(output %s of %s)", s.name(), nameOf(s.Unit))
		if !jsontree.IsScalar(value) {
			mark = fmt.Sprintf("(from output %s of %s)", s.name(), nameOf(s.Unit))
		}
		for _, leaf := range jsontree.Leaves(value) {
			r.addScalar(leaf, mark)
		}
	}
	return r.sorted()
}

// Fills returns a Replacer that puts the real outputs in place of their stand-ins.
func Fills(standIns []StandIn, given Outputs) *Replacer {
	r := newReplacer()
	outputs := map[string]any{}
	for unit, encoded := range given {
		outputs[unit] = jsontree.Decode(encoded)
	}
	for _, s := range standIns {
		r.addTree(jsontree.Decode(s.Value), s.realIn(outputs[s.Unit]))
	}
	return r.sorted()
}
