// Package record holds what the operator knows of each unit of an environment, and the rules by which runs change that.
//
// Records are the word of Jobs, so they guard against accidents only. A unit
// without one is unknown and not undeployed: people also apply from elsewhere.
package record

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/run"
)

// Format is the version of a stored Set.
const Format = 1

// Event is one run's dealing with a unit.
type Event struct {
	Run       string    `json:"run"`
	Commit    string    `json:"commit"`
	Time      time.Time `json:"time"`
	Approvers []string  `json:"approvers,omitempty"`
}

// Record is what is known of one unit.
type Record struct {
	// Version grows with each change, and settles which of two copies is the later.
	Version int `json:"version"`
	// Latest is the run that last applied the unit, wholly or in part, or found it clean.
	Latest Event `json:"latest"`
	// Began is when that run's Job began, and so how old its view of the states may be.
	Began time.Time `json:"began"`
	// Applied is the last apply of the whole unit. It is nil if the unit was only ever found clean.
	Applied *Event `json:"applied,omitempty"`
	// Incomplete says why the state may not be what Latest's commit asks for.
	Incomplete string `json:"incomplete,omitempty"`
	// Unapplied names a run that found changes although all that the unit reads was as recorded.
	Unapplied string `json:"unapplied,omitempty"`
	// Dropped marks a record that no longer counts. It stays a while, so that no older copy brings it back.
	Dropped bool `json:"dropped,omitempty"`

	State     run.Place           `json:"state"`
	Resources int                 `json:"resources"`
	Reads     footprint.Stamped   `json:"reads,omitempty"`
	Consumes  map[string][]string `json:"consumes,omitempty"`
	// OutputsChanged holds, by an output's name, when the Job began that last changed it.
	OutputsChanged map[string]time.Time `json:"outputs_changed,omitempty"`
}

// Set holds an environment's records, by each unit's path from the server root.
type Set map[string]Record

type document struct {
	Format int `json:"format"`
	Units  Set `json:"units"`
}

// Encode returns the set as it is stored and sent.
func (s Set) Encode() ([]byte, error) { return json.Marshal(document{Format: Format, Units: s}) }

// Parse decodes what Encode returned.
func Parse(data []byte) (Set, error) {
	d := document{Units: Set{}}
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, fmt.Errorf("decode the unit records: %w", err)
	}
	if d.Format != Format {
		return nil, fmt.Errorf("the unit records have format %d and this program reads format %d; upgrade it", d.Format, Format)
	}
	return d.Units, nil
}

// Merge takes from another copy the records that are later there. Of two that
// were written side by side, the one whose Job began later has seen more.
func (s Set) Merge(other Set) {
	for unit, theirs := range other {
		ours := s[unit]
		if theirs.Version > ours.Version || theirs.Version == ours.Version && theirs.Began.After(ours.Began) {
			s[unit] = theirs
		}
	}
}

// ForgetDropped removes the records that were dropped before the time.
func (s Set) ForgetDropped(before time.Time) {
	maps.DeleteFunc(s, func(_ string, r Record) bool { return r.Dropped && r.Latest.Time.Before(before) })
}

// Of returns the unit's record, if it has one that counts.
func (s Set) Of(unit string) (Record, bool) {
	r, found := s[unit]
	return r, found && !r.Dropped
}

// NoRecord is why a unit without a record counts as changed.
const NoRecord = "it has no record of an apply"

// Changes says why the unit may differ from what the tree asks for, or is empty. It evaluates nothing:
// while all that the unit read is as it was, the unit reads the same again.
func (s Set) Changes(unit string, tree *footprint.Tree) []string {
	r, found := s.Of(unit)
	switch {
	case !found:
		return []string{NoRecord}
	case r.Incomplete != "":
		return []string{r.Incomplete}
	}
	reasons := append(tree.Differences(r.Reads), s.staleOutputs(r)...)
	if len(reasons) == 0 && r.Unapplied != "" {
		return []string{fmt.Sprintf("run %s found changes that are not applied", r.Unapplied)}
	}
	return reasons
}

// staleOutputs finds the dependencies that were applied without their dependent, as when a later round is rejected.
func (s Set) staleOutputs(r Record) []string {
	var reasons []string
	for dependency, read := range r.Consumes {
		for name, changed := range s[dependency].OutputsChanged {
			isRead := len(read) == 0 || slices.Contains(read, name)
			if isRead && !changed.Before(r.Began) {
				reasons = append(reasons, fmt.Sprintf("the output %q of %s has changed since", name, dependency))
			}
		}
	}
	slices.Sort(reasons)
	return reasons
}

// Consumers lists the units that last read the unit's outputs.
func (s Set) Consumers(unit string) []string {
	var consumers []string
	for path, r := range s {
		if _, reads := r.Consumes[unit]; reads && !r.Dropped {
			consumers = append(consumers, path)
		}
	}
	slices.Sort(consumers)
	return consumers
}
