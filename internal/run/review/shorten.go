package review

import (
	"cmp"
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
	// valueBytes, if set, is about how much of one value is kept, and a quarter of how much of one change.
	valueBytes int
}

// Usual are the limits of a view that can show the rest on request.
var Usual = Limits{Bytes: 2000, Lines: 200, Edits: 500, CodeLines: 50}

// valueBudgets are tried in turn for a view of bounded size. So the largest values are shortened first.
var valueBudgets = []int{0, 32_000, 8000, 2000, 500, 120}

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
	limits := Usual
	for _, budget := range valueBudgets {
		limits.valueBytes = budget
		limits.Bytes = min(Usual.Bytes, cmp.Or(budget, Usual.Bytes))
		if short, cut = p.Shortened(limits); len(short.Text()) <= bytes {
			return short, cut
		}
	}
	limits.Edits = 0
	return p.Shortened(limits)
}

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

func (s *shortener) edits(edits []Edit) (kept []Edit) {
	size := 0
	for _, edit := range edits {
		if len(kept) == s.Edits || s.valueBytes > 0 && size > 4*s.valueBytes {
			s.cut = true
			return append(kept, NoteOf("shortened by %s", Count(len(edits)-len(kept), "value")))
		}
		edit = s.edit(edit)
		kept = append(kept, edit)
		size += edit.size()
	}
	return kept
}

// edit leaves out removed lines first, since what a text becomes matters more than what it was.
func (s *shortener) edit(e Edit) (kept Edit) {
	removals := max(s.Lines-(len(e)-e.count(Removed)), s.Lines/4)
	size := 0
	for _, l := range e {
		if len(kept) == s.Lines || s.valueBytes > 0 && size > s.valueBytes {
			break
		}
		if l.Kind == Removed {
			removals--
		}
		if l.Kind != Removed || removals >= 0 {
			kept = append(kept, s.line(l))
			size += kept[len(kept)-1:].size()
		}
	}
	if more := len(e) - len(kept); more > 0 {
		s.cut = true
		kept = append(kept, NoteOf("shortened by %s", Count(more, "line"))...)
	}
	return kept
}

func (s *shortener) line(l Line) Line {
	if l.BecomesUnknown() {
		l.Before = abridge(l.Before, maxFieldBytes)
	}
	l.Path = s.clip(l.Path, s.Bytes)
	l.Before = s.clip(l.Before, s.Bytes)
	l.After = s.clip(l.After, s.Bytes)
	l.Text = s.clip(l.Text, s.Bytes)
	return l
}

func (e Edit) size() (bytes int) {
	for _, l := range e {
		bytes += len(l.Path) + len(l.Before) + len(l.After) + len(l.Text)
	}
	return bytes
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
		if total <= s.CodeLines || f.Added+f.Removed == 0 {
			f.Lines = s.edit(f.Lines)
			return f
		}
		s.cut = true
		f.Lines = NoteOf("+%d -%d", f.Added, f.Removed)
		return f
	})
	return &short
}
