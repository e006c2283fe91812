package standin

import (
	"reflect"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// maxReordered is the longest list whose elements are sought in another order, which takes time by the square.
const maxReordered = 200

// Mismatch is a place in which a planned value is not the previewed one. Both are JSON, or empty.
type Mismatch struct{ Path, Expected, Planned string }

// Compare lists where planned differs from previewed with its stand-ins replaced. earlier is the value that the preview began from.
func (r *Replacer) Compare(path string, earlier, previewed, planned any) []Mismatch {
	expected := r.Changed(earlier, previewed)
	if reflect.DeepEqual(expected, previewed) {
		return Differences(path, previewed, planned)
	}
	found, comparedByParts := r.compareParts(path, earlier, previewed, planned)
	switch {
	case comparedByParts:
		return found
	case isSpeltAlike(expected, planned):
		return nil
	}
	return Differences(path, expected, planned)
}

// compareParts reports false unless both values have parts of one kind, and the preview is no stand-in as a whole.
func (r *Replacer) compareParts(path string, earlier, previewed, planned any) (found []Mismatch, ok bool) {
	if _, isWhole := r.whole(previewed); isWhole {
		return nil, false
	}
	switch previewed := previewed.(type) {
	case map[string]any:
		planned, ok := planned.(map[string]any)
		return r.compareMaps(path, earlier, previewed, planned), ok
	case []any:
		planned, ok := planned.([]any)
		if !ok || len(planned) != len(previewed) {
			return nil, false
		}
		return r.compareLists(path, earlier, previewed, planned), true
	case string:
		previewedDocument, wasDocument := documentIn(previewed)
		plannedDocument, isDocument := documentIn(planned)
		if !wasDocument || !isDocument {
			return nil, false
		}
		earlierDocument, _ := documentIn(earlier)
		return r.Compare(path, earlierDocument, previewedDocument, plannedDocument), true
	}
	return nil, false
}

func (r *Replacer) compareMaps(path string, earlier any, previewed, planned map[string]any) (found []Mismatch) {
	expectedNames := map[string]bool{}
	for _, name := range jsontree.Names(previewed) {
		filled := r.key(earlier, name)
		expectedNames[filled] = true
		found = append(found, r.Compare(jsontree.ChildPath(path, filled), jsontree.At(earlier, name), previewed[name], planned[filled])...)
	}
	for _, name := range jsontree.Names(planned) {
		if !expectedNames[name] {
			found = append(found, Differences(jsontree.ChildPath(path, name), nil, planned[name])...)
		}
	}
	return found
}

// compareLists lets an element with a stand-in be anywhere in what may be a set, which is sorted by its real values. The others keep their order.
func (r *Replacer) compareLists(path string, earlier any, previewed, planned []any) []Mismatch {
	earlierOf := earlierElements(earlier, previewed)
	compare := func(i, j int) []Mismatch {
		return r.Compare(jsontree.ChildPath(path, i), earlierOf[i], previewed[i], planned[j])
	}
	inPlace := make([][]Mismatch, len(previewed))
	for i := range previewed {
		inPlace[i] = compare(i, i)
	}
	inOrder := slices.Concat(inPlace...)
	if len(inOrder) == 0 || len(previewed) > maxReordered || !mayBeSet(planned) {
		return inOrder
	}
	// Comparing an element with the one in its place again would double the time at each level.
	matches := func(i, j int) bool { return i == j && len(inPlace[i]) == 0 || i != j && len(compare(i, j)) == 0 }
	var fixed []any
	rest := make([]int, len(planned))
	for j := range rest {
		rest[j] = j
	}
	for i, element := range previewed {
		if reflect.DeepEqual(r.Changed(earlierOf[i], element), element) {
			fixed = append(fixed, element)
			continue
		}
		at := slices.IndexFunc(rest, func(j int) bool { return matches(i, j) })
		if at < 0 {
			return inOrder
		}
		rest = slices.Delete(rest, at, at+1)
	}
	if !slices.EqualFunc(fixed, rest, func(element any, j int) bool { return reflect.DeepEqual(element, planned[j]) }) {
		return inOrder
	}
	return nil
}

// mayBeSet goes by the order, since a plan has no types. That of a set of objects cannot be told from outside.
func mayBeSet(list []any) bool {
	return !slices.ContainsFunc(list, jsontree.IsScalar) || slices.IsSortedFunc(list, compareTexts)
}

func compareTexts(a, b any) int { return strings.Compare(jsontree.Text(a), jsontree.Text(b)) }

// isSpeltAlike admits what the type of an attribute does to an output: a number becomes a string, and a list a sorted set.
func isSpeltAlike(output, planned any) bool {
	if jsontree.IsScalar(output) && jsontree.IsScalar(planned) {
		return compareTexts(output, planned) == 0
	}
	outputs, wasList := output.([]any)
	elements, isList := planned.([]any)
	return wasList && isList && reflect.DeepEqual(slices.SortedFunc(slices.Values(outputs), compareTexts), elements)
}

// Differences is Compare for values that have no stand-ins.
func Differences(path string, expected, planned any) (found []Mismatch) {
	if reflect.DeepEqual(expected, planned) {
		return nil
	}
	expectedMap, wasMap := expected.(map[string]any)
	plannedMap, isMap := planned.(map[string]any)
	expectedList, wasList := expected.([]any)
	plannedList, isList := planned.([]any)
	switch {
	case wasMap && isMap:
		for _, name := range jsontree.Names(expectedMap, plannedMap) {
			found = append(found, Differences(jsontree.ChildPath(path, name), expectedMap[name], plannedMap[name])...)
		}
	case wasList && isList && len(expectedList) == len(plannedList):
		for i := range plannedList {
			found = append(found, Differences(jsontree.ChildPath(path, i), expectedList[i], plannedList[i])...)
		}
	}
	if len(found) > 0 {
		return found
	}
	return []Mismatch{{Path: path, Expected: jsontree.Encode(expected), Planned: jsontree.Encode(planned)}}
}
