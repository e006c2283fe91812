package standin

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// sides are one value as a preview has it, as its reader is shown it, and as the later round plans it.
type sides struct{ previewed, shown, planned any }

// generator makes a plan that departs from its preview at the leaf with the number astray, if it has that many.
type generator struct {
	*rand.Rand
	leaves, astray int
}

func (g *generator) value(depth int) sides {
	switch kind := g.IntN(6); {
	case depth == 0 || kind < 2:
		return g.leaf()
	case kind == 2:
		inner := g.mapping(depth)
		return sides{jsontree.Encode(inner.previewed), jsontree.Encode(inner.shown), jsontree.Encode(inner.planned)}
	case kind == 3:
		var previewed, shown, planned []any
		for range 1 + g.IntN(3) {
			element := g.value(depth - 1)
			previewed, shown, planned = append(previewed, element.previewed), append(shown, element.shown), append(planned, element.planned)
		}
		return sides{previewed, shown, planned}
	}
	return g.mapping(depth)
}

func (g *generator) mapping(depth int) sides {
	previewed, shown, planned := map[string]any{}, map[string]any{}, map[string]any{}
	for i := range 1 + g.IntN(3) {
		field, name := g.value(depth-1), fmt.Sprint("k", i)
		previewed[name], shown[name], planned[name] = field.previewed, field.shown, field.planned
	}
	return sides{previewed, shown, planned}
}

func (g *generator) leaf() sides {
	leaf := []sides{
		{"mock", "(output id of up)", "real"},
		{"a/mock-2/b", "a/(output arn of up)/b", "a/other/b"},
		{"mocking", "mocking", "mocking"},
		{false, false, false},
		{"", "", ""},
	}[g.IntN(5)]
	g.leaves++
	if g.leaves == g.astray {
		leaf.planned = "astray"
	}
	return leaf
}

func TestWhatIsFilledWasMarkedAndAllElseIsHeld(t *testing.T) {
	standIns := []StandIn{{"up", []any{"id"}, json.RawMessage(`"mock"`)}, {"up", []any{"arn"}, json.RawMessage(`"mock-2"`)}}
	marks := Marks(standIns, func(unit string) string { return unit })
	fills := Fills(standIns, Outputs{"up": json.RawMessage(`{"id": "real", "arn": "other"}`)})
	for seed := range uint64(2000) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		g.astray = g.IntN(8)
		v := g.value(4)
		if got := jsontree.Encode(marks.Changed(nil, v.previewed)); got != jsontree.Encode(v.shown) {
			t.Fatalf("seed %d is shown as %s", seed, got)
		}
		departs := 0 < g.astray && g.astray <= g.leaves
		if found := fills.Compare("", nil, v.previewed, v.planned); (len(found) > 0) != departs {
			t.Fatalf("seed %d: %s against %s gives %v", seed, jsontree.Encode(v.previewed), jsontree.Encode(v.planned), found)
		}
	}
}

// This would not end if each level compared its element twice.
func TestADeepListIsComparedOnce(t *testing.T) {
	nested := func(leaf string) any {
		return jsontree.Decode([]byte(strings.Repeat("[", 60) + leaf + strings.Repeat("]", 60)))
	}
	fills := Fills([]StandIn{{"up", []any{"id"}, json.RawMessage(`"mock"`)}}, Outputs{"up": json.RawMessage(`{"id": "real"}`)})
	if found := fills.Compare("", nil, nested(`"mock"`), nested(`"other"`)); len(found) != 1 {
		t.Errorf("got %v", found)
	}
}
