package run

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/review"
	"github.com/mcpenv/mcpenv/internal/run/standin"
)

// InstanceKey matches an index or a key in an address.
var InstanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)

// BlockAddress returns the address of the block that declares an instance.
func BlockAddress(address string) string { return InstanceKey.ReplaceAllString(address, "") }

// causes spell the action_reason of a plan.
var causes = map[string]string{
	"replace_because_tainted":           "it is tainted: its creation or a provisioner failed, or someone has tainted it",
	"replace_by_request":                "its replacement was asked for",
	"replace_by_triggers":               "something in its replace_triggered_by changes",
	"replace_because_cannot_update":     "the provider cannot change it in place",
	"delete_because_no_resource_config": "its block is no longer in the code",
	"delete_because_no_module":          "its module is no longer in the code",
	"delete_because_wrong_repetition":   "its block has gained, lost or swapped count or for_each; a moved block would keep it",
	"delete_because_count_index":        "its index is now beyond count",
	"delete_because_each_key":           "its key is no longer in for_each",
	"delete_because_no_move_target":     "it is moved to an address that the code does not declare",
	"delete_because_enabled_false":      "its lifecycle block sets enabled to false",
	"read_because_config_unknown":       "its arguments are known only during the apply",
	"read_because_dependency_pending":   "it depends on something that changes",
	"read_because_check_nested":         "it is a part of a check block",
}

// describer turns the changes of one unit into those of a review.
type describer struct {
	unit string
	// marks is set for a preview that is shown in full.
	marks *standin.Replacer
	// withoutValues is set for any other preview, whose values may be mocks.
	withoutValues bool
}

func (r *Report) previewDescriber(u Unit) describer {
	if !r.Previewed {
		return describer{unit: r.NameOf(u.Path), withoutValues: true}
	}
	return describer{unit: r.NameOf(u.Path), marks: standin.Marks(u.StandIns, r.NameOf)}
}

func (d describer) resource(c Change) review.Change {
	remarks := c.remarks()
	if d.marks != nil && c.MovedFrom != "" {
		remarks = append(remarks, "moved from "+c.MovedFrom)
	}
	return d.describe(c.verb(), c, remarks)
}

func (d describer) output(c Change) review.Change {
	verb := c.verb()
	if verb == review.Delete {
		verb = review.Remove
	}
	c.Address = "output." + c.Address
	return d.describe(verb, c, nil)
}

// drift shows a preview's values as they are: they are what was found, and no stand-in is among them.
func (d describer) drift(c Change) review.Change {
	d.marks = nil
	if c.Destructive() {
		c.Attributes = nil
		return d.describe(review.DeletedOutside, c, nil)
	}
	return d.describe(review.ChangedOutside, c, nil)
}

func (d describer) describe(verb review.Verb, c Change, remarks []string) review.Change {
	described := review.Change{Verb: verb, Unit: d.unit, Address: d.markKeys(c.Address), Block: BlockAddress(c.Address)}
	if d.withoutValues {
		return described
	}
	if c.MaskedBy != "" {
		remarks = append(remarks, "its key is "+maskNote(c.MaskedBy))
	}
	for _, remark := range remarks {
		described.Edits = append(described.Edits, review.NoteOf("%s", d.mark(remark)))
	}
	attributes := make([]review.Attribute, len(c.Attributes))
	for i, a := range c.Attributes {
		attributes[i] = d.attribute(a)
	}
	described.Edits = append(described.Edits, review.EditsOf(attributes, c.surroundings())...)
	return described
}

func (d describer) attribute(a Attribute) review.Attribute {
	described := a.ForReview()
	if d.marks == nil || a.After == "" {
		return described
	}
	described.Path = d.mark(a.Path)
	described.Element = d.mark(a.Element)
	if after := jsontree.Decode([]byte(a.After)); after != nil {
		described.After = jsontree.Encode(d.marks.Changed(jsontree.Decode([]byte(a.Before)), after))
	}
	return described
}

func (d describer) mark(text string) string {
	if d.marks == nil {
		return text
	}
	return d.marks.Text(text)
}

