// Package review is the model of a plan that every view renders: the terminal, the local question, get_run and the page.
//
// A masked report makes the model, so nothing here sees a secret. The model holds every difference,
// already worked out and with repeats told once. A view only lays it out, and may shorten it.
package review

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// These stand in for a value that must not be shown, and for one that only the apply will tell.
const (
	Sensitive = "(sensitive)"
	Unknown   = "(known after apply)"
)

// AtIndex stands in for a list element that has moved.
func AtIndex(index int) string { return fmt.Sprintf("(at index %d)", index) }

// Plan is one round's plan. Its fields are in reading order, the most dangerous first.
type Plan struct {
	// Error is set if the plan failed as a whole, and Failures has the units that did.
	Error    string
	Failures []Remark
	// Code is nil outside a cluster.
	Code *Code
	// Notices say what makes the plan unusual, and Programs what its apply runs or brings along.
	Notices  []string
	Programs []Remark
	// Departures say how the plan differs from the preview that an earlier round's approvers saw.
	Departures []Departure

	// Losses are the deletions and replacements, and Outside what was changed from elsewhere.
	Losses  []Group
	Outside []Group
	Moves   []Remark
	Changes []Group

	// Deferred says why units are left to a later round, and Later what they are likely to change then.
	Deferred []Remark
	Later    []Group
	// Previewed means that Later is in full. Otherwise it has no values, since they may be mocks.
	Previewed bool

	Warnings []Remark
	// Units are in the order in which they can run.
	Units []Unit
	// Total sums up what an approval of this round applies, and LaterTotal the previews, if they are in full.
	Total, LaterTotal string
}

// Unit is one unit's place in a plan.
type Unit struct {
	Name string
	// After names the units that it waits for.
	After []string
	// Tone is that of its gravest change, and Summary counts its changes or says why it has none.
	Tone    Tone
	Summary string
	// Tally is a Summary of a few characters, such as "+1 ~2 -0".
	Tally string
	// RoundsAhead is zero for a unit of this round, and otherwise the least number of rounds that it must wait.
	RoundsAhead int
}

// Departure is one way in which a plan is not its preview.
type Departure struct {
	Unit string
	// Subject is an address, perhaps with an attribute's path, or else a part of the unit such as its hooks.
	Subject            string
	Previewed, Planned string
}

// Tone is how much attention something needs. Views choose its colour.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Quiet   Tone = "quiet"
	Growth  Tone = "growth"
	Caution Tone = "caution"
	Danger  Tone = "danger"
)

// HasFailed reports whether the plan, or that of a unit, did. Nothing of it is then applied.
func (p *Plan) HasFailed() bool { return p.Error != "" || len(p.Failures) > 0 }

// Destroys counts the resources that approving the plan deletes, replaces or forgets, those of its previews too.
func (p *Plan) Destroys() (count int) {
	for _, g := range slices.Concat(p.Losses, p.PreviewedLosses()) {
		count += g.Count
	}
	return count
}

// PreviewedLosses are the deletions and replacements of later rounds that approving the plan covers.
func (p *Plan) PreviewedLosses() []Group {
	return slices.DeleteFunc(slices.Clone(p.Later), func(g Group) bool { return !p.Previewed || g.Verb.Tone() != Danger })
}

// Printable escapes what could move a terminal's cursor, start a line or reorder text.
func Printable(s string) string {
	isHarmful := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	if !strings.ContainsFunc(s, isHarmful) {
		return s
	}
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

// Count spells a number of things, such as "1 unit" or "2 units".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
