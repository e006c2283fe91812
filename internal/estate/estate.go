// Package estate finds the units under a directory, selects among them by
// filter queries, and orders them by their dependencies.
package estate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Unit is a directory that holds a unit's file or, in Estate.Stacks, a stack's.
type Unit struct {
	// Path is relative to the working directory, with slashes; "." is that directory.
	Path string
	// Dir and ConfigPath are absolute. Dir is free of symlinks.
	Dir, ConfigPath string
	// Dependencies are the sorted, absolute directories of all direct
	// dependencies, selected or not. They may not exist.
	Dependencies []string
	// Excluded means that an exclude block drops the unit for the query's command.
	Excluded bool
	// Err is why the unit's outline could not be evaluated. The other fields
	// then hold what could be found, and the unit must not be run.
	Err error
	// Outline is set in every selected unit, unless the query was PathsOnly.
	Outline *terragrunt.Outline

	stack, removed bool
}

// Query says where to look, and for what.
type Query struct {
	// Root and WorkingDir are absolute and free of symlinks: see ResolveDir.
	Root, WorkingDir string
	Filter           []string
	// Command is what exclude blocks are judged for.
	Command string
	// Hidden keeps the units in hidden directories. A run wants them.
	Hidden bool
	// PathsOnly evaluates no more than the filters need. Of the units it
	// gives, only the paths can be relied on.
	PathsOnly bool
}

// Estate is the answer to a Query.
type Estate struct {
	// Units and Stacks are the selected ones, sorted by path.
	Units, Stacks []*Unit
	// Removed are those that a git range selected and that are not on disk. They can only be listed.
	Removed []*Unit
	// BrokenStacks are the stacks under the working directory, selected or not,
	// that did not generate in full. Units that the query would select may be missing.
	BrokenStacks []*Unit
	// HiddenCount is how many more Query.Hidden would have selected.
	HiddenCount int

	// known holds the selected units and all that they depend on, by directory.
	known map[string]*Unit
	ev    *terragrunt.Evaluator
	root  string
}

// Discover finds the units that q selects. A unit that fails to evaluate is
// listed with its Err, and does not hide the others.
func Discover(ctx context.Context, ev *terragrunt.Evaluator, q Query) (*Estate, error) {
	queries, err := loadFilters(ev, q)
	if err != nil {
		return nil, err
	}
	idx := &index{ev: ev, query: q, units: map[string]*Unit{}}
	found, err := idx.walk(ctx, q.WorkingDir)
	if err != nil {
		return nil, err
	}
	selected, err := idx.applyFilters(ctx, queries, found)
	if err != nil {
		return nil, err
	}
	e := &Estate{known: idx.units, ev: ev, root: q.Root}
	e.BrokenStacks = brokenStacks(found)
	for u := range selected {
		switch {
		case !capability.Within(q.Root, u.Dir):
		case !q.Hidden && isHidden(u.Path, ev.GeneratesStacks()):
			e.HiddenCount++
		case u.removed:
			e.Removed = append(e.Removed, u)
		case u.stack:
			e.Stacks = append(e.Stacks, u)
		default:
			e.Units = append(e.Units, u)
		}
	}
	slices.SortFunc(e.Units, byPath)
	slices.SortFunc(e.Stacks, byPath)
	slices.SortFunc(e.Removed, byPath)
	if !q.PathsOnly {
		idx.withDependencies(ctx, e.Units, unlimited)
		e.markExcluded(q.Command)
	}
	return e, ctx.Err()
}

// Single is Discover for just the unit in dir, or the stack and what it generates, with no search and no filters.
func Single(ctx context.Context, ev *terragrunt.Evaluator, q Query, dir string) (*Estate, error) {
	idx := &index{ev: ev, query: q, units: map[string]*Unit{}}
	e := &Estate{known: idx.units, ev: ev, root: q.Root}
	switch u := idx.at(dir); {
	case u == nil:
		return nil, fmt.Errorf("%q holds no unit or stack: discover lists them", Relative(q.WorkingDir, dir))
	case u.stack:
		if err := e.addStack(ctx, idx, u); err != nil {
			return nil, err
		}
	default:
		e.Units = []*Unit{u}
	}
	idx.withDependencies(ctx, e.Units, unlimited)
	e.markExcluded(q.Command)
	return e, ctx.Err()
}

func byPath(a, b *Unit) int {
	return cmp.Compare(a.Path, b.Path)
}

func (e *Estate) markExcluded(command string) {
	for _, u := range e.Units {
		if exclude := u.Outline.Exclude; exclude.Applies(command) {
			u.Excluded = true
			for _, dependency := range e.dependenciesOf(u) {
				dependency.Excluded = dependency.Excluded || exclude.ExcludeDependencies
			}
		}
	}
}

// ResolveDir returns workingDir, relative to root unless absolute, as an
// absolute path free of symlinks. It refuses one that lies outside root.
func ResolveDir(root, workingDir string) (string, error) {
	dir := filepath.Clean(workingDir)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	switch {
	// A missing directory outside the root gets the same answer as one that exists.
	case err == nil && !capability.Within(root, resolved), err != nil && !capability.Within(root, dir):
		return "", fmt.Errorf("%q is outside the server root: give a directory under it", workingDir)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%q does not exist under the server root: discover lists the units", workingDir)
	case err != nil:
		return "", fmt.Errorf("resolve %q: %w", workingDir, err)
	case !isDir(resolved):
		return "", fmt.Errorf("%q is a file: give its directory", workingDir)
	}
	return resolved, nil
}

// Relative returns path relative to dir, with slashes. Both are absolute.
func Relative(dir, path string) string {
	rel, err := filepath.Rel(dir, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(rel)
}
