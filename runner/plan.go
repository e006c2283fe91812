package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/estate"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// planner is the plan stage of one round.
type planner struct {
	*loader
	request run.Request
	// units is keyed by directory.
	units map[string]*plannedUnit
}

type plannedUnit struct {
	*node
	// broken is why discovery could not tell all that the unit depends on.
	broken   error
	workdir  *workdir
	consumed []terragrunt.Consumption
	// missing is why the unit could not be evaluated yet.
	missing *terragrunt.MissingOutputsError
	// readsRemoteState means that the module reads other states by itself.
	readsRemoteState bool
	secrets          []string
}

// Plan plans the request's units, or only those of them in the list if it is
// not nil, and writes the round's artifacts to the directory out.
func (r *Runner) Plan(ctx context.Context, request run.Request, only []string, out string) (*run.Report, error) {
	return r.perform(out, func(s *step) ([]run.Unit, error) {
		if err := r.Check(ctx, request); err != nil {
			return nil, err
		}
		p := &planner{loader: newLoader(s, request.Operation.Command()), request: request, units: map[string]*plannedUnit{}}
		nodes, excluded, err := p.graph(ctx, only)
		if err != nil {
			return nil, err
		}
		schedule(ctx, nodes, request.Parallelism, func(n *node) {
			s.attempt(ctx, &n.Unit, n.dir, func() error { return p.planUnit(ctx, p.units[n.dir]) })
		})
		if request.Operation != run.Destroy {
			p.settle(nodes)
		}
		units := append(inOrder(nodes), excluded...)
		return units, p.conclude(nodes, (&run.Report{Units: units}).Summary())
	})
}

// Check refuses a request that cannot run. It evaluates no unit.
func (r *Runner) Check(ctx context.Context, request run.Request) error {
	defer r.Gate.Close()
	if err := request.Authorize(r.Gate); err != nil {
		return err
	}
	if request.Parallelism < 0 {
		return errors.New("parallelism is negative; give a positive number, or leave it out")
	}
	if _, err := estate.ResolveGeneratedDir(ctx, r.newEvaluator(request.Operation.Command(), nil), r.Root, request.WorkingDir); err != nil {
		return err
	}
	return estate.CheckFilter(request.Filter)
}

// graph finds the units to plan, and those that an exclude block leaves out.
func (p *planner) graph(ctx context.Context, only []string) (nodes []*node, excluded []run.Unit, err error) {
	dir, err := estate.ResolveGeneratedDir(ctx, p.evaluator, p.Root, p.request.WorkingDir)
	if err != nil {
		return nil, nil, err
	}
	found, err := estate.Discover(ctx, p.evaluator, estate.Query{
		Root: p.Root, WorkingDir: dir, Filter: p.request.Filter, Command: p.request.Operation.Command(), Hidden: true,
	})
	if err != nil {
		return nil, nil, err
	}
	if broken := found.BrokenStacks; len(broken) > 0 {
		return nil, nil, fmt.Errorf("the stack %s does not generate, so units may be missing; fix it, or choose a working_dir without it: %w", broken[0].Path, broken[0].Err)
	}
	if err := found.WriteStacks(ctx); err != nil {
		return nil, nil, err
	}
	for _, u := range found.Removed {
		p.Gate.Degrade("unit %s was removed in the git range and is not run; what it made stays", u.Path)
	}
	blockers, err := found.Blockers(p.request.Operation == run.Destroy)
	if err != nil {
		return nil, nil, err
	}
	for _, u := range found.Units {
		switch {
		case only != nil && !slices.Contains(only, u.Path):
		case u.Excluded:
			excluded = append(excluded, run.Unit{Path: u.Path, Result: run.ResultExcluded, Reason: run.ReasonExcludeBlock})
		default:
			n := &node{Unit: run.Unit{Path: u.Path}, dir: u.Dir, configPath: u.ConfigPath}
			nodes, p.units[u.Dir] = append(nodes, n), &plannedUnit{node: n, broken: u.Err}
		}
	}
	for u, before := range blockers {
		for _, b := range before {
			if unit, blocker := p.units[u.Dir], p.units[b.Dir]; unit != nil && blocker != nil {
				unit.after = append(unit.after, blocker.node)
			}
		}
	}
	if len(nodes) < len(only) {
		return nil, nil, fmt.Errorf("of the deferred units %q, some are no longer selected; start another run", only)
	}
	if len(found.Units) == 0 {
		p.Gate.Degrade("no unit was selected; call discover with the same working_dir and filter to see why")
	}
	return nodes, excluded, nil
}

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
	case u.Deferred == "" || p.request.Operation == run.Plan:
		return p.planConfig(ctx, u, cfg)
	case mock != nil && mock.Skipped:
		// No later round would change that.
		return errors.New(u.Deferred)
	}
	return p.preview(ctx, u, cfg)
}

// preview plans a deferred unit, to show what is to come. OpenTofu may fail, since
// a provider need not accept a mock; the later round has the real values.
func (p *planner) preview(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config) error {
	if err := checkSupported(cfg, anyCommand); err != nil {
		return err
	}
	if err := p.planConfig(ctx, u, cfg); err != nil {
		if _, refused := errors.AsType[*capability.Refusal](err); refused {
			return err
		}
		u.Warnings = append(u.Warnings, "it cannot be planned yet: "+p.Gate.Mask(err.Error()))
	}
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
	empty, err := p.cli(w).StateIsEmpty(ctx)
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
	if err := checkSupported(cfg, anyCommand); err != nil {
		return err
	}
	w, err := p.moduleWorkdir(ctx, cfg)
	if err != nil {
		return err
	}
	before, err := p.snapshot(w)
	if err != nil {
		return err
	}
	cli, planFile := p.cli(w), p.scratchFile(u.dir, ".tfplan")
	changes, err := cli.Plan(ctx, planFile, p.request.Operation == run.Destroy)
	if err != nil {
		return err
	}
	plan, document, err := cli.Show(ctx, planFile)
	if err != nil {
		return err
	}
	if p.request.IncludeSensitive {
		if err := os.WriteFile(filepath.Join(p.out, run.PlanJSONArtifact(u.Path)), document, 0o600); err != nil {
			return err
		}
		u.HasPlanJSON = true
	}
	after, err := p.snapshot(w)
	if err != nil {
		return err
	}
	for name, stamp := range after {
		if before[name] != stamp {
			u.Carried = append(u.Carried, name)
		}
	}
	slices.Sort(u.Carried)
	w.written = append(w.written, u.Carried...)

	if len(cfg.RefusedPrograms) > 0 {
		u.Unappliable = cfg.RefusedPrograms[0]
	}
	u.workdir, u.consumed, u.Diff = w, cfg.Consumed, &run.Diff{}
	if changes {
		u.Diff = diffOf(plan, p.Gate.Mask)
	}
	for _, block := range declarations(plan) {
		u.readsRemoteState = u.readsRemoteState || block.Type == "terraform_remote_state"
	}
	var values any
	if err := json.Unmarshal(document, &values); err != nil {
		return err
	}
	u.secrets = p.Gate.SecretsIn(textOf(values))
	for _, name := range cfg.EnvDefaults {
		u.Warnings = append(u.Warnings, fmt.Sprintf("get_env(%q) fell to its default", name))
	}
	if cfg.Errors != nil {
		u.Warnings = append(u.Warnings, "the errors block has no effect: nothing is retried or ignored")
	}
	return nil
}
