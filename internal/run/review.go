package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Review writes a plan's report for the person who decides on it: first what makes it unusual
// and what an approval destroys, then all that it applies, then what it leaves for later.
func (r *Report) Review() string {
	var t text
	if r.Error != "" {
		t.line("Error: %s", r.Error)
	}
	if notices := r.Notices(); len(notices) > 0 {
		for _, notice := range notices {
			t.line("Notice: %s", notice)
		}
		t.line("")
	}
	if r.Destructive() {
		t.line("Deleted, replaced or forgotten:")
		for _, u := range r.Units {
			if u.destructive() {
				t.losses(u)
			}
		}
		t.line("")
	}
	units := slices.Clone(r.Units)
	slices.SortStableFunc(units, func(a, b Unit) int { return a.urgency() - b.urgency() })
	for _, u := range units {
		t.unit(u)
	}
	for _, note := range r.Degraded {
		t.line("Warning: %s", note)
	}
	return t.String()
}

func (u Unit) urgency() int {
	switch {
	case u.Result == ResultFailed:
		return 0
	case u.destructive():
		return 1
	case u.Pending():
		return 2
	case u.Deferred != "":
		return 3
	}
	return 4
}

// text builds lines in which a repository's strings cannot pass for ours.
type text struct{ strings.Builder }

func (t *text) line(format string, args ...any) {
	t.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (t *text) losses(u Unit) {
	for _, c := range u.Diff.Resources {
		if c.Destructive() {
			t.line("  %s %s in %s", c.verb(), c.Address, u.Path)
		}
	}
}

func (t *text) unit(u Unit) {
	switch {
	case u.Result != ResultSucceeded:
		t.line("%s: %s (%s)", u.Path, u.Result, u.Reason)
		for line := range strings.Lines(u.Cause) {
			t.line("  | %s", strings.TrimSuffix(line, "\n"))
		}
	case u.Deferred != "":
		t.line("%s: deferred to a later round: %s", u.Path, u.Deferred)
		if u.Diff != nil {
			// Values are left out: they may be mocks.
			for _, c := range u.Diff.Resources {
				t.line("  likely: %s %s", c.verb(), c.Address)
			}
		}
	case u.Reason == ReasonErrorIgnored:
		t.line("%s: it failed, its errors block ignores that, and nothing of it is applied", u.Path)
	case u.Reason == ReasonNotTargeted:
		t.line("%s: has none of the targets", u.Path)
	case !u.Pending():
		t.line("%s: no changes", u.Path)
	default:
		t.line("%s: %s", u.Path, u.Diff.Counts())
		for _, c := range u.Diff.Drift {
			t.drift(c)
		}
		for _, c := range u.Diff.Resources {
			t.change(c, "")
		}
		for _, c := range u.Diff.Outputs {
			t.change(c, "output.")
		}
		for _, file := range u.Carried {
			t.line("  carries a file written while planning: %s", file)
		}
	}
	if u.Deferred != "" || u.Pending() {
		for _, hook := range u.Hooks {
			t.line("  runs %s", hook)
		}
		for _, warning := range u.Warnings {
			t.line("  warning: %s", warning)
		}
	}
	t.line("")
}

func (t *text) drift(c Change) {
	if c.MovedFrom != "" {
		t.line("  moved in the state: %s, from %s", c.Address, c.MovedFrom)
	}
	switch {
	case c.Destructive():
		t.line("  deleted outside: %s%s", c.Address, maskNote(c.MaskedBy))
	case len(c.Attributes) > 0:
		t.line("  changed outside: %s%s", c.Address, maskNote(c.MaskedBy))
		t.attributes(c)
	}
}

func (t *text) change(c Change, prefix string) {
	head := fmt.Sprintf("  %s %s%s", c.verb(), prefix, c.Address)
	if c.MovedFrom != "" {
		head += " (moved from " + c.MovedFrom + ")"
	}
	if c.Importing {
		head += " (imported)"
	}
	if c.Provisioners > 0 {
		head += " (has provisioners, which run programs)"
	}
	head += maskNote(c.MaskedBy)
	if len(c.Attributes) == 1 && c.Attributes[0].Path == "" {
		t.line("%s = %s", head, c.Attributes[0].transition())
		return
	}
	t.line("%s", head)
	t.attributes(c)
}

func (t *text) attributes(c Change) {
	for _, a := range c.Attributes {
		t.line("      %s = %s", a.Path, a.transition())
	}
}

func (c Change) verb() string {
	switch {
	case len(c.Actions) > 1:
		return "REPLACE"
	case c.Destructive():
		return strings.ToUpper(c.Actions[0])
	case slices.Contains(c.Actions, "no-op"):
		return "keep"
	}
	return strings.Join(c.Actions, "")
}

func (a Attribute) transition() string {
	s := a.After
	if s == "" {
		s = "null"
	}
	if a.Before != "" {
		s = a.Before + " -> " + s
	}
	if a.ForcesReplacement {
		s += " (forces replacement)"
	}
	return s + maskNote(a.MaskedBy)
}

func maskNote(origins string) string {
	if origins == "" {
		return ""
	}
	return " (masked, as it matches " + origins + ")"
}

// Printable escapes what could move a terminal's cursor, start a line or
// reorder text.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
