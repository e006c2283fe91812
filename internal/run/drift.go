package run

import (
	"slices"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/review"
)

// Unknown stands in for a value that only the apply will tell.
const Unknown = review.Unknown

// Answers reports whether the change is a reaction to drift of the same resource:
// it makes again what has gone, or sets an attribute that has changed outside.
func (c Change) Answers(drift Change) bool {
	if c.Address != drift.Address {
		return false
	}
	return drift.Destructive() || slices.ContainsFunc(c.decisive(), drift.Touches)
}

// Touches reports whether the change has the attribute, a part of it, or the whole that it is a part of.
// Indexes do not count, since one element can have another index in each change.
func (c Change) Touches(other Attribute) bool {
	theirs := jsontree.AnyIndex(other.Path)
	return slices.ContainsFunc(c.Attributes, func(a Attribute) bool {
		ours := jsontree.AnyIndex(a.Path)
		return jsontree.IsWithin(ours, theirs) || jsontree.IsWithin(theirs, ours)
	})
}

// decisive returns the attributes that cause the change. The others only follow from it.
func (c Change) decisive() []Attribute {
	isReplacement := len(c.Actions) > 1
	return slices.DeleteFunc(slices.Clone(c.Attributes), func(a Attribute) bool {
		return a.After == Unknown || isReplacement && !a.ForcesReplacement
	})
}

// HasUnapplied reports whether the plan does more than undo what has changed outside.
func (d *Diff) HasUnapplied() bool {
	if len(d.Drift) == 0 {
		return !d.Empty()
	}
	drifted := map[string]Change{}
	for _, drift := range d.Drift {
		drifted[drift.Address] = drift
	}
	// An output's value can follow from drift, but not that there is one.
	if slices.ContainsFunc(d.Outputs, func(c Change) bool { return !slices.Contains(c.Actions, "update") }) {
		return true
	}
	return slices.ContainsFunc(d.Resources, func(c Change) bool { return !c.isExplainedBy(drifted[c.Address]) })
}

// isExplainedBy is given the resource's own drift, or else the zero Change, in a unit that has some.
func (c Change) isExplainedBy(drift Change) bool {
	if drift.Destructive() {
		return true
	}
	createsOrRemoves := len(c.Actions) == 1 && (c.Actions[0] == "create" || c.Destructive())
	if createsOrRemoves || c.Importing || c.MovedFrom != "" {
		return false
	}
	return !slices.ContainsFunc(c.decisive(), func(a Attribute) bool { return !drift.Touches(a) })
}
