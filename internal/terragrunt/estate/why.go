package estate

import (
	"fmt"
	"maps"
	"slices"
)

// maxReasons is how many reasons a unit gives before it counts the rest.
const maxReasons = 3

// cause is how a change reaches a unit.
type cause struct {
	// reasons concern its own files.
	reasons []string
	// dependencies and dependents are the neighbours through which the graph led to it.
	dependencies, dependents unitSet
}

func (c *cause) add(reasons []string) {
	for _, reason := range reasons {
		if !slices.Contains(c.reasons, reason) {
			c.reasons = append(c.reasons, reason)
		}
	}
}

// causes is ready for use as its zero value.
type causes struct{ byUnit map[*Unit]*cause }

func (cs *causes) of(u *Unit) *cause {
	if cs.byUnit == nil {
		cs.byUnit = map[*Unit]*cause{}
	}
	if cs.byUnit[u] == nil {
		cs.byUnit[u] = &cause{dependencies: unitSet{}, dependents: unitSet{}}
	}
	return cs.byUnit[u]
}

func (cs *causes) addDependents(changed []*Unit, dependents unitSet) {
	eachEdge(changed, dependents, func(u, dependency *Unit) {
		if dependents[u] {
			cs.of(u).dependencies[dependency] = true
		}
	})
}

func (cs *causes) addDependencies(changed []*Unit, dependencies unitSet) {
	eachEdge(changed, dependencies, func(u, dependency *Unit) {
		if dependencies[dependency] {
			cs.of(dependency).dependents[u] = true
		}
	})
}

// eachEdge visits the edges among the units at which a search began and those that it reached.
func eachEdge(start []*Unit, reached unitSet, visit func(u, dependency *Unit)) {
	byDir := map[string]*Unit{}
	for _, u := range slices.AppendSeq(slices.Clone(start), maps.Keys(reached)) {
		byDir[u.Dir] = u
	}
	for _, u := range byDir {
		for _, dir := range u.Dependencies {
			if dependency := byDir[dir]; dependency != nil {
				visit(u, dependency)
			}
		}
	}
}

// explain fills in Why.
func (idx *index) explain(selected unitSet) {
	for u, c := range idx.causes.byUnit {
		if !selected[u] {
			continue
		}
		reasons := c.reasons
		for _, dependency := range slices.SortedFunc(maps.Keys(c.dependencies), byPath) {
			format := "it depends on %s, which the change reaches"
			if selected[dependency] {
				format = "it depends on %s, which is selected"
			}
			reasons = append(reasons, fmt.Sprintf(format, dependency.Path))
		}
		for _, dependent := range slices.SortedFunc(maps.Keys(c.dependents), byPath) {
			reasons = append(reasons, dependent.Path+" depends on it")
		}
		if rest := len(reasons) - maxReasons; rest > 0 {
			reasons = append(reasons[:maxReasons:maxReasons], fmt.Sprintf("and %d more", rest))
		}
		u.Why = reasons
	}
}
