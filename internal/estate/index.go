package estate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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
}

// walk finds the units and stacks under dir. It follows no linked directory.
func (idx *index) walk(ctx context.Context, dir string) ([]*Unit, error) {
	var found []*Unit
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("look for units: %w", err)
		}
		switch name := entry.Name(); {
		case entry.IsDir() && path != dir && (name == ".git" || name == ".terraform" || name == ".terragrunt-cache"):
			return filepath.SkipDir
		case entry.IsDir():
			return ctx.Err()
		case name == terragrunt.UnitFile || name == terragrunt.UnitFileJSON || name == terragrunt.StackFile:
			if u := idx.at(filepath.Dir(path)); u != nil && u.ConfigPath == path {
				found = append(found, u)
			}
		}
		return nil
	})
	return found, err
}

// at returns the unit or stack in the symlink-free dir, or nil if there is none.
func (idx *index) at(dir string) *Unit {
	if u, ok := idx.units[dir]; ok {
		return u
	}
	u := Open(idx.query.WorkingDir, dir)
	if u != nil {
		idx.units[dir] = u
	}
	return u
}

// Open returns the unit or stack in dir, not yet evaluated, or nil if there is none.
func Open(workingDir, dir string) *Unit {
	u := &Unit{Path: Relative(workingDir, dir), Dir: dir, ConfigPath: terragrunt.ConfigFile(dir)}
	stackFile := filepath.Join(dir, terragrunt.StackFile)
	switch isUnit, isStack := isFile(u.ConfigPath), isFile(stackFile); {
	case isUnit && isStack:
		u.Err = fmt.Errorf("%s: %w", dir, ErrUnitAndStack)
	case isStack:
		u.ConfigPath, u.stack, u.Outline = stackFile, true, &terragrunt.Outline{}
	case !isUnit:
		return nil
	}
	return u
}

// IsStack reports whether the directory holds a stack rather than a unit.
func (u *Unit) IsStack() bool {
	return u.stack
}

// evaluate fills in the outlines that are missing, on every core.
func (idx *index) evaluate(ctx context.Context, units []*Unit) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, u := range units {
		if u.Outline != nil {
			continue
		}
		group.Go(func() error {
			outline, err := idx.ev.Outline(ctx, u.ConfigPath)
			u.Outline = outline
			if u.Err == nil {
				u.Err = err
			}
			for _, edge := range outline.Edges {
				u.Dependencies = append(u.Dependencies, edge.Dir)
			}
			slices.Sort(u.Dependencies)
			u.Dependencies = slices.Compact(u.Dependencies)
			return nil
		})
	}
	_ = group.Wait() // each unit keeps its own error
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
	}), nil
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
				visited[u], level = true, append(level, u)
			}
		}
	}
	return reached
}

func isHidden(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return strings.HasPrefix(name, ".") && name != "." && name != ".."
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
