package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// planDestroy defers nothing: dependents go first, so no output is still to come.
func (p *planner) planDestroy(ctx context.Context, u *plannedUnit) error {
	cfg, err := p.loader.Evaluator.Load(ctx, u.ConfigPath)
	if missing, ok := errors.AsType[*terragrunt.MissingOutputsError](err); ok {
		return p.unlessEmpty(ctx, u, func() error { return errLacksOutputs(missing.Name) })
	}
	if err != nil {
		return err
	}
	if cfg.PreventDestroy {
		return errors.New("the unit sets prevent_destroy; remove that, or leave the unit out with a filter")
	}
	if firstMocked(cfg.Consumed) != nil {
		return p.unlessEmpty(ctx, u, func() error { return p.planDestroyOnMocks(ctx, u, cfg) })
	}
	if err := p.planConfig(ctx, u, cfg); err != nil {
		return err
	}
	return p.checkNothingIsLeft(ctx, u)
}

// unlessEmpty serves a unit that lacks outputs. If its state is empty it needs no plan, and otherwise next decides.
func (p *planner) unlessEmpty(ctx context.Context, u *plannedUnit, next func() error) error {
	empty, err := p.stateIsEmpty(ctx, u.ConfigPath)
	if err != nil {
		return err
	}
	if !empty {
		return next()
	}
	u.Diff = &run.Diff{}
	return nil
}

// planDestroyOnMocks is the one case in which a mock is applied: the configuration
// allows it for destroy by name, and the dependency's state was seen to have no such output.
func (p *planner) planDestroyOnMocks(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config) error {
	for _, c := range cfg.Consumed {
		if !c.Mocked {
			continue
		}
		if !c.ForDestroy || p.isUnplaced(c) {
			return errLacksOutputs(c.Name)
		}
		warning := fmt.Sprintf("it is destroyed with the mock outputs of dependency %q, which has none of its own", c.Name)
		u.Warnings = append(u.Warnings, warning)
	}
	u.Warnings = slices.Compact(u.Warnings)
	return p.planConfig(ctx, u, cfg)
}

// isUnplaced reports whether a dependency counts as having no outputs only because its state could not be found.
func (p *planner) isUnplaced(dependency terragrunt.Consumption) bool {
	return dependency.FromState && p.loader.ReadingOf(dependency.ConfigPath).Workdir == nil
}

// checkNothingIsLeft refuses a destroy that found no state, if the arguments of apply lead to one that holds something.
func (p *planner) checkNothingIsLeft(ctx context.Context, u *plannedUnit) error {
	if u.hadState || u.workdir.Rules.PlanAlike(ctx, u.workdir.CLI(), "destroy", "apply") {
		return nil
	}
	// The workdir was initialized for destroy, so the state of apply is looked for in a new one.
	p.loader.ForgetModule(u.ConfigPath)
	u.workdir = nil
	empty, err := p.stateIsEmpty(ctx, u.ConfigPath)
	if err != nil || empty {
		return err
	}
	return errors.New("its extra_arguments lead destroy to an empty state, and apply to one that holds resources; give both the same")
}

func errLacksOutputs(dependency string) error {
	return fmt.Errorf("dependency %q lacks outputs that this unit reads, and a mock is never applied; apply that dependency first, "+
		"or if it is gone, add \"destroy\" to its mock_outputs_allowed_terraform_commands", dependency)
}

func (p *planner) stateIsEmpty(ctx context.Context, configPath string) (empty bool, err error) {
	err = p.loader.WithState(ctx, configPath, func(w *workdir.Workdir) error {
		return w.InState(ctx, func(cli tofu.CLI) (err error) {
			empty, err = cli.StateIsEmpty(ctx)
			return err
		})
	})
	if errors.Is(err, terragrunt.ErrUnplaced) {
		err = fmt.Errorf("%w, so there is no telling what it still owns; "+
			"apply that dependency first, or leave the unit out with a filter", err)
	}
	return empty, err
}
