package workdir

import (
	"context"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
)

// CheckHooksAhead refuses the hooks of a unit that cannot be planned yet, given as much of its configuration
// as is known. Its own round would refuse them too, but only after the units before it were applied.
// What is not known yet is left to that round.
func (h *Host) CheckHooksAhead(ctx context.Context, cfg *terragrunt.Config) error {
	w, err := h.Describe(cfg)
	if err != nil {
		return nil //nolint:nilerr // The part of the configuration that is still unknown may be the cause.
	}
	if len(w.Rules.HooksFor("plan", "apply")) == 0 {
		return nil
	}
	known := slices.DeleteFunc(w.Rules.HooksFor("apply"), func(hook rules.BoundHook) bool {
		return rules.IsUnknownProgram(hook.Execute, hook.WorkingDir)
	})
	// A consent names a program by its path, so this comes before the workdir moves.
	for _, hook := range known {
		if err := w.admit(hook); err != nil {
			return err
		}
	}

	if err := w.populateAside(ctx, cfg); err != nil {
		return nil //nolint:nilerr // A unit before it may write what the module lacks.
	}
	// Earlier hooks have not run, and may install a program.
	if len(w.Rules.HooksFor(rules.ReadConfig, rules.InitFromModule, "init")) == 0 {
		for _, hook := range known {
			if err := w.checkInstalled(hook); err != nil {
				return err
			}
		}
	}
	return w.CheckUnplannedHooks("apply")
}

// populateAside moves the workdir to the scratch directory and writes the module there,
// since the unit's own tree may be in use for its state.
func (w *Workdir) populateAside(ctx context.Context, cfg *terragrunt.Config) error {
	w.DownloadDir = w.host.ScratchFile(w.UnitDir, ".ahead")
	m, err := module.Assemble(ctx, w.unitGate(), cfg, w.TreeDir(), w.Subdir)
	if err != nil {
		return err
	}
	return w.populate(m.Files, m.Dirs)
}
