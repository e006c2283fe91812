package runner

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpenv/mcpenv/internal/once"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

var errForged = errors.New("the saved plans do not match the review that was approved; nothing was applied")

// applier is the apply stage of one round.
type applier struct {
	*step
	command  string
	archive  fs.FS
	index    *index
	workdirs once.Map[string, *workdir]
	// readers holds a *sync.Mutex for each workdir, so that the hooks of two readers do not cross.
	readers sync.Map
}

// Apply applies exactly the approved plans, and writes its artifacts to the directory out.
func (r *Runner) Apply(ctx context.Context, approved Approved, out string) (*run.Report, error) {
	return r.perform(out, func(s *step) ([]run.Unit, error) {
		if err := approved.Request.Authorize(r.Gate); err != nil {
			return nil, err
		}
		review, err := approved.verify()
		if err != nil {
			return nil, err
		}
		archive, err := zip.OpenReader(filepath.Join(approved.Dir, run.PlansArtifact))
		if err != nil {
			return nil, fmt.Errorf("open the saved plans: %w", err)
		}
		defer archive.Close()
		s.changing, s.applying = true, true
		a := &applier{step: s, command: approved.Request.Operation.Command(), archive: archive}
		if a.index, err = readIndex(archive); err != nil {
			return nil, fmt.Errorf("read the saved plans: %w", err)
		}
		if approved.Request.Operation == run.Unlock {
			return a.unlock(ctx, review, approved.Request.LockID)
		}
		return a.applyAll(ctx, review, approved.Request.Parallelism)
	})
}

func (a *applier) applyAll(ctx context.Context, review *run.Report, parallelism int) ([]run.Unit, error) {
	for _, w := range a.index.Workdirs {
		if w == nil {
			return nil, errForged
		}
		for _, secret := range w.Secrets {
			a.Gate.Conceal(secret)
		}
	}
	// The plan stage ran the repository's code, so its account is checked, not believed.
	var nodes []*node
	byPath, saved := map[string]*node{}, map[*node]savedUnit{}
	for _, reviewed := range review.Units {
		if !reviewed.Pending() {
			continue
		}
		i := slices.IndexFunc(a.index.Units, func(u savedUnit) bool { return u.Path == reviewed.Path })
		if i < 0 || byPath[reviewed.Path] != nil {
			return nil, errForged
		}
		unit := a.index.Units[i]
		for _, secret := range unit.Secrets {
			a.Gate.Conceal(secret)
		}
		if !reviewed.ShowsHooks(a.hooksOfApply(a.index, unit, a.command)) {
			return nil, errForged
		}
		n := &node{Unit: run.Unit{Path: unit.Path, Diff: reviewed.Diff}, dir: filepath.Dir(unit.ConfigPath)}
		nodes, byPath[unit.Path], saved[n] = append(nodes, n), n, unit
	}

	// Every unit is checked before any is applied.
	schedule(ctx, nodes, parallelism, func(n *node) {
		a.attempt(ctx, &n.Unit, n.dir, func() error { return a.checkUnit(ctx, n, saved[n]) })
	})
	if i := slices.IndexFunc(nodes, func(n *node) bool { return n.Result != run.ResultSucceeded }); i >= 0 {
		for _, n := range nodes {
			if n.Result == run.ResultSucceeded {
				n.Result, n.Reason, n.Cause = run.ResultEarlyExit, run.ReasonAncestorError, nodes[i].Path
			}
		}
		return inOrder(nodes), nil
	}

	for i, n := range nodes {
		for _, path := range saved[n].After {
			// The review is in running order; anything else could be a cycle.
			if !slices.Contains(nodes[:i], byPath[path]) {
				return nil, errForged
			}
			n.after = append(n.after, byPath[path])
		}
	}
	a.scheduleWithProgress(ctx, nodes, parallelism, func(n *node) {
		a.attempt(ctx, &n.Unit, n.dir, func() error { return a.applyUnit(ctx, n, saved[n]) })
	})
	return inOrder(nodes), nil
}

