package review

import (
	"fmt"
	"slices"
	"strings"
)

// Edit is what happens to one value, or one remark on a change.
type Edit []Line

// Kind is what a line says. The values are stored in a report's Code.
type Kind string

// The kinds. A view may leave out a line of Context, and still has every change.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
	Context Kind = "context"
	// Element is context that tells one element of a list from the others.
	Element Kind = "element"
	Note    Kind = "note"
)

// Line is a value at a path, a line of a text, or a note.
type Line struct {
	Kind Kind `json:"kind"`
	// Before and After are the value at Path. With neither, the lines of its text follow.
	Path   string `json:"path,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Number counts the lines of the later text from 1, or of the earlier for one that is removed. It is zero for any other line.
	Number int `json:"number,omitempty"`
	// Text is that line of a text, a note, or what is noted beside a value.
	Text string `json:"text,omitempty"`
}

// eachItsOwn stands in for the earlier values of a group's members, where those become unknown.
const eachItsOwn = "(each its own)"

// NoteOf returns an edit that only says something.
func NoteOf(format string, args ...any) Edit {
	return Edit{{Kind: Note, Text: fmt.Sprintf(format, args...)}}
}

var (
	signs     = map[Kind]string{Added: "+", Removed: "-", Changed: "~", Context: " ", Element: " ", Note: "#"}
	lineTones = map[Kind]Tone{Added: Growth, Removed: Danger, Changed: Caution, Context: Quiet, Element: Quiet}
)

// Sign is the character that a line of the kind begins with.
func (l Line) Sign() string { return signs[l.Kind] }

// Tone is that of the line's kind.
func (l Line) Tone() Tone { return lineTones[l.Kind] }

// IsOfText reports whether it is a line of a text.
func (l Line) IsOfText() bool { return l.Number > 0 }

// String spells the line for a terminal, which Printable has yet to make safe.
func (l Line) String() string {
	if l.IsOfText() {
		return "    " + l.Sign() + " " + l.Text
	}
	parts := []string{l.Sign(), l.Path}
	values := slices.DeleteFunc([]string{l.Before, l.After}, isEmpty)
	if l.Path != "" && len(values) > 0 {
		parts = append(parts, "=")
	}
	parts = append(parts, strings.Join(values, " -> "))
	if l.Kind == Note || l.Tone() == Quiet || l.Text == "" {
		parts = append(parts, l.Text)
	} else {
		parts = append(parts, "("+l.Text+")")
	}
	return strings.Join(slices.DeleteFunc(parts, isEmpty), " ")
}

func isEmpty(s string) bool { return s == "" }

// Changes counts the lines that are added or removed.
func (e Edit) Changes() int { return e.count(Added) + e.count(Removed) }

func (e Edit) count(kind Kind) (count int) {
	for _, l := range e {
		if l.Kind == kind {
			count++
		}
	}
	return count
}

// isAside holds for what is said of a list's only element. The lines around a text's change are more: they alone say where that is.
func (l Line) isAside() bool { return l.Kind == Context && !l.IsOfText() }

// identity is the same for edits that make the same change.
func (e Edit) identity() string {
	var b strings.Builder
	for _, l := range e {
		if l.isAside() {
			continue
		}
		if l.BecomesUnknown() {
			l.Before = ""
		}
		for _, part := range []string{string(l.Kind), l.Path, l.Before, l.After, l.Text} {
			fmt.Fprintf(&b, "%d:%s", len(part), part)
		}
	}
	return b.String()
}

// sharedWith returns an edit that is true of both e and another with its identity.
func (e Edit) sharedWith(other Edit) Edit {
	sameWords := func(a, b Line) bool {
		b.Number = a.Number
		return a == b
	}
	if slices.EqualFunc(e, other, sameWords) {
		return e
	}
	shared := e.withoutAsides()
	for i, l := range other.withoutAsides() {
		if l.Before != shared[i].Before {
			shared[i].Before = eachItsOwn
		}
	}
	return shared
}

func (e Edit) withoutAsides() Edit {
	return slices.DeleteFunc(slices.Clone(e), Line.isAside)
}

// BecomesUnknown holds for an ID or the like that the provider works out anew. What it was says little of the change.
func (l Line) BecomesUnknown() bool { return l.After == Unknown && l.Before != "" }
