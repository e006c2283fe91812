// Package preview makes up the outputs on which a deferred unit is planned before its dependencies are applied.
package preview

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/standin"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
)

// Source is a dependency whose outputs are still to change.
type Source struct {
	Unit string
	// Changes are those of its outputs. They are nil if it has no plan.
	Changes map[string]*tfjson.Change
	// StandIns are those that its own plan rests on.
	StandIns []standin.StandIn
}

// Outputs are those of one unit's preview. Its strings differ from one another, so that
// each can be told where it turns up. The zero value is ready, and safe for concurrent use.
type Outputs struct {
	mu       sync.Mutex
	foreseen map[string]map[string]cty.Value
	standIns []standin.StandIn
	// taken holds the texts that a new stand-in may not have.
	taken map[string]bool
}

// StandIns lists those that Foresee has made.
func (o *Outputs) StandIns() []standin.StandIn {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(o.standIns), func(a, b standin.StandIn) int { return cmp.Compare(a.Unit, b.Unit) })
}

// Foresee returns the outputs that the source will have, as far as its plan knows them. For the rest
// it gives a stand-in: the mock, or else a variation of the present value, since providers check their form.
func (o *Outputs) Foresee(source Source, state, mocks map[string]cty.Value) map[string]cty.Value {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.foreseen == nil {
		o.foreseen = map[string]map[string]cty.Value{}
		o.taken = map[string]bool{}
	}
	if o.foreseen[source.Unit] == nil {
		f := foresight{Outputs: o, unit: source.Unit, inherited: standin.Marks(source.StandIns, func(unit string) string { return unit })}
		o.foreseen[source.Unit] = f.outputs(source.Changes, state, mocks)
	}
	return o.foreseen[source.Unit]
}

// foresight works out the outputs of one source.
type foresight struct {
	*Outputs
	unit string
	// inherited finds the source's own stand-ins in its outputs.
	inherited *standin.Replacer
}

func (f foresight) outputs(changes map[string]*tfjson.Change, state, mocks map[string]cty.Value) map[string]cty.Value {
	present, mocked := treesOf(state), treesOf(mocks)
	for _, leaf := range jsontree.Leaves(present) {
		f.taken[jsontree.Text(leaf)] = true
	}
	if changes == nil {
		changes = map[string]*tfjson.Change{}
		for _, name := range jsontree.Names(present, mocked) {
			changes[name] = &tfjson.Change{AfterUnknown: true}
		}
	}
	outputs := map[string]cty.Value{}
	for name, value := range state {
		if change := changes[name]; change == nil || change.Actions.NoOp() {
			outputs[name] = value
		}
	}
	for _, name := range jsontree.Names(changes) {
		change := changes[name]
		if change.Actions.NoOp() {
			continue
		}
		mock, earlier := mocked[name], present[name]
		if plandiff.Marked(change.BeforeSensitive) || plandiff.Marked(change.AfterSensitive) {
			// This stand-in may become a secret, so it is no part of another value, and none is a part of it.
			earlier = nil
			mock = mapLeaves(mock, func(leaf any) any { return f.unlikeAnyWord(name, leaf) })
		}
		if tree := f.fill([]any{name}, plandiff.PositionOf(change), mock, earlier); tree != nil {
			outputs[name] = valueOf(tree)
		}
	}
	return outputs
}

// fill returns the planned value at a place, with a stand-in for each part that is unknown.
func (f foresight) fill(path []any, p plandiff.Position, mock, present any) any {
	if p.Unknown == true {
		var template any = f.word(path)
		if present != nil {
			template = present
		}
		if mock != nil {
			template = mock
		}
		return f.standIn(path, template)
	}
	switch after := p.After.(type) {
	case map[string]any:
		unknown, _ := p.Unknown.(map[string]any)
		mapping := map[string]any{}
		for _, name := range jsontree.Names(after, unknown) {
			mapping[name] = f.fill(below(path, name), p.Child(name), jsontree.At(mock, name), jsontree.At(present, name))
		}
		return mapping
	case []any:
		list := make([]any, len(after))
		for i := range after {
			list[i] = f.fill(below(path, i), p.Child(i), nearest(mock, i), nearest(present, i))
		}
		return list
	}
	if restsOnStandIn := !reflect.DeepEqual(f.inherited.Changed(nil, p.After), p.After); restsOnStandIn {
		return f.standIn(path, p.After)
	}
	return p.After
}

