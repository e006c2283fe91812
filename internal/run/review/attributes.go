package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// maxFoldedBytes is the longest line that tells a whole list element.
const maxFoldedBytes = 200

// Attribute is one changed value, as a report has it.
type Attribute struct {
	// Before and After are JSON, a stand-in such as Sensitive, or empty.
	Path, Before, After string
	// Element is the path of the list element that it is a part of, if that is inserted or removed as a whole.
	Element string
	Notes   []string
}

// EditsOf says what the attributes of one change do. The object after the change
// may be nil. It tells which element of a list is meant, since an index does not.
func EditsOf(attributes []Attribute, after any) []Edit {
	var edits []Edit
	var unknown, empty []string
	elements := newSurroundings("", after)
	for _, a := range attributes {
		elements.touch(a.Path)
	}
	for len(attributes) > 0 {
		a := attributes[0]
		line, count := foldElement(attributes)
		isBare := a.Path != "" && len(a.Notes) == 0
		switch {
		case count > 0:
			edits = append(edits, append(elements.introduce(a.Element), line))
		case isBare && a.Before == "" && a.After == Unknown:
			unknown = append(unknown, a.Path)
		case isBare && isNothing(a.Before+a.After):
			empty = append(empty, a.Path)
		default:
			edits = append(edits, append(elements.introduce(cmp.Or(a.Element, a.Path)), a.lines()...))
		}
		attributes = attributes[max(count, 1):]
	}
	if len(empty) > 0 {
		edits = append(edits, NoteOf("empty: %s", strings.Join(empty, ", ")))
	}
	if len(unknown) > 0 {
		edits = append(edits, NoteOf("known after apply: %s", strings.Join(unknown, ", ")))
	}
	return edits
}

func isNothing(value string) bool { return value == `""` || value == "[]" || value == "{}" }

// foldElement tells the list element that the attributes begin with on one line, without what is empty in it.
// It returns how many attributes that takes, which is zero if they do not begin an element that fits.
func foldElement(attributes []Attribute) (_ Line, count int) {
	first := attributes[0]
	if first.Element == "" || first.Element == first.Path {
		return Line{}, 0
	}
	var fields, notes []string
	length := 0
	for _, a := range attributes {
		if a.Element != first.Element || (a.Before == "") != (first.Before == "") {
			break
		}
		count++
		if value := a.Before + a.After; !isNothing(value) {
			field := strings.TrimPrefix(strings.TrimPrefix(a.Path, a.Element), ".") + " = " + value
			fields = append(fields, field)
			length += len(field)
		}
		if length > maxFoldedBytes {
			return Line{}, 0
		}
		notes = append(notes, a.Notes...)
	}
	slices.Sort(notes)
	whole := Attribute{Path: first.Element, Notes: slices.Compact(notes)}
	if first.Before == "" {
		whole.After = "{" + strings.Join(fields, ", ") + "}"
	} else {
		whole.Before = "{" + strings.Join(fields, ", ") + "}"
	}
	return whole.plain(), count
}

// Parts tells JSON, a text or a long string by the parts in which it differs. It is nil for any other value.
func (a Attribute) Parts() Edit { return compareStrings(a.Path, a.Before, a.After, 0) }

func (a Attribute) lines() Edit {
	lines := a.Parts()
	if lines == nil {
		return Edit{a.plain()}
	}
	if len(a.Notes) > 0 {
		lines = append(lines, NoteOf("%s: %s", cmp.Or(a.Path, "the value"), strings.Join(a.Notes, "; "))...)
	}
	return lines
}

func (a Attribute) plain() Line {
	line := valueLine(a.Path, a.Before, a.After)
	line.Text = strings.Join(a.Notes, "; ")
	return line
}

func valueLine(path, before, after string) Line {
	return Line{Kind: kindOf(before != "", after != ""), Path: path, Before: before, After: after}
}

func kindOf(wasThere, isThere bool) Kind {
	switch {
	case !wasThere:
		return Added
	case !isThere:
		return Removed
	}
	return Changed
}

// stringIn decodes one side of an attribute. It reports false for a value that is there and is no string.
func stringIn(encoded string) (text string, ok bool) {
	if !strings.HasPrefix(encoded, `"`) {
		return "", encoded == ""
	}
	text, ok = jsontree.Decode([]byte(encoded)).(string)
	return text, ok
}
