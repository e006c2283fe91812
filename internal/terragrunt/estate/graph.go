package estate

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// CycleError names units that depend on one another.
type CycleError struct {
	// Units each depend on the next, and the last on the first.
	Units []*Unit
}

func (e *CycleError) Error() string {
	var paths []string
	for _, u := range e.Units {
		paths = append(paths, u.Path)
	}
	return "dependency cycle: " + strings.Join(append(paths, paths[0]), " -> ") + "; remove one of these dependencies"
}

// Origin returns where the first unit names the second.
func (e *CycleError) Origin() hcl.Range {
	edges := e.Units[0].Outline.Edges
	next := e.Units[1%len(e.Units)] // A unit can depend on itself.
	i := slices.IndexFunc(edges, func(edge terragrunt.Edge) bool { return edge.Dir == next.Dir })
	return edges[i].Origin
}

func (e *Estate) dependenciesOf(u *Unit) []*Unit {
	var dependencies []*Unit
	for _, dir := range u.Dependencies {
		if dependency, ok := e.known[dir]; ok {
			dependencies = append(dependencies, dependency)
		}
	}
	return dependencies
}

// Cycles returns dependency cycles that the selected units lead to: at least
// one in each tangle, and no two that share a unit.
func (e *Estate) Cycles() []*CycleError {
	return e.cyclesFrom(e.Units)
}

func (e *Estate) cyclesFrom(units []*Unit) []*CycleError {
	search := cycleSearch{estate: e, entered: unitSet{}, finished: unitSet{}, reported: unitSet{}}
	for _, u := range units {
		search.visit(u)
	}
	return search.cycles
}

// cycleSearch walks the dependencies depth first.
type cycleSearch struct {
	estate *Estate
	// chain leads from the start to the current unit. It holds those that are entered and not finished.
	chain             []*Unit
	entered, finished unitSet
	cycles            []*CycleError
	// reported holds the members of cycles.
	reported unitSet
}

func (s *cycleSearch) visit(u *Unit) {
	if s.finished[u] {
		return
	}
	if s.entered[u] {
		s.report(s.chain[slices.Index(s.chain, u):])
		return
	}
	s.entered[u] = true
	s.chain = append(s.chain, u)
	for _, dependency := range s.estate.dependenciesOf(u) {
		s.visit(dependency)
	}
	s.chain = s.chain[:len(s.chain)-1]
	s.finished[u] = true
}

// report keeps a cycle unless it shares a unit with an earlier one.
func (s *cycleSearch) report(cycle []*Unit) {
	if slices.ContainsFunc(cycle, func(u *Unit) bool { return s.reported[u] }) {
		return
	}
	s.cycles = append(s.cycles, &CycleError{Units: slices.Clone(cycle)})
	for _, member := range cycle {
		s.reported[member] = true
	}
}

// Blockers maps each unit that will run (selected, and not excluded) to those
// that must run before it, sorted by path: its dependencies, or for destroy its
// dependents. The order holds through units that will not run. A cycle is a *CycleError.
func (e *Estate) Blockers(destroy bool) (map[*Unit][]*Unit, error) {
	running := slices.DeleteFunc(slices.Clone(e.Units), func(u *Unit) bool { return u.Excluded })
	if cycles := e.cyclesFrom(running); cycles != nil {
		return nil, cycles[0]
	}
	blockers := make(map[*Unit][]*Unit, len(running))
	for _, u := range running {
		blockers[u] = nil
	}
	runs := setOf(running)
	for _, u := range running {
		for dependency := range e.nearest(u, runs) {
			if destroy {
				blockers[dependency] = append(blockers[dependency], u)
			} else {
				blockers[u] = append(blockers[u], dependency)
			}
		}
	}
	for _, units := range blockers {
		slices.SortFunc(units, byPath)
	}
	return blockers, nil
}

// nearest returns the first member of among on each path of dependencies from start.
func (e *Estate) nearest(start *Unit, among unitSet) unitSet {
	found := unitSet{}
	reach([]*Unit{start}, unlimited, func(level []*Unit) []*Unit {
		var through []*Unit
		for _, u := range level {
			for _, dependency := range e.dependenciesOf(u) {
				if among[dependency] {
					found[dependency] = true
				} else {
					through = append(through, dependency)
				}
			}
		}
		return through
	})
	return found
}
