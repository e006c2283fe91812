package rules

import (
	"path"
	"regexp"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Change is an item of the variable "changes".
type Change struct {
	Unit    string   `cel:"unit"`
	Address string   `cel:"address"`
	Type    string   `cel:"type"`
	Actions []string `cel:"actions"`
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
		for _, c := range unit.Diff.Resources {
			changes = append(changes, Change{
				Unit:    path.Join(plan.Dir, unit.Path),
				Address: deposed.ReplaceAllString(c.Address, ""),
				Type:    c.Type,
				Actions: c.Actions,
			})
		}
	}
	return changes
}

// unitsOf lists the units that an approval applies, with how each was planned.
func unitsOf(plan *run.Report) []Unit {
	units := []Unit{}
	for _, u := range plan.Units {
		if !u.Pending() {
			continue
		}
		units = append(units, Unit{
			Path:        path.Join(plan.Dir, u.Path),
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