// checkUnit restores a unit, and recomputes its change list from its plan.
func (a *applier) checkUnit(ctx context.Context, n *node, unit savedUnit) error {
	w, err := a.restore(ctx, unit.ConfigPath)
	if err != nil {
		return err
	}
	if err := a.checkHooks(a.hooks(w, a.command)); err != nil {
		return err
	}
	for _, c := range unit.Consumed {
		if err := a.checkDependency(ctx, c); err != nil {
			return fmt.Errorf("dependency %q: %w", c.Name, err)
		}
	}
	content, _, err := archivedFile{unit.Plan, a.archive}.read()
	if err != nil {
		return err
	}
	planFile := a.scratchFile(n.Path, ".tfplan")
	if err := os.WriteFile(planFile, content, 0o600); err != nil {
		return err
	}
	cli := a.cli(w)
	cli.Overrides = w.overrides(a.command)
	if err := checkPlace(ctx, cli, w); err != nil {
		return err
	}
	if cli.StateOptions, err = a.stateOptions(ctx, cli, w); err != nil {
		return err
	}
	plan, _, err := cli.Show(ctx, planFile)
	if err != nil {
		return err
	}
	if !n.Diff.Describes(plandiff.Of(plan, plandiff.NoSecrets{})) {
		return errForged
	}
	secrets.ConcealPlan(a.Gate, a.nameOf(w), plan)
	w.createsSecrets = secrets.MayBeCreatedBy(plan)
	n.Warnings = a.unusedVariables(w)
	return nil
}

// checkDependency readies the reading of a dependency's outputs.
func (a *applier) checkDependency(ctx context.Context, c consumption) error {
	w, err := a.restore(ctx, c.ConfigPath)
	if err != nil {
		return err
	}
	return a.checkHooks(a.readingHooks(w))
}

// restore makes a saved workdir again, and initializes it.
func (a *applier) restore(ctx context.Context, configPath string) (*workdir, error) {
	return a.workdirs.Get(configPath, func() (*workdir, error) {
		w := a.index.Workdirs[configPath]
		if w == nil || w.UnitDir != filepath.Dir(configPath) || !filepath.IsLocal(w.Subdir) ||
			w.Tree != "" && !strings.HasPrefix(filepath.Clean(w.Tree), terragrunt.CacheDir+"/") {
			return nil, errForged
		}
		if err := a.Gate.CheckRead(w.UnitDir); err != nil {
			return nil, err
		}
		if w.DownloadDir != "" && w.DownloadDir != a.DownloadDir {
			if err := a.Gate.CheckRead(w.DownloadDir); err != nil {
				return nil, err
			}
		}
		for file, saved := range w.Scripts {
			if err := a.checkScript(file, saved); err != nil {
				return nil, err
			}
		}
		files := map[string]archivedFile{}
		for name, file := range w.Files {
			files[name] = archivedFile{file, a.archive}
		}
		if err := errors.Join(populate(a.step, w, files, w.Dirs), a.restoreOutside(w), a.restoreVariables(w)); err != nil {
			return nil, err
		}
		w.command = "output"
		if slices.ContainsFunc(a.index.Units, func(u savedUnit) bool { return u.ConfigPath == configPath }) {
			w.command = a.command
		}
		// A unit that could not be checked stops the whole apply, whatever it would ignore.
		preparing := *w
		preparing.Rules.Ignore = nil
		if err := a.afterReading(ctx, &preparing); err != nil {
			return nil, err
		}
		if err := a.initialize(ctx, &preparing); err != nil {
			return nil, err
		}
		w.backend, w.initialized = preparing.backend, preparing.initialized
		return w, a.restoreWorkspace(w)
	})
}

// restoreWorkspace selects the plan's workspace, unless a variable of the unit names it. What chose it may not run again.
func (a *applier) restoreWorkspace(w *workdir) error {
	ambient, _ := a.Gate.LookupEnv(tofu.WorkspaceVariable)
	if w.Workspace == "" || cmp.Or(ambient, w.Rules.variables(w.command)[tofu.WorkspaceVariable]) != "" {
		return nil
	}
	return tofu.SelectWorkspace(a.dirOf(w), w.Workspace)
}

func (a *applier) restoreOutside(w *workdir) error {
	for file, saved := range w.Outside {
		content, _, err := archivedFile{saved, a.archive}.read()
		if err = cmp.Or(err, a.checkWrite(file)); err != nil {
			return err
		}
		if err := a.writeOutside(file, content); err != nil {
			return err
		}
	}
	return nil
}
