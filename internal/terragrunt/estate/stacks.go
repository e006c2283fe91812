package estate

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// generateStacks generates the stacks among onDisk and those that they make,
// in memory. It returns onDisk with the generated files under dir.
func (idx *index) generateStacks(ctx context.Context, dir string, onDisk []string) []string {
	done := map[string]bool{}
	for {
		files := slices.Concat(onDisk, idx.ev.GeneratedFiles(ctx, dir))
		before := len(done)
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for _, path := range files {
			if filepath.Base(path) == terragrunt.StackFile && !done[path] {
				done[path] = true
				group.Go(func() error {
					_, err := idx.ev.Generate(ctx, path)
					return err
				})
			}
		}
		_ = group.Wait() // the evaluator keeps each stack's error
		if len(done) == before {
			return files
		}
	}
}

func brokenStacks(found []*Unit) []*Unit {
	broken := slices.DeleteFunc(slices.Clone(found), func(u *Unit) bool { return !u.stack || u.Err == nil })
	slices.SortFunc(broken, byPath)
	return broken
}

// addStack selects a stack and all that it generates.
func (e *Estate) addStack(ctx context.Context, idx *index, stack *Unit) error {
	found, err := idx.walk(ctx, stack.Dir)
	outermost, _ := e.ev.StackAbove(ctx, stack.Dir) // a failure above is not this stack's
	for _, u := range found {
		above, _ := e.ev.StackAbove(ctx, u.Dir)
		generatedByStack := above != "" && (above == stack.ConfigPath || above == outermost)
		if u == stack || generatedByStack {
			e.add(u)
		}
	}
	slices.SortFunc(e.Units, byPath)
	slices.SortFunc(e.Stacks, byPath)
	return err
}

// WriteStacks puts on disk, as `terragrunt stack generate` does, the selected
// stacks and those that generate a selected unit or one that it depends on.
// It fails if one of them does not generate. It writes no stack outside the
// root, and never removes or replaces local state or a cache.
func (e *Estate) WriteStacks(ctx context.Context) error {
	dependencies := reach(e.Units, unlimited, func(level []*Unit) []*Unit {
		var next []*Unit
		for _, u := range level {
			next = append(next, e.dependenciesOf(u)...)
		}
		return next
	})
	needed := setOf(slices.Concat(e.Units, e.Stacks))
	maps.Copy(needed, dependencies)
	stacks := map[string]bool{}
	for u := range needed {
		above, err := e.ev.StackAbove(ctx, u.Dir)
		switch {
		case err != nil:
			return fmt.Errorf("generate the stack of %q: %w", u.Path, err)
		case above != "":
			stacks[above] = true
		case u.stack:
			stacks[u.ConfigPath] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(stacks)) {
		if !capability.Within(e.root, path) {
			continue
		}
		if err := e.ev.WriteStack(ctx, path); err != nil {
			return fmt.Errorf("generate stack %q: %w", Relative(e.root, filepath.Dir(path)), err)
		}
	}
	return nil
}

// ResolveGeneratedDir is ResolveDir for a directory that may exist only once a stack is generated.
func ResolveGeneratedDir(ctx context.Context, ev *terragrunt.Evaluator, root, workingDir string) (string, error) {
	dir, err := ResolveDir(root, workingDir)
	if err == nil {
		// Generating may change what the directory holds.
		ev.LookupDir(ctx, dir)
		return dir, nil
	}
	dir = absolute(root, workingDir)
	if !capability.Within(root, dir) {
		return "", err
	}
	dir, generated := ev.LookupDir(ctx, dir)
	if !capability.Within(root, dir) {
		return "", err
	}
	if generated {
		return dir, nil
	}
	if _, cause := ev.StackAbove(ctx, dir); cause != nil {
		return "", fmt.Errorf("%q was not generated: %w", workingDir, cause)
	}
	return "", err
}
