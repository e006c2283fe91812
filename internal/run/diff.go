package run

import (
	"fmt"
	"slices"
	"strings"
)

// Diff is the redacted change list of one saved plan.
type Diff struct {
	// Resources has deletions and replacements first.
	Resources []Change `json:"resources,omitempty"`
	Outputs   []Change `json:"outputs,omitempty"`
	// Drift is what has changed outside since the state was written, as far as the plan reacts to it.
	Drift []Change `json:"drift,omitempty"`
	// RefreshOnly means that Drift is complete, and that recording it is what the plan does.
	RefreshOnly bool `json:"refresh_only,omitempty"`
}

// Change is what a plan does to one resource or output.
type Change struct {
	Address string `json:"address"`
	Type    string `json:"type,omitempty"`
	// Actions are OpenTofu's: create, read, update, delete, forget, no-op.
	// A replacement is a delete and a create, in the order they happen.
	Actions    []string    `json:"actions"`
	MovedFrom  string      `json:"moved_from,omitempty"`
	Importing  bool        `json:"importing,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
	// Provisioners counts the provisioners that the resource declares: they run
	// programs during the apply, and no attribute shows it.
	Provisioners int `json:"provisioners,omitempty"`
	// MaskedBy says where the secrets came from that are masked in the addresses' keys.
	MaskedBy string `json:"masked_by,omitempty"`
}

// Attribute is one changed value. Before and After are JSON, Sensitive,
// "(known after apply)", or empty where there is no value.
type Attribute struct {
	Path              string `json:"path"`
	Before            string `json:"before,omitempty"`
	After             string `json:"after,omitempty"`
	ForcesReplacement bool   `json:"forces_replacement,omitempty"`
	// MaskedBy says where the secrets came from that are masked here. It is empty for a value that the plan itself marks.
	MaskedBy string `json:"masked_by,omitempty"`
}

// Counts is a diff in numbers. A replacement adds one and destroys one.
type Counts struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
	Import  int `json:"import"`
	Forget  int `json:"forget"`
	Outputs int `json:"outputs"`
	// Refresh counts the resources whose changes outside a refresh-only plan records.
	Refresh int `json:"refresh,omitempty"`
}

// Empty reports whether applying the plan would change nothing.
func (d *Diff) Empty() bool { return len(d.Resources)+len(d.Outputs)+len(d.recorded()) == 0 }

// recorded is the drift that is itself the plan's work.
func (d *Diff) recorded() []Change {
	if !d.RefreshOnly {
		return nil
	}
	return d.Drift
}

// Counts counts the diff.
func (d *Diff) Counts() Counts {
	n := Counts{Outputs: len(d.Outputs), Refresh: len(d.recorded())}
	counters := map[string]*int{"create": &n.Add, "update": &n.Change, "delete": &n.Destroy, "forget": &n.Forget}
	for _, c := range d.Resources {
		for _, action := range c.Actions {
			if counter, ok := counters[action]; ok {
				*counter++
			}
		}
		if c.Importing {
			n.Import++
		}
	}
	return n
}

// Describes reports whether d, which an approver saw, is a true account of
// actual. The planner may know of more secrets, so d may hide more values.
func (d *Diff) Describes(actual *Diff) bool {
	return slices.EqualFunc(d.Resources, actual.Resources, Change.describes) &&
		slices.EqualFunc(d.Outputs, actual.Outputs, Change.describes) &&
		slices.EqualFunc(d.recorded(), actual.recorded(), Change.describes)
}

func (c Change) describes(actual Change) bool {
	sameObject := masks(c.Address, actual.Address) && c.Type == actual.Type && masks(c.MovedFrom, actual.MovedFrom)
	sameEffect := slices.Equal(c.Actions, actual.Actions) && c.Importing == actual.Importing && c.Provisioners == actual.Provisioners
	return sameObject && sameEffect && slices.EqualFunc(c.Attributes, actual.Attributes, Attribute.describes)
}

func (a Attribute) describes(actual Attribute) bool {
	sameValues := masks(a.Before, actual.Before) && masks(a.After, actual.After)
	return masks(a.Path, actual.Path) && sameValues && a.ForcesReplacement == actual.ForcesReplacement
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

// Destructive reports whether the resource is deleted, replaced or dropped from state.
func (c Change) Destructive() bool {
	return slices.Contains(c.Actions, "delete") || slices.Contains(c.Actions, "forget")
}

func (n Counts) plus(m Counts) Counts {
	return Counts{
		Add:     n.Add + m.Add,
		Change:  n.Change + m.Change,
		Destroy: n.Destroy + m.Destroy,
		Import:  n.Import + m.Import,
		Forget:  n.Forget + m.Forget,
		Outputs: n.Outputs + m.Outputs,
		Refresh: n.Refresh + m.Refresh,
	}
}

// String reads like OpenTofu's closing line.
func (n Counts) String() string {
	s := fmt.Sprintf("%d to add, %d to change, %d to destroy", n.Add, n.Change, n.Destroy)
	if n.Import > 0 {
		s += fmt.Sprintf(", %d to import", n.Import)
	}
	if n.Forget > 0 {
		s += fmt.Sprintf(", %d to forget", n.Forget)
	}
	if n.Refresh > 0 {
		s += fmt.Sprintf(", %d to record as changed outside", n.Refresh)
	}
	return s
}
