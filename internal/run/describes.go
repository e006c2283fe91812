package run

import (
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// Describes reports whether d, which an approver saw, is a true account of
// actual. The planner may know of more secrets, so d may hide more values.
func (d *Diff) Describes(actual *Diff) bool {
	return slices.EqualFunc(d.Resources, actual.Resources, Change.describes) &&
		slices.EqualFunc(d.Outputs, actual.Outputs, Change.describes) &&
		slices.EqualFunc(d.Invocations, actual.Invocations, Change.describes) &&
		slices.EqualFunc(d.recorded(), actual.recorded(), Change.describes)
}

func (c Change) describes(actual Change) bool {
	sameObject := masks(c.Address, actual.Address) && c.Type == actual.Type && masks(c.MovedFrom, actual.MovedFrom)
	sameEffect := slices.Equal(c.Actions, actual.Actions) && c.Importing == actual.Importing && c.Provisioners == actual.Provisioners
	sameGrounds := c.Cause == actual.Cause && masks(c.ImportID, actual.ImportID) && masks(c.Trigger, actual.Trigger)
	sameValues := slices.EqualFunc(c.Attributes, actual.Attributes, Attribute.describes) && c.Values.describes(actual.Values)
	return sameObject && sameEffect && sameGrounds && sameValues
}

// describes admits values that were left out, since a rule that needs them then fails.
func (v *ChangeValues) describes(actual *ChangeValues) bool {
	if v == nil || actual == nil {
		return v == nil
	}
	return masksTree(jsontree.Decode(v.Before), jsontree.Decode(actual.Before)) &&
		masksTree(jsontree.Decode(v.After), jsontree.Decode(actual.After))
}

// masksTree is masks for decoded JSON.
func masksTree(shown, actual any) bool {
	switch shown := shown.(type) {
	case map[string]any:
		actual, ok := actual.(map[string]any)
		return ok && masksMap(shown, actual)
	case []any:
		actual, ok := actual.([]any)
		return ok && slices.EqualFunc(shown, actual, masksTree)
	case string:
		text, isText := actual.(string)
		if !isText {
			text = jsontree.Encode(actual)
		}
		return masks(shown, text)
	}
	return shown == actual
}

func masksMap(shown, actual map[string]any) bool {
	var hiddenKeys []string
	for key := range shown {
		if strings.Contains(key, Sensitive) {
			hiddenKeys = append(hiddenKeys, key)
		}
	}
	for key, value := range actual {
		standsForIt := func(shownKey string) bool { return masks(shownKey, key) && masksTree(shown[shownKey], value) }
		if !standsForIt(key) && !slices.ContainsFunc(hiddenKeys, standsForIt) {
			return false
		}
	}
	return len(shown) == len(actual)
}

func (a Attribute) describes(actual Attribute) bool {
	sameValues := masks(a.Before, actual.Before) && masks(a.After, actual.After)
	samePlace := masks(a.Path, actual.Path) && masks(a.Element, actual.Element)
	return samePlace && sameValues && a.ForcesReplacement == actual.ForcesReplacement
}

// masks reports whether shown is actual with none or some of its parts hidden.
func masks(shown, actual string) bool {
	parts := strings.Split(shown, Sensitive)
	if len(parts) == 1 {
		return shown == actual
	}
	rest, found := strings.CutPrefix(actual, parts[0])
	if !found {
		return false
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, rest, found = strings.Cut(rest, part)
		if !found {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}
