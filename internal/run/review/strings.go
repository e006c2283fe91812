package review

import (
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// maxPlainBytes is the longest value that is shown whole when it can be told by its parts.
const maxPlainBytes = 120

// compareStrings tells two encoded values by the parts in which they differ.
// It returns nil where they are no strings, or read best as they are.
func compareStrings(path, encodedBefore, encodedAfter string) Edit {
	mayHaveParts := len(encodedBefore)+len(encodedAfter) > maxPlainBytes || strings.Contains(encodedBefore+encodedAfter, `\`)
	if !mayHaveParts {
		return nil
	}
	before, wasString := stringIn(encodedBefore)
	after, isString := stringIn(encodedAfter)
	wasThere, isThere := encodedBefore != "", encodedAfter != ""
	if !wasString || !isString {
		return nil
	}
	if wasThere && isThere && before == after {
		return Edit{{Kind: Changed, Path: path, Text: "only a masked part differs"}}
	}
	earlier, wasDocument := jsontree.Document(before)
	later, isDocument := jsontree.Document(after)
	switch {
	case wasDocument == wasThere && isDocument == isThere:
		return compareDocuments(path, side{earlier, wasThere}, side{later, isThere})
	case hasLines(before) || hasLines(after):
		return append(Edit{{Kind: kindOf(wasThere, isThere), Path: path}}, CompareText(before, after)...)
	case wasThere && isThere && max(len(before), len(after)) > maxPlainBytes:
		var lines Edit
		for _, e := range excerpts(before, after) {
			lines = append(lines, valueLine(path, jsontree.Encode(e.before), jsontree.Encode(e.after)))
		}
		return lines
	}
	return nil
}

func hasLines(text string) bool { return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") }

// side is a place in one of two documents. In JSON, a null is not the same as no value.
type side struct {
	tree    any
	present bool
}

func (s side) encode() string {
	if s.present && s.tree == nil {
		return "null"
	}
	return jsontree.Encode(s.tree)
}

func (s side) field(name string) side {
	mapping, _ := s.tree.(map[string]any)
	tree, present := mapping[name]
	return side{tree, present}
}

func elementAt(list []any, index int) side {
	if index == jsontree.Absent {
		return side{}
	}
	return side{list[index], true}
}

// compareDocuments tells the JSON in two strings by path.
func compareDocuments(path string, before, after side) Edit {
	var d documentDiffer
	d.compare(path, before, after)
	if len(d.edits) == 0 {
		return Edit{{Kind: Changed, Path: path, Text: "the same JSON, written differently"}}
	}
	elements := newSurroundings(path, nil)
	if before.present {
		elements = newSurroundings(path, after.tree)
	}
	for _, edit := range d.edits {
		elements.touch(edit[0].Path)
	}
	var lines Edit
	for _, edit := range d.edits {
		lines = append(append(lines, elements.introduce(edit[0].Path)...), edit...)
	}
	return lines
}

type documentDiffer struct{ edits []Edit }

func (d *documentDiffer) compare(path string, before, after side) {
	earlierMap, wasMap := before.tree.(map[string]any)
	laterMap, isMap := after.tree.(map[string]any)
	earlierList, wasList := before.tree.([]any)
	laterList, isList := after.tree.([]any)
	isOneSided := !before.present || !after.present
	switch {
	case isOneSided && len(before.encode()+after.encode()) <= maxFoldedBytes:
		d.compareWhole(path, before, after)
	case wasMap == before.present && isMap == after.present:
		for _, name := range jsontree.Names(earlierMap, laterMap) {
			d.compare(jsontree.ChildPath(path, name), before.field(name), after.field(name))
		}
	case wasList == before.present && isList == after.present:
		d.compareElements(path, earlierList, laterList)
	default:
		d.compareWhole(path, before, after)
	}
}

func (d *documentDiffer) compareElements(path string, before, after []any) {
	for _, pair := range jsontree.Align(before, after) {
		elementPath := jsontree.ChildPath(path, pair.Index())
		if pair.Moved {
			d.edits = append(d.edits, Edit{valueLine(elementPath, AtIndex(pair.Before), AtIndex(pair.After))})
		}
		d.compare(elementPath, elementAt(before, pair.Before), elementAt(after, pair.After))
	}
}

func (d *documentDiffer) compareWhole(path string, before, after side) {
	earlier, later := before.encode(), after.encode()
	if earlier == later {
		return
	}
	lines := compareStrings(path, earlier, later)
	if lines == nil {
		lines = Edit{valueLine(path, earlier, later)}
	}
	d.edits = append(d.edits, lines)
}
