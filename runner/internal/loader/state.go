package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// WithState calls use with a workdir in which the unit's state can be read. The error is
// terragrunt.ErrUnplaced if only outputs that do not exist could tell where that state is.
func (l *Loader) WithState(ctx context.Context, configPath string, use func(*workdir.Workdir) error) error {
	unit := l.open(configPath)
	if used, err := unit.useModule(use); used {
		return err
	}
	if cfg := l.shortCut(ctx, configPath); cfg != nil {
		err := l.withBackend(ctx, cfg, use)
		// The key of an encrypted state may be in code that the short cut leaves out.
		if !tofu.IsEncrypted(err) {
			return err
		}
	}

	cfg, loadErr := l.loadForState(ctx, configPath)
	if cfg == nil {
		return loadErr
	}
	unit.mu.Lock()
	defer unit.mu.Unlock()
	if err := l.ensureModule(ctx, unit, cfg); err != nil {
		return cmp.Or(loadErr, err)
	}
	return use(unit.module)
}

// LearnSecrets has the gate mask what the unit is given and a state does not mark: what it
// decrypts, its dependencies' sensitive outputs, and its module's sensitive variables.
// WithState then uses the whole module, and so the providers that the unit has locked.
func (l *Loader) LearnSecrets(ctx context.Context, configPath string) error {
	cfg, loadErr := l.loadForState(ctx, configPath)
	if cfg == nil {
		return loadErr
	}
	unit := l.open(configPath)
	unit.mu.Lock()
	defer unit.mu.Unlock()
	if err := cmp.Or(loadErr, l.ensureModule(ctx, unit, cfg)); err != nil {
		return err
	}
	return l.checkStandIns(cfg, unit.module)
}

// checkStandIns returns an error if the stand-in for a denied function may have taken the place of a secret.
// Where a stand-in went is not known, since it is a string like any other.
func (l *Loader) checkStandIns(cfg *terragrunt.Config, module *workdir.Workdir) error {
	switch {
	case len(cfg.RefusedPrograms) > 0:
		return fmt.Errorf("a run_cmd that may give one did not run: %s", cfg.RefusedPrograms[0])
	case cfg.HiddenVariable != "" && (cfg.MarksSecret || setsSecretVariable(cfg, module)):
		return fmt.Errorf("it has a sensitive value, and get_env(%q) saw an empty environment: %s", cfg.HiddenVariable, l.options.Host.Gate.Remedy(capability.Env))
	}
	return nil
}

func setsSecretVariable(cfg *terragrunt.Config, module *workdir.Workdir) bool {
	for name := range declared.Secrets(module.Dir()) {
		if _, set := cfg.Inputs[name]; set {
			return true
		}
	}
	return false
}

// ensureModule makes the unit's whole module, unless it has one. The caller holds the unit's lock.
func (l *Loader) ensureModule(ctx context.Context, unit *openUnit, cfg *terragrunt.Config) (err error) {
	if unit.module == nil {
		unit.module, err = l.prepareForState(ctx, cfg)
	}
	return err
}

// useModule calls use with the unit's whole module, if that has been made.
func (u *openUnit) useModule(use func(*workdir.Workdir) error) (used bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.module == nil {
		return false, nil
	}
	return true, use(u.module)
}

// loadForState evaluates the unit with no mock in the place of state: one could lead to another unit's.
// With an error it may still return a part of the configuration, which may be enough.
func (l *Loader) loadForState(ctx context.Context, configPath string) (*terragrunt.Config, error) {
	cfg, err := l.Evaluator.Load(ctx, configPath)
	_, lacksOutputs := errors.AsType[*terragrunt.MissingOutputsError](err)
	usedMocks := err == nil && mocksState(cfg)
	if lacksOutputs || usedMocks {
		return l.Evaluator.LoadPartly(ctx, configPath)
	}
	if err != nil && ctx.Err() == nil {
		// Its inputs may need what only its own runs are given.
		return l.Evaluator.LoadTolerantly(ctx, configPath), err
	}
	return cfg, err
}

// mocksState reports whether the configuration took a mock where it would have taken a dependency's state.
func mocksState(cfg *terragrunt.Config) bool {
	return slices.ContainsFunc(cfg.Consumed, func(c terragrunt.Consumption) bool { return c.Mocked && !c.Skipped })
}

func (l *Loader) prepareForState(ctx context.Context, cfg *terragrunt.Config) (*workdir.Workdir, error) {
	lacking := leaveOutUnknown(cfg)
	if lacking.placement {
		return nil, terragrunt.ErrUnplaced
	}
	w, err := l.prepare(ctx, cfg, "output")
	if err == nil && lacking.mayMoveState(w) {
		return nil, terragrunt.ErrUnplaced
	}
	return w, err
}
