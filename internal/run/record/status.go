package record

import "github.com/mcpenv/mcpenv/internal/footprint"

// Status is what a caller is told of a unit's record.
type Status struct {
	Recorded  bool     `json:"recorded" jsonschema:"False if no run has applied the unit or found it clean. It may be deployed all the same."`
	Applied   *Event   `json:"applied,omitempty" jsonschema:"The last apply of the whole unit."`
	Clean     *Event   `json:"clean,omitempty" jsonschema:"A later plan that found no changes."`
	Resources int      `json:"resources"`
	Changed   bool     `json:"changed"`
	Because   []string `json:"changed_because,omitempty"`
}

// Status compares a unit's record with the tree.
func (s Set) Status(unit string, tree *footprint.Tree) Status {
	because := s.Changes(unit, tree)
	status := Status{Changed: len(because) > 0, Because: because}
	r, found := s.Of(unit)
	if !found {
		return status
	}
	status.Recorded = true
	status.Applied = r.Applied
	status.Resources = r.Resources
	latestIsApply := r.Incomplete != "" || r.Applied != nil && r.Applied.Run == r.Latest.Run
	if !latestIsApply {
		status.Clean = &r.Latest
	}
	return status
}
