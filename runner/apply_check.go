package runner

import (
	"context"
	"fmt"
	"os"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/runner/internal/archive"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
)

// checkUnit restores a unit, and refuses it unless its plan makes exactly the changes that the review shows.
func (a *applier) checkUnit(ctx context.Context, u *approvedUnit) error {
	w, err := a.restore(ctx, u.saved.ConfigPath)
	if err != nil {
		return err
	}
	u.workdir = w.Workdir
	if err := w.CheckHooks(w.Rules.HooksFor(a.command)); err != nil {
		return err
	}
	for _, dependency := range u.saved.Consumed {
		if err := a.prepareDependency(ctx, dependency); err != nil {
			return fmt.Errorf("dependency %q: %w", dependency.Name, err)
		}
	}

	plan, err := a.restorePlan(ctx, u)
	if err != nil {
		return err
	}
	if !u.Diff.Describes(diffOf(plan, u.Diff.RefreshOnly, plandiff.NoSecrets{})) {
		return archive.ErrForged
	}
	secrets.ConcealPlan(a.Gate, w.Name(), plan)
	u.createsSecrets = secrets.MayBeCreatedBy(plan)
	u.Warnings = w.UnusedVariables()
	return nil
}

// prepareDependency readies the reading of a dependency's outputs.
func (a *applier) prepareDependency(ctx context.Context, dependency archive.Consumption) error {
	w, err := a.restore(ctx, dependency.ConfigPath)
	if err != nil {
		return err
	}
	return w.CheckHooks(w.ReadingHooks())
}

// restorePlan writes the unit's plan file, and has OpenTofu say what it holds.
func (a *applier) restorePlan(ctx context.Context, u *approvedUnit) (*tfjson.Plan, error) {
	content, err := a.archive.ReadFile(u.saved.Plan)
	if err != nil {
		return nil, err
	}
	u.planFile = a.host.ScratchFile(u.Path, ".tfplan")
	if err := os.WriteFile(u.planFile, content, 0o600); err != nil {
		return nil, err
	}
	cli := u.workdir.CLIFor(a.command)
	if err := u.workdir.CheckPlace(ctx, cli); err != nil {
		return nil, err
	}
	if cli, err = u.workdir.WithStateOptions(ctx, cli); err != nil {
		return nil, err
	}
	plan, _, err := cli.Show(ctx, u.planFile)
	return plan, err
}

// checkConsumed refuses a plan that was made from other outputs than the dependency has now.
func (a *applier) checkConsumed(ctx context.Context, dependency archive.Consumption) error {
	w, err := a.restore(ctx, dependency.ConfigPath)
	if err != nil {
		return fmt.Errorf("dependency %q: %w", dependency.Name, err)
	}
	w.reading.Lock()
	outputs, err := w.ReadOutputs(ctx)
	w.reading.Unlock()
	if err != nil {
		return fmt.Errorf("dependency %q: %w", dependency.Name, err)
	}
	hash, err := archive.HashOutputs(outputs, dependency.Outputs)
	if err != nil {
		return err
	}
	if hash != dependency.Hash {
		return fmt.Errorf("the outputs of dependency %q have changed since this unit was planned; "+
			"it was not applied, plan again", dependency.Name)
	}
	return nil
}
