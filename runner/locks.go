package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// findLocks is the plan stage of a FindLocks or Unlock run. For an Unlock it saves the way to the locked state.
func (s *step) findLocks(ctx context.Context, request run.Request, only []string) ([]run.Unit, error) {
	// The state is found as for reading its outputs, so no unit is excluded and no dependency need exist.
	l := newLoader(s, run.Output.Command())
	nodes, err := l.unorderedUnits(ctx, request, only)
	if err != nil {
		return nil, err
	}
	var workdirs sync.Map
	s.scheduleWithProgress(ctx, nodes, request.Parallelism, func(n *node) {
		s.attempt(ctx, &n.Unit, n.dir, func() error {
			return l.withState(ctx, n.configPath, func(w *workdir) error {
				workdirs.Store(n.dir, w)
				return s.inState(ctx, w, func(cli tofu.CLI) (err error) {
					n.Lock, err = cli.FindLock(ctx)
					return err
				})
			})
		})
	})
	i := slices.IndexFunc(nodes, func(n *node) bool { return n.Lock != nil && n.Lock.ID == request.LockID })
	if i < 0 {
		return inOrder(nodes), nil
	}

	// Trouble with another unit does not keep this lock from being released.
	n := nodes[i]
	opened, _ := workdirs.Load(n.dir)
	w := opened.(*workdir)
	n.Lock.Release, n.Diff = true, &run.Diff{}
	n.Warnings = []string{fmt.Sprintf("an approval releases the lock %s, which %q took at %s", n.Lock.ID, n.Lock.Who, n.Lock.Since)}
	n.Hooks = s.maskAll(describeHooks(s.readingHooks(w), ""))
	err = s.writeArchive(func(a *archiveWriter) error {
		a.index.Units = []savedUnit{{Path: n.Path, ConfigPath: n.configPath}}
		return a.addWorkdir(n.configPath, w, run.Unlock.Command())
	})
	return []run.Unit{n.Unit}, err
}

// unorderedUnits finds the request's units, or only those of them in the list if it is not nil.
func (l *loader) unorderedUnits(ctx context.Context, request run.Request, only []string) (nodes []*node, err error) {
	dir, err := estate.ResolveGeneratedDir(ctx, l.evaluator, l.Root, request.WorkingDir)
	if err != nil {
		return nil, err
	}
	found, err := estate.Discover(ctx, l.evaluator, estate.Query{Root: l.Root, WorkingDir: dir, Filter: request.Filter, Command: run.Output.Command(), Hidden: true})
	if err != nil {
		return nil, err
	}
	for _, u := range found.Units {
		if only == nil || slices.Contains(only, u.Path) {
			nodes = append(nodes, &node{Unit: run.Unit{Path: u.Path}, dir: u.Dir, configPath: u.ConfigPath})
		}
	}
	if len(nodes) < len(only) {
		return nil, fmt.Errorf("of the units %q, some are no longer selected", only)
	}
	return nodes, found.WriteStacks(ctx)
}

// unlock is the apply stage of an Unlock run. It applies no plan, whatever the archive holds.
func (a *applier) unlock(ctx context.Context, review *run.Report, id string) ([]run.Unit, error) {
	if len(review.Units) != 1 || len(a.index.Units) != 1 {
		return nil, errForged
	}
	reviewed, saved := review.Units[0], a.index.Units[0]
	w := a.index.Workdirs[saved.ConfigPath]
	if w == nil || saved.Path != reviewed.Path || !run.IsLockID(id) {
		return nil, errForged
	}
	for _, secret := range w.Secrets {
		a.Gate.Conceal(secret)
	}
	if !reviewed.ShowsHooks(describeHooks(a.readingHooks(w), "")) {
		return nil, errForged
	}
	unit := run.Unit{Path: saved.Path}
	a.attempt(ctx, &unit, filepath.Dir(saved.ConfigPath), func() error {
		if _, err := a.restore(ctx, saved.ConfigPath); err != nil {
			return err
		}
		return a.inState(ctx, w, func(cli tofu.CLI) error {
			held, err := cli.FindLock(ctx)
			if err != nil {
				return err
			}
			if held == nil || held.ID != id {
				unit.Lock = held
				return fmt.Errorf("the lock %s is no longer held, or the apply identity cannot read it; nothing was released", id)
			}
			err = cli.ForceUnlock(ctx, id)
			unit.Applied = err == nil
			return err
		})
	})
	return []run.Unit{unit}, nil
}
