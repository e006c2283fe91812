package review

import (
	"fmt"
	"strings"
)

const (
	// width is where a list of names goes on in the next line.
	width = 110
	// maxUnindexedRows is the longest account of losses that is not preceded by a list of them.
	maxUnindexedRows = 30
	// maxNamedUnits is how many units are named where nothing happens to them.
	maxNamedUnits = 20
)

// Row is one line of a plan's text. Nothing in it can move a terminal's cursor or start a line.
type Row struct {
	Tone Tone
	Text string
}

// Text writes the plan for a terminal without colours.
func (p *Plan) Text() string {
	var b strings.Builder
	for _, row := range p.Rows() {
		b.WriteString(row.Text + "\n")
	}
	return b.String()
}

// Rows lays the plan out for a terminal. Only our own words begin at the margin.
func (p *Plan) Rows() []Row {
	t := layout{unitCount: len(p.Units)}
	if p.Error != "" {
		t.add(Danger, "Error: %s", p.Error)
	}
	t.section("Failed:", func() { t.remarks(Danger, p.Failures) })
	t.section("Code since the last apply:", func() { t.code(p.Code) })
	t.section("", func() {
		for _, notice := range p.Notices {
			t.add(Danger, "Notice: %s", notice)
		}
	})
	t.section("Differs from the preview that was approved:", func() { t.departures(p.Departures) })
	t.section("The apply also:", func() { t.remarks(Caution, p.Programs) })
	t.section("Deleted, replaced or forgotten:", func() {
		t.losses(p.Losses)
		for _, g := range p.PreviewedLosses() {
			t.who(Danger, "  later, as previewed below: "+string(g.Verb), g.Who)
		}
	})
	t.section("Changed outside:", func() { t.groups("", p.Outside) })
	t.section("Moved in the state:", func() { t.remarks(Plain, p.Moves) })
	t.section("Changes:", func() { t.groups("", p.Changes) })
	t.section("Deferred to a later round:", func() {
		t.remarks(Plain, p.Deferred)
		if !p.Previewed {
			t.groups("likely: ", p.Later)
		}
	})
	if p.Previewed {
		t.section("Previews of the later rounds:", func() { t.groups("", p.Later) })
	}
	t.section("Warnings:", func() { t.remarks(Caution, p.Warnings) })
	t.section("Units:", func() { t.units(p.Units) })
	return t.rows
}

// RowsOf lays remarks out as a section of a plan.
func RowsOf(title string, remarks []Remark) []Row {
	var t layout
	t.section(title, func() { t.remarks(Plain, remarks) })
	return t.rows
}

type layout struct {
	rows []Row
	// unitCount is how many units the plan has.
	unitCount int
}

func (t *layout) add(tone Tone, format string, args ...any) {
	t.rows = append(t.rows, Row{tone, Printable(fmt.Sprintf(format, args...))})
}

// section leaves out a title that nothing follows.
func (t *layout) section(title string, body func()) {
	start := len(t.rows)
	if title != "" {
		t.add(Plain, "%s", title)
	}
	empty := len(t.rows)
	body()
	if len(t.rows) == empty {
		t.rows = t.rows[:start]
		return
	}
	t.add(Plain, "")
}

// list writes the lead and the names, and goes on below it where they are many.
func (t *layout) list(tone Tone, lead string, names []string, tail string) {
	indent := strings.Repeat(" ", len(lead)-len(strings.TrimLeft(lead, " "))+3)
	line := lead
	for i, name := range names {
		if i > 0 {
			line += ","
		}
		if i > 0 && len(line)+len(name) > width {
			t.add(tone, "%s", line)
			line = indent
		}
		line += " " + name
	}
	t.add(tone, "%s%s", line, tail)
}

func (t *layout) remarks(tone Tone, remarks []Remark) {
	for _, r := range remarks {
		first, rest, _ := strings.Cut(r.Text, "\n")
		switch {
		case len(r.Units) == 0:
			t.add(tone, "  %s", first)
		case t.areAll(r.Units):
			t.add(tone, "  %s (in all %d units)", first, len(r.Units))
		default:
			t.list(tone, "  "+first+" (in", r.Units, ")")
		}
		for line := range strings.Lines(rest) {
			t.add(Plain, "    | %s", strings.TrimSuffix(line, "\n"))
		}
	}
}

