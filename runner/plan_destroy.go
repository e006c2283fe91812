package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// planDestroy defers nothing: dependents go first, so no output is still to come.
func (p *planner) planDestroy(ctx context.Context, u *plannedUnit) error {
	cfg, err := p.evaluator.Load(ctx, u.configPath)
	missing, isMissing := errors.AsType[*terragrunt.MissingOutputsError](err)
	switch {
	case err != nil && !isMissing:
		return err
	case err == nil && cfg.PreventDestroy:
		return errors.New("the unit sets prevent_destroy; remove that, or leave the unit out with a filter")
	case err == nil && mocked(cfg.Consumed) == nil:
		if err := p.planConfig(ctx, u, cfg); err != nil {
			return err
		}
		return p.checkNothingIsLeft(ctx, u)
	}

	empty, err := p.stateIsEmpty(ctx, u.configPath)
	switch {
	case err != nil:
		return err
	case empty:
		u.Diff = &run.Diff{}
		return nil
	case isMissing:
		return errLacksOutputs(missing.Name)
	}
	for _, c := range cfg.Consumed {
		if !c.Mocked {
			continue
		}
		if read := p.opened(c.ConfigPath).state.Load(); !c.ForDestroy || c.FromState && read.workdir == nil {
			return errLacksOutputs(c.Name)
		}
		u.Warnings = append(u.Warnings, fmt.Sprintf("it is destroyed with the mock outputs of dependency %q, which has none of its own", c.Name))
	}
	u.Warnings = slices.Compact(u.Warnings)
	return p.planConfig(ctx, u, cfg)
}

// checkNothingIsLeft refuses a destroy that found no state, if the arguments of apply lead to one that holds something.
func (p *planner) checkNothingIsLeft(ctx context.Context, u *plannedUnit) error {
	if u.hadState || p.plansAlike(ctx, u.workdir, "destroy", "apply") {
		return nil
	}
	unit := p.opened(u.configPath)
	unit.mu.Lock()
	unit.module, u.workdir = nil, nil
	unit.mu.Unlock()
	empty, err := p.stateIsEmpty(ctx, u.configPath)
	if err == nil && !empty {
		err = errors.New("its extra_arguments lead destroy to an empty state, and apply to one that holds resources; give both the same")
	}
	return err
}

func errLacksOutputs(dependency string) error {
	return fmt.Errorf("dependency %q lacks outputs that this unit reads, and a mock is never applied; apply that dependency first, "+
		"or if it is gone, add \"destroy\" to its mock_outputs_allowed_terraform_commands", dependency)
}

// stateIsEmpty serves a unit that cannot be planned for want of outputs.
func (p *planner) stateIsEmpty(ctx context.Context, configPath string) (empty bool, err error) {
	err = p.withState(ctx, configPath, func(w *workdir) error {
		return p.inState(ctx, w, func(cli tofu.CLI) (err error) {
			empty, err = cli.StateIsEmpty(ctx)
			return err
		})
	})
	if errors.Is(err, terragrunt.ErrUnplaced) {
		err = fmt.Errorf("%w, so there is no telling what it still owns; apply that dependency first, or leave the unit out with a filter", err)
	}
	return empty, err
}