func (d describer) markKeys(address string) string {
	if d.marks == nil {
		return address
	}
	return replaceInKeys(address, d.marks)
}

// replaceInKeys leaves the rest of an address alone, which is names from the code.
func replaceInKeys(address string, r *standin.Replacer) string {
	return InstanceKey.ReplaceAllStringFunc(address, func(key string) string {
		if !strings.HasPrefix(key, `["`) {
			return key
		}
		return r.Text(key)
	})
}

// ForReview returns the attribute with its flags in words.
func (a Attribute) ForReview() review.Attribute {
	described := review.Attribute{Path: a.Path, Before: a.Before, After: a.After, Element: a.Element}
	if a.ForcesReplacement {
		described.Notes = append(described.Notes, "forces replacement")
	}
	if a.MaskedBy != "" {
		described.Notes = append(described.Notes, maskNote(a.MaskedBy))
	}
	if a.MaskedPartDiffers && a.After != Sensitive {
		described.Notes = append(described.Notes, "a masked part changes")
	}
	return described
}

func maskNote(origins string) string { return "masked, as it matches " + origins }

// surroundings is the object after the change, if that can tell which element of a list has changed.
func (c Change) surroundings() any {
	inElement := func(a Attribute) bool { return strings.Contains(a.Path, "].") }
	if c.Values == nil || len(c.Values.Before) == 0 || !slices.ContainsFunc(c.Attributes, inElement) || c.Values.isTooDeep() {
		return nil
	}
	return jsontree.Decode(c.Values.After)
}

func (c Change) verb() review.Verb {
	switch {
	case slices.Contains(c.Actions, "forget") && len(c.Actions) > 1:
		return review.ForgetAndCreate
	case len(c.Actions) > 1:
		return review.Replace
	case c.Destructive():
		return review.Verb(strings.ToUpper(c.Actions[0]))
	case c.isNoOp() && c.Importing:
		return review.Import
	case c.isNoOp():
		return review.Keep
	}
	return review.Verb(strings.Join(c.Actions, ""))
}

func (c Change) isNoOp() bool { return slices.Contains(c.Actions, "no-op") }

func (c Change) onlyMoves() bool {
	return c.isNoOp() && c.MovedFrom != "" && !c.Importing && len(c.Attributes) == 0
}

// remarks say why the change is made, and what it does that no attribute shows.
func (c Change) remarks() (remarks []string) {
	if cause := c.cause(); cause != "" {
		remarks = append(remarks, "because "+cause)
	}
	switch verb := c.verb(); {
	case verb == review.Forget:
		remarks = append(remarks, "it is only dropped from the state: the real object stays, and is no longer managed")
	case verb == review.ForgetAndCreate:
		remarks = append(remarks, "this is no replacement: the old object stays beside the new one, and is no longer managed")
	case verb == review.Replace && c.Actions[0] == "create":
		remarks = append(remarks, "the new one is made before the old one is deleted")
	}
	if c.Importing {
		remarks = append(remarks, "imported from "+cmp.Or(c.ImportID, "an ID that the report does not have"))
	}
	if c.Trigger != "" {
		remarks = append(remarks, "triggered by "+c.Trigger)
	}
	if c.Provisioners > 0 {
		remarks = append(remarks, "it has provisioners, which run programs")
	}
	return remarks
}

func (c Change) cause() string {
	var forcing []string
	for _, a := range c.Attributes {
		if a.ForcesReplacement {
			forcing = append(forcing, cmp.Or(a.Element, a.Path))
		}
	}
	if len(forcing) > 0 && (c.Cause == "" || c.Cause == "replace_because_cannot_update") {
		return NameSome(slices.Compact(forcing)) + " cannot be changed in place"
	}
	return cmp.Or(causes[c.Cause], strings.ReplaceAll(c.Cause, "_", " "))
}

// ChangesAndInvocations lists the changes of resources, and then the actions that the plan invokes.
func (d *Diff) ChangesAndInvocations() []Change { return slices.Concat(d.Resources, d.Invocations) }