// areAll reports whether the units are all of the plan's, and too many to be worth naming.
func (t *layout) areAll(units []string) bool { return len(units) == t.unitCount && len(units) > 3 }

func (t *layout) code(c *Code) {
	if c == nil {
		return
	}
	for _, commit := range c.Commits {
		t.add(Plain, "  %s", commit)
	}
	for _, f := range c.Files {
		if len(f.Lines) == 1 && f.Lines[0].Kind == Note {
			t.add(Plain, "  %s: %s", f.Path, f.Lines[0].Text)
			continue
		}
		t.add(Plain, "  %s", f.Path)
		t.edits("", []Edit{f.Lines})
	}
	if len(c.Unrecorded) > 0 {
		t.list(Quiet, "  no apply is on record for", someOf(c.Unrecorded), "")
	}
	for _, gap := range c.Gaps {
		t.add(Caution, "  %s", gap)
	}
}

func (t *layout) departures(departures []Departure) {
	for _, d := range departures {
		t.add(Danger, "  %s in %s", d.Subject, d.Unit)
		t.add(Plain, "    previewed: %s", d.Previewed)
		t.add(Plain, "    planned:   %s", d.Planned)
	}
}

func (t *layout) losses(groups []Group) {
	var details layout
	details.groups("", groups)
	if len(groups) > 1 && len(details.rows) > maxUnindexedRows {
		for _, g := range groups {
			t.who(g.Verb.Tone(), "  "+string(g.Verb), g.Who)
		}
		t.add(Plain, "")
		t.add(Plain, "The same, in detail:")
	}
	t.rows = append(t.rows, details.rows...)
}

func (t *layout) groups(prefix string, groups []Group) {
	for _, g := range groups {
		lead := "  " + prefix + string(g.Verb)
		hasOneHeading := len(g.Variants) == 0 && len(g.Who) == 1
		if hasOneHeading || len(g.Edits)+len(g.Variants) == 0 {
			t.who(g.Verb.Tone(), lead, g.Who)
			t.edits("    ", g.Edits)
			continue
		}
		t.add(g.Verb.Tone(), "%s %d alike:", lead, g.Count)
		t.edits("    ", g.Edits)
		if len(g.Variants) == 0 {
			t.who(g.Verb.Tone(), "   ", g.Who)
		}
		for _, v := range g.Variants {
			lead := "   "
			if v.Differs {
				lead = "    differs:"
			}
			t.who(g.Verb.Tone(), lead, v.Who)
			t.edits("      ", v.Edits)
		}
	}
}

func (t *layout) who(tone Tone, lead string, all []Who) {
	for _, who := range all {
		last := len(who.Addresses) - 1
		names := append([]string{}, who.Addresses[:last]...)
		names = append(names, who.Addresses[last]+" in "+who.Units[0])
		t.list(tone, lead, append(names, who.Units[1:]...), "")
	}
}

func (t *layout) edits(indent string, edits []Edit) {
	for _, edit := range edits {
		for _, line := range edit {
			t.add(line.Tone(), "%s%s", indent, line)
		}
	}
}

func (t *layout) units(units []Unit) {
	var summaries Remarks
	for _, u := range units {
		summaries.Add(u.Name, u.Summary)
	}
	for _, summary := range summaries.List {
		if t.areAll(summary.Units) {
			t.add(Plain, "  each of %d: %s", len(summary.Units), summary.Text)
		} else {
			t.list(Plain, " ", someOf(summary.Units), ": "+summary.Text)
		}
	}
}

func someOf(units []string) []string {
	if len(units) <= maxNamedUnits {
		return units
	}
	return append(units[:maxNamedUnits:maxNamedUnits], fmt.Sprintf("and %d more", len(units)-maxNamedUnits))
}
