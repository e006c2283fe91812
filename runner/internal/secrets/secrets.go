// Package secrets finds the sensitive values in variables, plans and states, and has the gate mask them.
//
// OpenTofu hides a sensitive value only where it has marked it. So the gate is told each one
// as soon as a module, a plan or a state gives it, and masks it everywhere.
package secrets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// ConcealVariable masks a value that is offered to a sensitive variable of the unit.
func ConcealVariable(gate *capability.Gate, unit, name string, value cty.Value) {
	origin := variableOrigin(name, unit)
	for _, inner := range cty.DeepValues(value) {
		if !inner.IsKnown() || inner.IsNull() {
			continue
		}
		switch {
		case inner.Type() == cty.String:
			concealDocuments(gate, origin, inner.AsString())
		case inner.Type() == cty.Number:
			concealTree(gate, origin, inner.AsBigFloat().Text('f', -1))
		}
	}
}

// ConcealOutputs masks those of a unit's outputs that are sensitive.
func ConcealOutputs(gate *capability.Gate, unit string, outputs map[string]tofu.Output) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if outputs[name].Sensitive {
			concealDocuments(gate, outputOrigin(name, unit), jsontree.Decode(outputs[name].Value))
		}
	}
}

// ConcealState masks all that a unit's state marks as sensitive.
func ConcealState(gate *capability.Gate, unit string, state *tofu.State) {
	ConcealOutputs(gate, unit, state.Outputs)
	for address, value := range state.SensitiveAttributes() {
		concealAttribute(gate, attributeOrigin(address, unit), value)
	}
}

// ConcealAttribute masks a value that the schema of the resource at the address marks as sensitive.
func ConcealAttribute(gate *capability.Gate, unit, address string, value any) {
	concealAttribute(gate, attributeOrigin(address, unit), value)
}

// anyAddress is no secret, even as part of one. Hiding it would hide a rule that lets everyone in.
const anyAddress = "0.0.0.0/0"

// concealTree has every scalar of decoded JSON masked.
func concealTree(gate *capability.Gate, origin string, tree any) {
	for _, leaf := range jsontree.Leaves(tree) {
		if text := fmt.Sprint(leaf); text != anyAddress {
			gate.ConcealFrom(origin, text)
		}
	}
}

// concealDocuments also masks the values inside strings of JSON, which OpenTofu prints taken apart.
func concealDocuments(gate *capability.Gate, origin string, tree any) {
	concealTree(gate, origin, tree)
	for _, leaf := range jsontree.Leaves(tree) {
		if text, ok := leaf.(string); ok && strings.ContainsAny(text, "{[") {
			concealTree(gate, origin, jsontree.Decode([]byte(text)))
		}
	}
}

// concealAttribute takes apart only JSON that is flat, as a stored login is.
// Masking each word of a marked policy would blind the review of all other policies.
func concealAttribute(gate *capability.Gate, origin string, tree any) {
	concealTree(gate, origin, tree)
	for _, leaf := range jsontree.Leaves(tree) {
		text, _ := leaf.(string)
		if !strings.Contains(text, "{") {
			continue
		}
		object, _ := jsontree.Decode([]byte(text)).(map[string]any)
		if isFlat(object) {
			concealTree(gate, origin, object)
		}
	}
}

func isFlat(object map[string]any) bool {
	for _, member := range object {
		if member != nil && !jsontree.IsScalar(member) {
			return false
		}
	}
	return true
}

func variableOrigin(name, unit string) string {
	return fmt.Sprintf("the sensitive variable %q of %s", name, unit)
}

func outputOrigin(name, unit string) string {
	return fmt.Sprintf("the sensitive output %q of %s", name, unit)
}

func attributeOrigin(address, unit string) string {
	return fmt.Sprintf("a sensitive attribute of %s in %s", run.BlockAddress(address), unit)
}
