package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

func (p *planner) planUnit(ctx context.Context, u *plannedUnit) error {
	if u.broken != nil {
		return u.broken
	}
	cfg, err := p.evaluator.Load(ctx, u.configPath)
	if p.request.Operation == run.Destroy {
		return p.planDestroy(ctx, u, cfg, err)
	}
	if missing, ok := errors.AsType[*terragrunt.MissingOutputsError](err); ok && p.mayProvide(missing) {
		u.missing = missing
		u.Deferred = fmt.Sprintf("it needs outputs of dependency %q that are still to come", missing.Name)
		if cfg, err := p.previewer.Load(ctx, u.configPath); err == nil {
			return p.preview(ctx, u, cfg)
		}
		return nil
	}
	if err != nil {
		return err
	}
	u.consumed = cfg.Consumed
	u.Deferred = p.deferral(u)
	switch mock := mocked(cfg.Consumed); {
	case mock == nil || !mock.Skipped:
	case p.request.Operation != run.Plan:
		// No later round would change that.
		return errors.New(u.Deferred)
	default:
		u.Unappliable = u.Deferred
	}
	if u.Deferred != "" && p.request.Operation != run.Plan {
		return p.preview(ctx, u, cfg)
	}
	err = p.planConfig(ctx, u, cfg)
	u.excusable = p.request.Operation != run.Plan && mayPassLater(err)
	return err
}

const cannotPlanYet = "it cannot be planned yet: "

// mayPassLater reports whether other values could make a failed plan succeed.
func mayPassLater(err error) bool {
	_, refused := errors.AsType[*capability.Refusal](err)
	return err != nil && !refused && !errors.Is(err, errHookMissing)
}

// preview plans a deferred unit, to show what is to come. OpenTofu may fail, since
// a provider need not accept a mock; the later round has the real values.
func (p *planner) preview(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config) error {
	err := p.planConfig(ctx, u, cfg)
	if !mayPassLater(err) {
		return err
	}
	u.Warnings = append(u.Warnings, cannotPlanYet+p.Gate.Mask(err.Error()))
	return nil
}

// planDestroy defers nothing: dependents go first, so no output is still to come.
func (p *planner) planDestroy(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config, loadErr error) error {
	var absent string
	if missing, ok := errors.AsType[*terragrunt.MissingOutputsError](loadErr); ok {
		absent = missing.Name
	} else if loadErr != nil {
		return loadErr
	} else if cfg.PreventDestroy {
		return errors.New("the unit sets prevent_destroy; remove that, or leave the unit out with a filter")
	} else if mock := mocked(cfg.Consumed); mock != nil {
		absent = mock.Name
	} else {
		return p.planConfig(ctx, u, cfg)
	}

	w, err := p.stateWorkdir(ctx, u.configPath)
	if err != nil {
		return err
	}
	cli := p.cli(w)
	cli.Overrides = w.Rules.variables("destroy")
	empty, err := cli.StateIsEmpty(ctx)
	if err != nil {
		return err
	}
	if !empty {
		return fmt.Errorf("dependency %q lacks outputs that this unit reads, and a mock is never applied; apply that dependency first", absent)
	}
	u.Diff = &run.Diff{}
	return nil
}

func (p *planner) planConfig(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config) error {
	w, err := p.moduleWorkdir(ctx, cfg, p.request.Operation.Command())
	if err != nil {
		return err
	}
	if !p.changing {
		u.Unappliable = cmp.Or(u.Unappliable, p.unappliable(cfg, w))
	} else if err := p.checkHooks(p.hooks(w, p.applyCommand())); err != nil {
		return err
	}
	if u.Deferred != "" {
		// A local approval covers the later rounds too.
		u.Hooks = p.maskAll(p.describeHooks(w, "", applyCommands(p.applyCommand())))
	}
	var made savedPlan
	err = p.retrying(ctx, w, func() error {
		return p.withHooks(ctx, w, "plan", func(cli tofu.CLI) (err error) {
			made, err = p.makePlan(ctx, cli, w)
			return err
		})
	})
	if err != nil {
		return err
	}
	if p.request.IncludeSensitive {
		if err := os.WriteFile(filepath.Join(p.out, run.PlanJSONArtifact(u.Path)), made.document, 0o600); err != nil {
			return err
		}
		u.HasPlanJSON = true
	}
	if u.Carried, err = p.carried(w); err != nil {
		return err
	}
	var values any
	if err := json.Unmarshal(made.document, &values); err != nil {
		return err
	}
	u.workdir, u.consumed, u.secrets, u.Diff = w, cfg.Consumed, p.Gate.SecretsIn(textOf(values)), &run.Diff{}
	if made.changes {
		u.Diff = diffOf(made.Plan, p.Gate.Mask)
	}
	for _, block := range declarations(made.Plan) {
		u.readsRemoteState = u.readsRemoteState || block.Type == "terraform_remote_state"
	}
	u.Warnings = append(u.Warnings, p.warnings(cfg, w, made.Plan)...)
	return nil
}

// savedPlan is what a plan file holds.
type savedPlan struct {
	*tfjson.Plan
	document []byte
	changes  bool
}

// makePlan plans with the extra_arguments of the run's own command, so that an apply does what Terragrunt's would.
func (p *planner) makePlan(ctx context.Context, cli tofu.CLI, w *workdir) (made savedPlan, err error) {
	command, planFile := p.request.Operation.Command(), p.scratchFile(w.UnitDir, ".tfplan")
	cli.Options, cli.Overrides = w.Rules.planOptions(command, cli.Dir), w.Rules.variables(command)
	w.planOptions = cli.Options
	for _, file := range filesOf(cli.Options, "var-file", cli.Dir) {
		if capability.Within(p.treeOf(w), file) {
			continue
		}
		if err := p.Gate.CheckRead(file); err != nil {
			return made, fmt.Errorf("extra_arguments: %w", err)
		}
	}
	if made.changes, err = cli.Plan(ctx, planFile, p.request.Operation == run.Destroy); err != nil {
		return made, err
	}
	if made.Plan, made.document, err = cli.Show(ctx, planFile); err != nil {
		return made, err
	}
	concealOutputs(p.Gate, made.Plan)
	// Hooks that check a plan expect it there.
	for _, file := range filesOf(w.Rules.options("plan", cli.Dir), "out", cli.Dir) {
		content, err := os.ReadFile(planFile)
		if err == nil {
			err = replaceFile(p.Gate, file, content, 0o600)
		}
		if err != nil {
			p.Gate.Degrade("a plan was not copied to where extra_arguments ask for it: %v", err)
		}
	}
	return made, nil
}
