package rules

import (
	"encoding/json"
	"errors"
	"regexp"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// Change is an item of the variable "changes".
type Change struct {
	Unit    string   `cel:"unit"`
	Address string   `cel:"address"`
	Type    string   `cel:"type"`
	Actions []string `cel:"actions"`
	// Before and After are empty where there is no object.
	Before     *structpb.Struct `cel:"before"`
	After      *structpb.Struct `cel:"after"`
	Attributes []Attribute      `cel:"attributes"`

	source run.Change
}

// Attribute is a value that a change sets, alters or removes. A string is given as it is, and any other value as JSON.
type Attribute struct {
	Path   string `cel:"path"`
	Before string `cel:"before"`
	After  string `cel:"after"`
}

// Unit is an item of the variable "units".
type Unit struct {
	Path        string   `cel:"path"`
	Target      []string `cel:"target"`
	Exclude     []string `cel:"exclude"`
	Replace     []string `cel:"replace"`
	RefreshOnly bool     `cel:"refresh_only"`
	StateMoved  bool     `cel:"state_moved"`
	Orphan      bool     `cel:"orphan"`
}

// deposed is what a report adds to the address of an object that a replacement left behind.
var deposed = regexp.MustCompile(` \(deposed [^)]*\)$`)

// changesOf leaves out the deferred units, whose changes are guesses. Their own round is judged.
func changesOf(plan *run.Report) []Change {
	changes := []Change{}
	for _, unit := range plan.Units {
		if !unit.Pending() {
			continue
		}
		for _, c := range unit.Diff.ChangesAndInvocations() {
			changes = append(changes, Change{
				Unit:    plan.NameOf(unit.Path),
				Address: deposed.ReplaceAllString(c.Address, ""),
				Type:    c.Type,
				Actions: c.Actions,
				source:  c,
			})
		}
	}
	return changes
}

var errNoValues = errors.New("reads values, which this plan has not kept: it is too large, or of an earlier release; plan again, with fewer units")

// decodeValues fills in the fields that only some rules need.
func (c *Change) decodeValues() (err error) {
	if c.source.Values == nil {
		return errNoValues
	}
	for _, a := range c.source.Attributes {
		c.Attributes = append(c.Attributes, Attribute{Path: a.Path, Before: plain(a.Before), After: plain(a.After)})
	}
	if c.Before, err = objectOf(c.source.Values.Before); err != nil {
		return err
	}
	c.After, err = objectOf(c.source.Values.After)
	return err
}

func plain(encoded string) string {
	if text, isText := jsontree.Decode([]byte(encoded)).(string); isText {
		return text
	}
	return encoded
}

func objectOf(encoded json.RawMessage) (*structpb.Struct, error) {
	object := &structpb.Struct{}
	if len(encoded) == 0 {
		return object, nil
	}
	if err := object.UnmarshalJSON(encoded); err != nil {
		return nil, errors.New("reads values, and those of a resource are hidden as a whole")
	}
	return object, nil
}

// unitsOf lists the units that an approval applies, with how each was planned.
func unitsOf(plan *run.Report) []Unit {
	units := []Unit{}
	for _, u := range plan.Units {
		if !u.Pending() {
			continue
		}
		units = append(units, Unit{
			Path:        plan.NameOf(u.Path),
			Target:      u.Scope.Target,
			Exclude:     u.Scope.Exclude,
			Replace:     u.Scope.Replace,
			RefreshOnly: u.Scope.RefreshOnly,
			StateMoved:  u.StateMove != nil,
			Orphan:      u.Orphan,
		})
	}
	return units
}
