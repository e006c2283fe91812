package runner

import (
	"cmp"
	"context"
	"slices"
)

// checkHooksAhead refuses the hooks of a unit that cannot be planned yet. Its own round would refuse
// them too, but only after the units before it were applied. What is not known yet is left to that round.
func (p *planner) checkHooksAhead(ctx context.Context, u *plannedUnit) error {
	cfg := p.evaluator.LoadTolerantly(ctx, u.configPath)
	if cfg == nil {
		return nil
	}
	w, err := p.describeWorkdir(cfg)
	if err != nil || len(p.hooks(w, "plan", "apply")) == 0 {
		return nil //nolint:nilerr // The part of the configuration that is still unknown may be the cause.
	}
	// A consent names a program by its path, so this comes before the workdir moves.
	for _, h := range p.knownHooks(w, "apply") {
		if err := p.admit(h); err != nil {
			return err
		}
	}

	// The scripts are read from a copy, since the unit's own tree may be in use for its state.
	w.DownloadDir = p.scratchFile(w.UnitDir, ".ahead")
	m, err := p.assemble(ctx, p.unitGate(w), cfg, w)
	if err == nil {
		err = populate(p.step, w, m.files, m.dirs)
	}
	if err != nil {
		return nil //nolint:nilerr // A unit before it may write what the module lacks.
	}
	return cmp.Or(p.checkInstalledAhead(w), p.checkUnplannedHooks(w, "apply"))
}

func (s *step) checkInstalledAhead(w *workdir) error {
	if len(s.hooks(w, readConfig, initFromModule, "init")) > 0 {
		// These have not run, and may install the program.
		return nil
	}
	for _, h := range s.knownHooks(w, "apply") {
		if err := checkInstalled(h); err != nil {
			return err
		}
	}
	return nil
}

// knownHooks leaves out the hooks that are made from outputs which are still to come.
func (s *step) knownHooks(w *workdir, command string) []boundHook {
	return slices.DeleteFunc(s.hooks(w, command), func(h boundHook) bool { return isUnknownProgram(h.Execute, h.WorkingDir) })
}
