package review

import (
	"fmt"
	"slices"
	"strings"
)

// Limits bound each value of a plan by itself, so that a large one hides no other. No limit drops a resource.
type Limits struct {
	// Bytes bounds one value or line of text, Lines one value's lines, and Edits the values of one change.
	Bytes, Lines, Edits int
	// CodeLines bounds the diffs of all files together. Those that do not fit are only named.
	CodeLines int
}

// Usual are the limits of a view that can show the rest on request.
var Usual = Limits{Bytes: 2000, Lines: 200, Edits: 500, CodeLines: 50}

// tighter are tried in turn for a view of bounded size.
var tighter = []Limits{Usual, {Bytes: 300, Lines: 20, Edits: 50}, {Bytes: 120, Lines: 4, Edits: 6}, {Bytes: 120, Lines: 1}}

// Shortened returns a copy of the plan within the limits, and whether it lacks anything. Each cut is noted in its place.
func (p *Plan) Shortened(limits Limits) (_ *Plan, cut bool) {
	s := &shortener{Limits: limits}
	short := *p
	short.Failures = mapped(p.Failures, s.remark)
	short.Code = s.code(p.Code)
	short.Departures = mapped(p.Departures, s.departure)
	short.Losses = mapped(p.Losses, s.group)
	short.Outside = mapped(p.Outside, s.group)
	short.Changes = mapped(p.Changes, s.group)
	short.Later = mapped(p.Later, s.group)
	short.Warnings = mapped(p.Warnings, s.remark)
	return &short, s.cut
}

// Within is Shortened with the widest limits under which the plan's text has at most that many bytes.
// The text is longer only where its list of resources is.
func (p *Plan) Within(bytes int) (short *Plan, cut bool) {
	for _, limits := range tighter {
		if short, cut = p.Shortened(limits); len(short.Text()) <= bytes {
			break
		}
	}
	return short, cut
}

// Shortened returns the edit within the limits of bytes and lines.
func (e Edit) Shortened(limits Limits) Edit { return (&shortener{Limits: limits}).edit(e) }

// Clip cuts a value that is longer than limit, and says by how much.
func Clip(value string, limit int) string {
	if len(value) <= limit {
		return value
	}
	return fmt.Sprintf("%s%s (shortened by %d bytes)", strings.ToValidUTF8(value[:limit], ""), ellipsis, len(value)-limit)
}

type shortener struct {
	Limits
	cut bool
}

func mapped[T any](items []T, change func(T) T) []T {
	changed := slices.Clone(items)
	for i, item := range changed {
		changed[i] = change(item)
	}
	return changed
}

func (s *shortener) clip(value string, limit int) string {
	s.cut = s.cut || len(value) > limit
	return Clip(value, limit)
}

// remark leaves more room than a value has, since an error runs over several lines.
func (s *shortener) remark(r Remark) Remark {
	r.Text = s.clip(r.Text, 10*s.Bytes)
	return r
}

func (s *shortener) departure(d Departure) Departure {
	d.Previewed = s.clip(d.Previewed, s.Bytes)
	d.Planned = s.clip(d.Planned, s.Bytes)
	return d
}

func (s *shortener) group(g Group) Group {
	g.Edits = s.edits(g.Edits)
	g.Variants = mapped(g.Variants, func(v Variant) Variant {
		v.Edits = s.edits(v.Edits)
		return v
	})
	return g
}

func (s *shortener) edits(edits []Edit) []Edit {
	kept := mapped(edits[:min(len(edits), s.Edits)], s.edit)
	more := len(edits) - len(kept)
	s.cut = s.cut || more > 0
	if more > 0 && s.Edits > 0 {
		kept = append(kept, NoteOf("shortened by %s", Count(more, "value")))
	}
	return kept
}

func (s *shortener) edit(e Edit) Edit {
	kept := mapped(e[:min(len(e), s.Lines)], func(l Line) Line {
		if l.BecomesUnknown() {
			l.Before = abridge(l.Before, maxFieldBytes)
		}
		l.Before = s.clip(l.Before, s.Bytes)
		l.After = s.clip(l.After, s.Bytes)
		l.Text = s.clip(l.Text, s.Bytes)
		return l
	})
	if more := len(e) - len(kept); more > 0 {
		s.cut = true
		kept = append(kept, NoteOf("shortened by %s", Count(more, "line"))...)
	}
	return kept
}

// code shows all diffs or none, since a part of the code could pass for the whole.
func (s *shortener) code(c *Code) *Code {
	if c == nil {
		return nil
	}
	total := 0
	for _, f := range c.Files {
		total += len(f.Lines)
	}
	short := *c
	short.Files = mapped(c.Files, func(f File) File {
		if total <= s.CodeLines {
			f.Lines = s.edit(f.Lines)
			return f
		}
		s.cut = true
		added, removed := f.Tally()
		f.Lines = NoteOf("+%d -%d", added, removed)
		return f
	})
	return &short
}
