package standin

import (
	"reflect"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// maxReordered is the longest list whose elements are sought in another order, which takes time by the square.
const maxReordered = 200

// Mismatch is a place in which a planned value is not the previewed one. Both are JSON, or empty.
type Mismatch struct{ Path, Expected, Planned string }

// Compare lists where planned differs from previewed with its stand-ins replaced. earlier is
// the value that the preview began from: what it leaves as it was has shown no mark, and so is not replaced.
func (r *Replacer) Compare(path string, earlier, previewed, planned any) []Mismatch {
	expected := previewed
	if !reflect.DeepEqual(earlier, previewed) {
		expected = r.Tree(previewed)
	}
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
	if _, isWhole := r.Whole(previewed); isWhole {
		return nil, false
	}
	switch previewed := previewed.(type) {
	case map[string]any:
		planned, ok := planned.(map[string]any)
		return r.compareMaps(path, earlier, previewed, planned), ok
	case []any:
		earlier, _ := earlier.([]any)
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

func documentIn(tree any) (any, bool) {
	text, _ := tree.(string)
	return jsontree.Document(text)
}

func (r *Replacer) compareMaps(path string, earlier any, previewed, planned map[string]any) (found []Mismatch) {
	expectedNames := map[string]bool{}
	for _, name := range jsontree.Names(previewed) {
		filled := name
		if jsontree.At(earlier, name) == nil {
			filled = r.Text(name)
		}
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

// compareLists lets an element with a stand-in be anywhere, since a set is sorted by its real values. The others keep their order.
func (r *Replacer) compareLists(path string, earlier, previewed, planned []any) []Mismatch {
	earlierOf := make([]any, len(previewed))
	for _, pair := range jsontree.Align(earlier, previewed) {
		if pair.IsInBoth() {
			earlierOf[pair.After] = earlier[pair.Before]
		}
	}
	compare := func(i int, element any) []Mismatch {
		return r.Compare(jsontree.ChildPath(path, i), earlierOf[i], previewed[i], element)
	}
	var inOrder []Mismatch
	for i := range previewed {
		inOrder = append(inOrder, compare(i, planned[i])...)
	}
	if len(inOrder) == 0 || len(previewed) > maxReordered {
		return inOrder
	}
	var fixed []any
	rest := slices.Clone(planned)
	for i, element := range previewed {
		if reflect.DeepEqual(r.Tree(element), element) {
			fixed = append(fixed, element)
			continue
		}
		at := slices.IndexFunc(rest, func(candidate any) bool { return len(compare(i, candidate)) == 0 })
		if at < 0 {
			return inOrder
		}
		rest = slices.Delete(rest, at, at+1)
	}
	if !slices.EqualFunc(fixed, rest, reflect.DeepEqual) {
		return inOrder
	}
	return nil
}

// isSpeltAlike admits what the type of an attribute does to an output: a number becomes a string, and a list a sorted set.
func isSpeltAlike(output, planned any) bool {
	if jsontree.IsScalar(output) && jsontree.IsScalar(planned) {
		return jsontree.Text(output) == jsontree.Text(planned)
	}
	outputs, wasList := output.([]any)
	elements, isList := planned.([]any)
	return wasList && isList && slices.Equal(sortedJSON(outputs), sortedJSON(elements))
}

func sortedJSON(elements []any) (encoded []string) {
	for _, element := range elements {
		encoded = append(encoded, jsontree.Encode(element))
	}
	slices.Sort(encoded)
	return encoded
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
