package jsontree

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Absent is the index of an element in the list that lacks it.
const Absent = -1

// maxComparisons bounds the search for similar elements, which grows with the product of their numbers.
const maxComparisons = 10_000

// Pair is one element's index in an earlier list and in a later one.
type Pair struct {
	Before, After int
	// Moved means that it has changed places with others, and not only been shifted by them.
	Moved bool
}

// IsInBoth is false for an element that is inserted or removed.
func (p Pair) IsInBoth() bool { return p.Before != Absent && p.After != Absent }

// Index is the later one, unless the element is removed.
func (p Pair) Index() int {
	if p.After == Absent {
		return p.Before
	}
	return p.After
}

// Align matches the elements of two lists, so that one insertion is not taken for a change of all that follow.
// It pairs equal elements, then similar ones, and then those that take one another's place.
// The result has every index once, in the order of the later list, and a removed element where it stood.
func Align(before, after []any) []Pair {
	if len(before) == 1 && len(after) == 1 {
		return []Pair{{}}
	}
	a := alignment{
		before:    encodeAll(before),
		after:     encodeAll(after),
		earlierOf: slices.Repeat([]int{Absent}, len(after)),
		isPaired:  make([]bool, len(before)),
	}
	gaps := Gaps(a.before, a.after)
	a.pairBetween(gaps)
	a.pairEqual()
	a.pairSimilar(before, after)
	for _, gap := range gaps {
		a.pairInPlace(gap)
	}
	return a.pairs(gaps)
}

type alignment struct {
	// before and after hold each element as JSON.
	before, after []string
	// earlierOf gives each later element its earlier index, and isPaired says which of those are taken.
	earlierOf []int
	isPaired  []bool
}

func encodeAll(elements []any) []string {
	encoded := make([]string, len(elements))
	for i, element := range elements {
		encoded[i] = Encode(withoutEmpty(element))
	}
	return encoded
}

// withoutEmpty drops the fields of an object that hold nothing. When a list changes,
// providers spell those anew in all its elements, such as null for "".
func withoutEmpty(element any) any {
	object, isObject := element.(map[string]any)
	if !isObject {
		return element
	}
	object = maps.Clone(object)
	maps.DeleteFunc(object, func(_ string, value any) bool {
		list, isList := value.([]any)
		return value == nil || value == "" || isList && len(list) == 0
	})
	return object
}

func (a *alignment) pair(before, after int) {
	a.earlierOf[after] = before
	a.isPaired[before] = true
}

// unpaired lists the indexes within the span that have no partner yet.
func (a *alignment) unpaired(span lcs.Diff) (before, after []int) {
	for i := span.Start; i < span.End; i++ {
		if !a.isPaired[i] {
			before = append(before, i)
		}
	}
	for j := span.ReplStart; j < span.ReplEnd; j++ {
		if a.earlierOf[j] == Absent {
			after = append(after, j)
		}
	}
	return before, after
}

func (a *alignment) whole() lcs.Diff { return lcs.Diff{End: len(a.before), ReplEnd: len(a.after)} }

// pairBetween pairs the equal elements that lie outside the gaps.
func (a *alignment) pairBetween(gaps []lcs.Diff) {
	i, j := 0, 0
	for _, gap := range append(slices.Clip(gaps), lcs.Diff{Start: len(a.before)}) {
		for ; i < gap.Start; i, j = i+1, j+1 {
			a.pair(i, j)
		}
		i, j = gap.End, gap.ReplEnd
	}
}

func (a *alignment) pairEqual() {
	before, after := a.unpaired(a.whole())
	waiting := map[string][]int{}
	for _, i := range before {
		waiting[a.before[i]] = append(waiting[a.before[i]], i)
	}
	for _, j := range after {
		if equal := waiting[a.after[j]]; len(equal) > 0 {
			a.pair(equal[0], j)
			waiting[a.after[j]] = equal[1:]
		}
	}
}

// pairSimilar pairs elements that have at least half of their values in common, the closest first.
// It looks across gaps, because a set is sorted anew when one of its elements changes.
func (a *alignment) pairSimilar(before, after []any) {
	earlier, later := a.unpaired(a.whole())
	if count := len(earlier) * len(later); count == 0 || count > maxComparisons {
		return
	}
	type candidate struct {
		before, after int
		similarity    float64
	}
	var candidates []candidate
	laterFacts := make([]facts, len(later))
	for n, j := range later {
		laterFacts[n] = factsOf(after[j])
	}
	for _, i := range earlier {
		earlierFacts := factsOf(before[i])
		for n, j := range later {
			if similarity := earlierFacts.similarity(laterFacts[n]); similarity >= 0.5 {
				candidates = append(candidates, candidate{i, j, similarity})
			}
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return cmp.Compare(y.similarity, x.similarity) })
	for _, c := range candidates {
		if !a.isPaired[c.before] && a.earlierOf[c.after] == Absent {
			a.pair(c.before, c.after)
		}
	}
}

func (a *alignment) pairInPlace(gap lcs.Diff) {
	before, after := a.unpaired(gap)
	for n := range min(len(before), len(after)) {
		a.pair(before[n], after[n])
	}
}

func (a *alignment) pairs(gaps []lcs.Diff) []Pair {
	pairs := make([]Pair, 0, len(a.after))
	next := 0
	keepUpTo := func(end int) {
		for ; next < end; next++ {
			pairs = append(pairs, Pair{Before: a.earlierOf[next], After: next})
		}
	}
	for _, gap := range gaps {
		keepUpTo(gap.ReplStart)
		removed, _ := a.unpaired(gap)
		for _, i := range removed {
			pairs = append(pairs, Pair{Before: i, After: Absent})
		}
		// An element keeps its order if it comes from this gap, and from further on than the one before it.
		earliest := gap.Start
		for ; next < gap.ReplEnd; next++ {
			i := a.earlierOf[next]
			inOrder := earliest <= i && i < gap.End
			if inOrder {
				earliest = i
			}
			pairs = append(pairs, Pair{Before: i, After: next, Moved: i != Absent && !inOrder})
		}
	}
	keepUpTo(len(a.after))
	return pairs
}

// facts are an element's scalars, each with its path. Those that say nothing, and so are alike everywhere, are left out.
type facts map[string]bool

func factsOf(element any) facts {
	found := facts{}
	found.add("", element)
	return found
}

func (f facts) add(path string, tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for name, child := range tree {
			f.add(path+"."+name, child)
		}
	case []any:
		for _, child := range tree {
			f.add(path+"[]", child)
		}
	default:
		if tree != nil && tree != "" && tree != false {
			f[path+"="+Text(tree)] = true
		}
	}
}

func (f facts) similarity(other facts) float64 {
	shared := 0
	for fact := range f {
		if other[fact] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(f), len(other), 1))
}