// word makes up a stand-in that holds no other.
func (f foresight) word(path ...any) string {
	sum := sha256.Sum256(fmt.Append(nil, f.unit, path))
	return fmt.Sprintf("standin%x", sum[:4])
}

var plainWord = regexp.MustCompile(`^[\w-]+$`)

// unlikeAnyWord keeps a mock that has a form, such as a URL or JSON, since code may take it apart.
func (f foresight) unlikeAnyWord(output string, mock any) any {
	if text, isText := mock.(string); isText && plainWord.MatchString(text) {
		return f.word(output, text)
	}
	return mock
}

func below(path []any, key any) []any { return append(slices.Clip(path), key) }

// nearest returns the element of a list at the index, or else its last.
func nearest(tree any, index int) any {
	list, _ := tree.([]any)
	if len(list) == 0 {
		return nil
	}
	return list[min(index, len(list)-1)]
}

func (f foresight) standIn(path []any, template any) any {
	value := mapLeaves(template, f.distinct)
	f.standIns = append(f.standIns, standin.StandIn{Unit: f.unit, Path: path, Value: json.RawMessage(jsontree.Encode(value))})
	return value
}

// distinct numbers a string that is taken, or too short to be found again.
func (f foresight) distinct(leaf any) any {
	template, isText := leaf.(string)
	if !isText || template == "" {
		return leaf
	}
	text := template
	for n := 2; f.taken[text] || len(text) < standin.MinBytes; n++ {
		text = fmt.Sprintf("%s-%d", template, n)
	}
	f.taken[text] = true
	return text
}

// Masked returns an output as a report may hold it.
func Masked(tree any, sensitive bool, mask func(string) string) any {
	if sensitive && !isFlat(tree) {
		// Its keys may be secrets that nothing else knows of.
		return run.Sensitive
	}
	masked := mapLeaves(tree, func(leaf any) any {
		text := jsontree.Text(leaf)
		switch {
		case sensitive:
			return run.Sensitive
		case mask(text) != text:
			return mask(text)
		}
		return leaf
	})
	// A secret may also be among the keys.
	if encoded := jsontree.Encode(masked); mask(encoded) != encoded {
		return run.Sensitive
	}
	return masked
}

func isFlat(tree any) bool {
	list, isList := tree.([]any)
	return isList && !slices.ContainsFunc(list, func(element any) bool { return !jsontree.IsScalar(element) })
}

func mapLeaves(tree any, change func(leaf any) any) any {
	switch tree := tree.(type) {
	case nil:
		return nil
	case map[string]any:
		mapping := make(map[string]any, len(tree))
		for _, name := range jsontree.Names(tree) {
			mapping[name] = mapLeaves(tree[name], change)
		}
		return mapping
	case []any:
		list := make([]any, len(tree))
		for i, element := range tree {
			list[i] = mapLeaves(element, change)
		}
		return list
	}
	return change(tree)
}

// treesOf leaves out a value that is not wholly known.
func treesOf(values map[string]cty.Value) map[string]any {
	trees := map[string]any{}
	for name, value := range values {
		if encoded, err := (ctyjson.SimpleJSONValue{Value: value}).MarshalJSON(); err == nil {
			trees[name] = jsontree.Decode(encoded)
		}
	}
	return trees
}

func valueOf(tree any) cty.Value {
	var value ctyjson.SimpleJSONValue
	if err := value.UnmarshalJSON([]byte(jsontree.Encode(tree))); err != nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return value.Value
}
