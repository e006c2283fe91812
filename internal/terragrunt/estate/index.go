package estate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/once"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// ErrUnitAndStack is the error of a directory that holds both kinds of file.
var ErrUnitAndStack = errors.New("a directory cannot be both a unit and a stack: move " + terragrunt.StackFile + " to one of its own")

// index holds one Unit for each directory that a query has come across. A unit
// is evaluated only once something needs its outline.
type index struct {
	ev    *terragrunt.Evaluator
	query Query
	units map[string]*Unit
	// footprints holds those that a git range has needed.
	footprints once.Map[*Unit, footprint.Footprint]
	causes     causes
}

// walk finds the units and stacks under dir, and what those stacks generate.
func (idx *index) walk(ctx context.Context, dir string) ([]*Unit, error) {
	files, err := unitFiles(ctx, idx.ev, dir)
	if err != nil {
		return nil, err
	}
	var found []*Unit
	seen := map[string]bool{}
	for _, path := range idx.generateStacks(ctx, dir, files) {
		unitDir := filepath.Dir(path)
		if seen[unitDir] || !idx.ev.MayMakeUnit(filepath.Base(path)) {
			continue
		}
		seen[unitDir] = true
		if u := idx.at(unitDir); u != nil {
			found = append(found, u)
		}
	}
	stacks := slices.DeleteFunc(slices.Clone(found), func(u *Unit) bool { return !u.stack })
	idx.evaluate(ctx, stacks)
	return found, ctx.Err()
}

// at returns the unit or stack in the symlink-free dir, or nil if there is none.
func (idx *index) at(dir string) *Unit {
	if u, ok := idx.units[dir]; ok {
		return u
	}
	u := Open(idx.ev, idx.query.WorkingDir, dir)
	if u != nil {
		idx.units[dir] = u
	}
	return u
}

// Open returns the unit or stack in dir, not yet evaluated, or nil if there is none.
func Open(ev *terragrunt.Evaluator, workingDir, dir string) *Unit {
	unitFile, stackFile := ev.Locate(dir)
	u := &Unit{Path: Relative(workingDir, dir), Dir: dir, ConfigPath: unitFile}
	switch {
	case unitFile != "" && stackFile != "":
		u.Err = fmt.Errorf("%s: %w", dir, ErrUnitAndStack)
	case stackFile != "":
		u.ConfigPath = stackFile
		u.stack = true
	case unitFile == "":
		return nil
	}
	return u
}

// OpenUnit returns the unit that a tool's working_dir names, not yet evaluated.
func OpenUnit(ctx context.Context, ev *terragrunt.Evaluator, root, workingDir string) (*Unit, error) {
	dir, err := ResolveGeneratedDir(ctx, ev, root, workingDir)
	if err != nil {
		return nil, err
	}
	unit := Open(ev, dir, dir)
	switch {
	case unit == nil:
		return nil, fmt.Errorf("%q holds no %s: discover lists the units", workingDir, terragrunt.UnitFile)
	case unit.IsStack():
		return nil, fmt.Errorf("%q is a stack: name one of its units, which discover lists with generate_stacks", workingDir)
	}
	return unit, nil
}

// IsStack reports whether the directory holds a stack rather than a unit.
func (u *Unit) IsStack() bool {
	return u.stack
}

// evaluate fills in the outlines that are missing, on every core.
func (idx *index) evaluate(ctx context.Context, units []*Unit) {
	pending := slices.DeleteFunc(slices.Clone(units), func(u *Unit) bool { return u.Outline != nil })
	OnEveryCore(pending, func(_ int, u *Unit) {
		outlineOf := idx.ev.Outline
		if u.stack {
			outlineOf = idx.ev.Generate
		}
		outline, err := outlineOf(ctx, u.ConfigPath)
		u.Outline = outline
		if u.Err == nil {
			u.Err = err
		}
		for _, edge := range outline.Edges {
			u.Dependencies = append(u.Dependencies, edge.Dir)
		}
		slices.Sort(u.Dependencies)
		u.Dependencies = slices.Compact(u.Dependencies)
	})
}

const unlimited = -1

// withDependencies evaluates units, and returns what they depend on within depth steps.
func (idx *index) withDependencies(ctx context.Context, units []*Unit, depth int) unitSet {
	return reach(units, depth, func(level []*Unit) []*Unit {
		idx.evaluate(ctx, level)
		var next []*Unit
		for _, u := range level {
			for _, dir := range u.Dependencies {
				if dependency := idx.at(dir); dependency != nil {
					next = append(next, dependency)
				}
			}
		}
		return next
	})
}

// withDependents returns what depends on units within depth steps, anywhere under the root.
func (idx *index) withDependents(ctx context.Context, units []*Unit, depth int) (unitSet, error) {
	all, err := idx.walk(ctx, idx.query.Root)
	if err != nil {
		return nil, err
	}
	idx.evaluate(ctx, all)
	return dependentsAmong(all, units, depth), nil
}

// dependentsAmong returns those of all, which are evaluated, that depend on units within depth steps.
func dependentsAmong(all, units []*Unit, depth int) unitSet {
	dependents := map[string][]*Unit{}
	for _, u := range all {
		for _, dir := range u.Dependencies {
			dependents[dir] = append(dependents[dir], u)
		}
	}
	return reach(units, depth, func(level []*Unit) []*Unit {
		var next []*Unit
		for _, u := range level {
			next = append(next, dependents[u.Dir]...)
		}
		return next
	})
}

type unitSet map[*Unit]bool

func setOf(units []*Unit) unitSet {
	set := make(unitSet, len(units))
	for _, u := range units {
		set[u] = true
	}
	return set
}

// reach returns the units that one to depth steps lead to from start.
func reach(start []*Unit, depth int, step func(level []*Unit) []*Unit) unitSet {
	reached, visited := unitSet{}, setOf(start)
	for level := start; len(level) > 0 && depth != 0; depth-- {
		neighbours := step(level)
		level = nil
		for _, u := range neighbours {
			reached[u] = true
			if !visited[u] {
				visited[u] = true
				level = append(level, u)
			}
		}
	}
	return reached
}

// isHidden does not count the directory of generated units, if those were asked for.
func isHidden(path string, generated bool) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		if generated && name == terragrunt.GeneratedDir {
			return false
		}
		return strings.HasPrefix(name, ".") && name != "." && name != ".."
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
