package runner

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// erroredState is where OpenTofu leaves a state that it could not push.
const erroredState = "errored.tfstate"

var errForged = errors.New("the saved plans do not match the review that was approved; nothing was applied")

// applier is the apply stage of one round.
type applier struct {
	*step
	command  string
	archive  fs.FS
	index    *index
	workdirs onceMap[*workdir]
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
	cli.Overrides = w.Rules.variables(a.command)
	plan, _, err := cli.Show(ctx, planFile)
	if err != nil {
		return err
	}
	if !n.Diff.Describes(diffOf(plan, func(text string) string { return text })) {
		return errForged
	}
	return nil
}

// checkDependency readies the reading of a dependency's outputs.
func (a *applier) checkDependency(ctx context.Context, c consumption) error {
	w, err := a.restore(ctx, c.ConfigPath)
	if err != nil {
		return err
	}
	return a.checkHooks(a.hooks(w, "output"))
}

// applyUnit makes one attempt: after a failed one, the saved plan no longer says what would happen.
func (a *applier) applyUnit(ctx context.Context, n *node, unit savedUnit) error {
	for _, c := range unit.Consumed {
		if err := a.checkConsumed(ctx, c); err != nil {
			return err
		}
	}
	w, err := a.restore(ctx, unit.ConfigPath)
	if err != nil {
		return err
	}
	var unpushed error
	err = a.withHooks(ctx, w, a.command, func(cli tofu.CLI) error {
		variables, err := a.variableOptions(ctx, cli, w)
		if err != nil {
			return err
		}
		cli.Options = slices.Concat(variables, w.Rules.applyOptions(a.command, cli.Dir))
		err = cli.Apply(ctx, a.scratchFile(n.Path, ".tfplan"))
		if n.Applied = err == nil; !n.Applied {
			n.Lock, n.Killed = tofu.LockIn(err), tofu.Killed(err)
			unpushed = a.rescue(n, filepath.Join(cli.Dir, erroredState))
		}
		if len(a.hooks(w, a.command)) > 0 {
			// A hook may print the outputs that were just made. Failing to read them fails no apply.
			outputs, _ := cli.Outputs(ctx)
			_ = concealSensitive(a.Gate, outputs)
		}
		return err
	})
	switch {
	case err == nil:
		return nil
	case unpushed != nil || n.Killed:
		return errors.Join(unpushed, err)
	case n.Applied:
		err = fmt.Errorf("the changes were applied, but then: %w", err)
	}
	return a.ignoring(ctx, w, err)
}

func (a *applier) checkConsumed(ctx context.Context, c consumption) error {
	w, err := a.restore(ctx, c.ConfigPath)
	if err != nil {
		return fmt.Errorf("dependency %q: %w", c.Name, err)
	}
	outputs, err := a.readOutputs(ctx, w)
	if err != nil {
		return fmt.Errorf("dependency %q: %w", c.Name, err)
	}
	hash, err := hashOutputs(outputs, c.Outputs)
	if err == nil && hash != c.Hash {
		err = fmt.Errorf("the outputs of dependency %q have changed since this unit was planned; it was not applied, plan again", c.Name)
	}
	return err
}

// restore makes a saved workdir again, and initializes it.
func (a *applier) restore(ctx context.Context, configPath string) (*workdir, error) {
	return a.workdirs.get(configPath, func() (*workdir, error) {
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
		if err := populate(a.step, w, files); err != nil {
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
		return w, a.initialize(ctx, &preparing)
	})
}

// rescue keeps a state that could not be pushed, and returns an error that says where.
func (a *applier) rescue(n *node, file string) error {
	content, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !a.EphemeralDisk:
		return fmt.Errorf("a state that could not be pushed is in %s; restore it with `tofu state push`, then delete the file", file)
	}
	name := run.RescuedArtifact(n.Path)
	if err := os.WriteFile(filepath.Join(a.out, name), content, 0o600); err != nil {
		return err
	}
	return fmt.Errorf("the state could not be pushed and is rescued as %s; get it with `mcpenv-operator rescued` and restore it with `tofu state push` before any other run", name)
}
