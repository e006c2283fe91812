package jsontree

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestAlignPairsEveryIndexOnceAndHidesNoNewOrder(t *testing.T) {
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		list := func() []any {
			elements := make([]any, rng.IntN([]int{3, 8, 300}[seed%3]))
			for i := range elements {
				elements[i] = map[string]any{"a": rng.IntN(3), "b": rng.IntN(3)}
			}
			return elements
		}
		before, after := list(), list()
		var earlier, later, kept []int
		unchanged := true
		for _, pair := range Align(before, after) {
			if pair.Before != Absent {
				earlier = append(earlier, pair.Before)
			}
			if pair.After != Absent {
				later = append(later, pair.After)
			}
			if pair.IsInBoth() && !pair.Moved {
				kept = append(kept, pair.Before)
			}
			unchanged = unchanged && pair.IsInBoth() && !pair.Moved && reflect.DeepEqual(before[pair.Before], after[pair.After])
		}
		slices.Sort(earlier)
		switch {
		case len(earlier) != len(before) || len(slices.Compact(earlier)) != len(before) || len(later) != len(after) || !slices.IsSorted(later):
			t.Fatalf("seed %d: the indexes are %v and %v", seed, earlier, later)
		case !slices.IsSorted(kept):
			t.Fatalf("seed %d: elements change places, and none has moved: %v", seed, kept)
		case unchanged != reflect.DeepEqual(before, after):
			t.Fatalf("seed %d: unchanged is %t", seed, unchanged)
		}
	}
}
