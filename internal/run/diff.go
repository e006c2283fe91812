package run

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
)

// Diff is the redacted change list of one saved plan.
type Diff struct {
	// Resources has deletions and replacements first.
	Resources []Change `json:"resources,omitempty"`
	Outputs   []Change `json:"outputs,omitempty"`
	// Invocations are Terraform's actions. Each has its configuration as attributes.
	Invocations []Change `json:"invocations,omitempty"`
	// Drift is what has changed outside since the state was written, as far as the plan reacts to it.
	Drift []Change `json:"drift,omitempty"`
	// RefreshOnly means that Drift is complete, and that recording it is what the plan does.
	RefreshOnly bool `json:"refresh_only,omitempty"`
}

// Invoke is the action of a Change among a diff's Invocations.
const Invoke = "invoke"

// Change is what a plan does to one resource or output.
type Change struct {
	Address string `json:"address"`
	Type    string `json:"type,omitempty"`
	// Actions are OpenTofu's: create, read, update, delete, forget, no-op.
	// A replacement is a delete and a create, in the order they happen.
	Actions []string `json:"actions"`
	// Cause is the plan's action_reason, such as replace_because_tainted.
	Cause     string `json:"cause,omitempty"`
	MovedFrom string `json:"moved_from,omitempty"`
	Importing bool   `json:"importing,omitempty"`
	ImportID  string `json:"import_id,omitempty"`
	// Trigger is the event that causes an invocation.
	Trigger    string      `json:"trigger,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
	// Values is nil for drift, in a report that would be too large with them, and in one of an earlier release.
	Values *ChangeValues `json:"values,omitempty"`
	// Provisioners counts the provisioners that the resource declares: they run
	// programs during the apply, and no attribute shows it.
	Provisioners int `json:"provisioners,omitempty"`
	// MaskedBy says where the secrets came from that are masked in the addresses' keys.
	MaskedBy string `json:"masked_by,omitempty"`
}

// ChangeValues are the whole object before and after a change, as JSON. Sensitive
// and Unknown stand in them as strings, and an attribute that is null is left out.
type ChangeValues struct {
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Size is the number of their bytes. They may be nil.
func (v *ChangeValues) Size() int {
	if v == nil {
		return 0
	}
	return len(v.Before) + len(v.After)
}

// Attribute is one changed value. Before and After are JSON, Sensitive, Unknown,
// the review.AtIndex of a list element that has moved, or empty where there is no value.
type Attribute struct {
	Path              string `json:"path"`
	Before            string `json:"before,omitempty"`
	After             string `json:"after,omitempty"`
	ForcesReplacement bool   `json:"forces_replacement,omitempty"`
	// Element is the path of the list element that this is a part of, if that is inserted or removed as a whole.
	Element string `json:"element,omitempty"`
	// MaskedPartDiffers means that the secrets which are masked in Before and in After are not the same.
	MaskedPartDiffers bool `json:"masked_part_differs,omitempty"`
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
	Invoke  int `json:"invoke,omitempty"`
}

// Empty reports whether applying the plan would change nothing.
func (d *Diff) Empty() bool {
	return len(d.Resources)+len(d.Outputs)+len(d.Invocations)+len(d.recorded()) == 0
}

// recorded is the drift that is itself the plan's work.
func (d *Diff) recorded() []Change {
	if !d.RefreshOnly {
		return nil
	}
	return d.Drift
}

// All yields each change that applying the plan makes. The diff may be nil.
func (d *Diff) All() iter.Seq[*Change] {
	return func(yield func(*Change) bool) {
		if d == nil {
			return
		}
		for _, changes := range [][]Change{d.Resources, d.Invocations, d.Outputs} {
			for i := range changes {
				if !yield(&changes[i]) {
					return
				}
			}
		}
	}
}

// Counts counts the diff.
func (d *Diff) Counts() Counts {
	n := Counts{Outputs: len(d.Outputs), Refresh: len(d.recorded()), Invoke: len(d.Invocations)}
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
		Invoke:  n.Invoke + m.Invoke,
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
	if n.Invoke > 0 {
		s += fmt.Sprintf(", %d to invoke", n.Invoke)
	}
	if n.Refresh > 0 {
		s += fmt.Sprintf(", %d to record as changed outside", n.Refresh)
	}
	return s
}
