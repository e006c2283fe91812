package estate

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// applyFilters returns the union of the filters with a positive term, or all
// that was found if none has one, less what the purely negative ones reject.
func (idx *index) applyFilters(ctx context.Context, filters []filter, found []*Unit) (unitSet, error) {
	removed, err := idx.resolveRanges(ctx, filters)
	if err != nil {
		return nil, err
	}
	var selected unitSet
	var negative filter
	for i, f := range filters {
		if !slices.ContainsFunc(f, (*term).isPositive) {
			negative = append(negative, f...)
			continue
		}
		candidates := setOf(found)
		maps.Copy(candidates, removed[i])
		units, err := idx.applyFilter(ctx, f, candidates)
		if err != nil {
			return nil, err
		}
		maps.Copy(units, selected)
		selected = units
	}
	if selected == nil {
		selected = setOf(found)
	}
	// What a negated term rejects does not depend on what the others selected.
	for _, t := range negative {
		candidates := setOf(found)
		maps.Copy(candidates, selected)
		kept, err := idx.applyTerm(ctx, t, candidates)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(selected, func(u *Unit, _ bool) bool { return !kept[u] })
	}
	idx.noteRemoved(selected)
	return selected, nil
}

// innermost returns the term that holds the atom, and whether the atom is negated.
func (t *term) innermost() (atom *term, negated bool) {
	for ; t.negated != nil; t = t.negated {
		negated = !negated
	}
	return t, negated
}

// isPositive reports whether the term selects units, rather than only rejecting some.
func (t *term) isPositive() bool {
	return t.negated == nil || t.followsGraph()
}

// needsOutline reports whether the term's atom looks at more of a unit than its place.
func (t *term) needsOutline() bool {
	return t.key == "source" || t.key == "reading"
}

func (t *term) followsGraph() bool {
	return t.dependents != 0 || t.dependencies != 0
}

func (idx *index) applyFilter(ctx context.Context, f filter, units unitSet) (unitSet, error) {
	for i, t := range f {
		next, err := idx.applyTerm(ctx, t, units)
		if err != nil {
			return nil, err
		}
		// Only the first term may follow the graph out of what it was given.
		if i > 0 {
			maps.DeleteFunc(next, func(u *Unit, _ bool) bool { return !units[u] })
		}
		units = next
	}
	return units, nil
}

func (idx *index) applyTerm(ctx context.Context, t *term, candidates unitSet) (unitSet, error) {
	targets := slices.Collect(maps.Keys(candidates))
	if t.negated != nil {
		rejected, err := idx.applyTerm(ctx, t.negated, candidates)
		if err != nil {
			return nil, err
		}
		targets = slices.DeleteFunc(targets, func(u *Unit) bool { return rejected[u] })
	} else {
		targets = idx.matching(ctx, t, targets)
	}
	result := idx.withDependencies(ctx, targets, t.dependencies)
	explains := t.revisions != nil && !t.revisions.negated
	if explains {
		idx.causes.addDependencies(targets, result)
	}
	if t.dependents != 0 {
		dependents, err := idx.withDependents(ctx, targets, t.dependents)
		if err != nil {
			return nil, err
		}
		if explains {
			idx.causes.addDependents(targets, dependents)
		}
		maps.Copy(result, dependents)
	}
	if !t.withoutTargets {
		maps.Copy(result, setOf(targets))
	}
	return result, nil
}

// matching returns those of units that the term's atom selects.
func (idx *index) matching(ctx context.Context, t *term, units []*Unit) []*Unit {
	if t.revisions != nil {
		return idx.touchedBy(ctx, t.revisions, units)
	}
	if t.needsOutline() {
		idx.evaluate(ctx, units)
	}
	matches := t.matcher(idx.query.WorkingDir, idx.filesRead)
	return slices.DeleteFunc(units, func(u *Unit) bool { return !matches(u) })
}

// filesRead counts the files of a unit's local module too.
func (idx *index) filesRead(u *Unit) []string {
	return slices.Concat(u.Outline.FilesRead, idx.ev.ModuleFiles(u.Dir, u.Outline.Source))
}

func (t *term) matcher(workingDir string, filesRead func(*Unit) []string) func(*Unit) bool {
	switch t.key {
	case "type":
		return func(u *Unit) bool { return u.stack == (t.value == "stack") }
	case "external":
		wantsInside := t.value == "false"
		return func(u *Unit) bool { return capability.Within(workingDir, u.Dir) == wantsInside }
	case "name":
		glob := t.glob.after("")
		return func(u *Unit) bool { return glob.MatchString(filepath.Base(u.Dir)) }
	case "source":
		glob := t.glob.after("")
		return func(u *Unit) bool { return u.Outline.Source != "" && glob.MatchString(u.Outline.Source) }
	case "reading":
		glob := t.path.under(workingDir)
		return func(u *Unit) bool { return slices.ContainsFunc(filesRead(u), glob.MatchString) }
	}
	glob := t.path.under(workingDir)
	return func(u *Unit) bool { return glob.MatchString(u.Dir) }
}
