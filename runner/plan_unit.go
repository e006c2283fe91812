package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

const cannotPlanYet = "it cannot be planned yet: "

func (p *planner) planUnit(ctx context.Context, u *plannedUnit) error {
	if u.broken != nil {
		return u.broken
	}
	if p.request.Operation == run.Destroy {
		return p.planDestroy(ctx, u)
	}
	err := p.planChange(ctx, u)
	if unplanned := u.workdir == nil; unplanned && (err == nil || u.Excusable) {
		refusal := p.checkHooksAhead(ctx, u)
		if err := p.refuseApply(u, refusal); err != nil {
			u.Excusable = false
			return err
		}
	}
	if u.Deferred == "" && (err == nil || u.Excusable) {
		// Only now is it known what the unit looks up.
		u.Deferred = p.deferral(u)
	}
	if u.Deferred != "" && u.Excusable {
		// A provider need not accept a mock, and what is looked up need not exist yet. The later round has both.
		u.Warnings = append(u.Warnings, cannotPlanYet+p.Gate.Mask(err.Error()))
		return nil
	}
	return err
}

func (p *planner) planChange(ctx context.Context, u *plannedUnit) error {
	cfg, err := p.evaluator.Load(ctx, u.configPath)
	if missing, ok := errors.AsType[*terragrunt.MissingOutputsError](err); ok && p.mayProvide(missing) {
		u.Missing = missing
		u.Deferred = fmt.Sprintf("it needs outputs of dependency %q that are still to come", missing.Name)
		if cfg, err = p.previewer.Load(ctx, u.configPath); err != nil {
			return nil //nolint:nilerr // Without mocks there is no preview, and the later round has the outputs.
		}
	} else if err != nil {
		u.Lookups.Files, u.Lookups.Resources = terragrunt.FailedLookups(err)
		u.Excusable = u.Lookups.Any()
		return err
	} else if err := p.judge(u, cfg); err != nil {
		return err
	}
	err = p.planConfig(ctx, u, cfg)
	u.Excusable = p.excuses(ctx, u, cfg, err)
	return err
}

// judge defers a unit for the outputs that it has read, and refuses mocks that no round would replace.
func (p *planner) judge(u *plannedUnit, cfg *terragrunt.Config) error {
	u.Consumed = cfg.Consumed
	u.Deferred = p.deferral(u)
	switch mock := mocked(cfg.Consumed); {
	case mock == nil || !mock.Skipped:
	case p.request.Operation != run.Plan:
		return errors.New(u.Deferred)
	default:
		u.Unappliable = u.Deferred
	}
	return nil
}

func (p *planner) planConfig(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config) error {
	u.Lookups = declared.Lookups{Files: cfg.ReadsFiles, Resources: cfg.RunsPrograms}
	return p.withModule(ctx, cfg, p.request.Operation.Command(), func(w *workdir) error {
		u.Lookups.Add(p.lookupsOf(w))
		u.RunsHooks = slices.ContainsFunc(p.hooks(w, p.applyCommand()), func(h boundHook) bool { return !isInert(h) })
		if !p.changing {
			u.Unappliable = cmp.Or(u.Unappliable, p.unappliable(ctx, cfg, w))
		} else if err := cmp.Or(p.checkHooks(p.hooks(w, p.applyCommand())), p.checkUnplannedHooks(w, p.applyCommand())); err != nil {
			return finalError{err}
		}
		var made savedPlan
		err := p.retrying(ctx, w, func() error {
			return p.withHooks(ctx, w, "plan", func(cli tofu.CLI) (err error) {
				made, err = p.makePlan(ctx, cli, u, w)
				return err
			})
		})
		// A local approval covers the later rounds too.
		u.Hooks = p.maskAll(describeHooks(p.hooks(w, applyCommands(p.applyCommand())...), ""))
		if err != nil {
			return err
		}
		return p.record(u, cfg, w, made)
	})
}

// record gives the unit what its plan says.
func (p *planner) record(u *plannedUnit, cfg *terragrunt.Config, w *workdir, made savedPlan) (err error) {
	if p.request.IncludeSensitive {
		if err := os.WriteFile(filepath.Join(p.out, run.PlanJSONArtifact(u.Path)), made.document, 0o600); err != nil {
			return err
		}
		u.HasPlanJSON = true
	}
	if u.Carried, err = p.carried(w); err != nil {
		return err
	}
	// A hook may have looked up what it wrote.
	hookWrote := slices.ContainsFunc(u.Carried, codeFile.MatchString) || u.Lookups.Files && len(p.hooksBefore(w, "plan")) > 0
	u.Lookups.Add(declared.Lookups{Resources: hookWrote, Refresh: refreshes(made.Plan)})
	u.hadState = made.PriorState != nil && made.PriorState.Values != nil
	u.workdir = w
	u.Consumed = cfg.Consumed
	u.secrets = p.Gate.SecretsIn(plandiff.Text(plandiff.Decode(made.document)))
	u.Forecast = forecastOf(made.Plan)
	u.Diff = &run.Diff{}
	if made.changes {
		u.Diff = plandiff.Of(made.Plan, p.Gate)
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

// makePlan plans with the arguments and variables of the run's own command, so that an apply does what Terragrunt's would.
func (p *planner) makePlan(ctx context.Context, cli tofu.CLI, u *plannedUnit, w *workdir) (made savedPlan, err error) {
	how, err := p.planningOf(ctx, cli, w, p.request.Operation.Command())
	if err != nil {
		return made, err
	}
	cli.Options, cli.OnlyOptions = how.options, true
	cli.Overrides = environ(w.Rules.variables(how.command))
	if err := cmp.Or(p.takeOptions(w, how.options), p.notePlace(ctx, cli, w)); err != nil {
		return made, err
	}
	if cli.StateOptions, err = p.stateOptions(ctx, cli, w); err != nil {
		return made, err
	}
	w.planned = true
	refusal := checkOtherWorkspaces(ctx, cli, p.hooksBefore(w, p.applyCommand(), "plan"))
	if err := p.refuseApply(u, refusal); err != nil {
		return made, err
	}

	planFile := p.scratchFile(w.UnitDir, ".tfplan")
	if made.changes, err = cli.Plan(ctx, planFile, p.request.Operation == run.Destroy); err == nil {
		made.Plan, made.document, err = cli.Show(ctx, planFile)
	}
	if err != nil {
		p.concealAfterFailure(ctx, cli, w, planFile)
		return made, err
	}
	secrets.ConcealPlan(p.Gate, p.nameOf(w), made.Plan)
	pin(cli, w, made.Plan, how.command)
	p.copyPlan(ctx, cli, w, planFile)
	return made, nil
}

// concealAfterFailure learns what it can of the secrets that a failed plan may have printed.
func (p *planner) concealAfterFailure(ctx context.Context, cli tofu.CLI, w *workdir, planFile string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateReadTimeout)
	defer cancel()
	_ = p.concealState(ctx, cli, w) // What kept the plan from the state keeps this from it too.
	if !exists(planFile) {
		return
	}
	cli.Log = p.logOf(w.UnitDir + asideSuffix)
	if partial, _, err := cli.Show(ctx, planFile); err == nil {
		secrets.ConcealPlan(p.Gate, p.nameOf(w), partial)
	}
}

// copyPlan puts the plan where -out would, for the hooks that check it.
func (p *planner) copyPlan(ctx context.Context, cli tofu.CLI, w *workdir, planFile string) {
	cli.Overrides = environ(w.Rules.variables("plan"))
	options, _ := w.Rules.optionsOf(ctx, cli, "plan") // Without them, nothing is asked for.
	for _, file := range filesOf(options, "out", cli.Dir) {
		content, err := os.ReadFile(planFile)
		if err == nil {
			err = p.replaceFile(file, content, 0o600)
		}
		if err != nil {
			p.Gate.Degrade("a plan was not copied to where extra_arguments ask for it: %v", err)
		}
	}
}
