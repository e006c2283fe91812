package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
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
	findings
	// broken is why discovery could not tell all that the unit depends on.
	broken  error
	workdir *workdir
	secrets []string
	// hadState means that its plan began from a state that holds something.
	hadState bool
}

// findings are what planning a unit has shown, as far as that decides which round applies it and its dependents.
type findings struct {
	Consumed []terragrunt.Consumption `json:"consumed,omitempty"`
	// Missing is why the unit could not be evaluated yet.
	Missing *terragrunt.MissingOutputsError `json:"missing,omitempty"`
	Lookups declared.Lookups                `json:"lookups,omitzero"`
	// Excusable means that its plan failed in a way that would be a warning if it were deferred.
	Excusable bool `json:"excusable,omitempty"`
	// RunsHooks means that its apply has hooks, which may change anything.
	RunsHooks bool `json:"runs_hooks,omitempty"`
	// Forecast is nil without a plan.
	Forecast *forecast `json:"forecast,omitempty"`
}

// Plan plans the request's units, or only those of them in the list if it is
// not nil, and writes the round's artifacts to the directory out.
func (r *Runner) Plan(ctx context.Context, request run.Request, only []string, out string) (*run.Report, error) {
	return r.perform(out, func(s *step) ([]run.Unit, error) {
		if request.Operation == run.FindLocks || request.Operation == run.Unlock {
			if err := r.Check(ctx, request); err != nil {
				return nil, err
			}
			return s.findLocks(ctx, request, only)
		}
		p, nodes, excluded, err := s.newPlanner(ctx, request, only)
		if err != nil {
			return nil, err
		}
		p.planAll(ctx, nodes)
		return p.conclude(ctx, nodes, excluded, p.save)
	})
}

func (s *step) newPlanner(ctx context.Context, request run.Request, only []string) (p *planner, nodes []*node, excluded []run.Unit, err error) {
	if err := s.Check(ctx, request); err != nil {
		return nil, nil, nil, err
	}
	p = &planner{loader: newLoader(s, request.Operation.Command()), request: request, units: map[string]*plannedUnit{}}
	nodes, excluded, err = p.graph(ctx, only)
	return p, nodes, excluded, err
}

func (p *planner) planAll(ctx context.Context, nodes []*node) {
	p.scheduleWithProgress(ctx, nodes, p.request.Parallelism, func(n *node) {
		p.attempt(ctx, &n.Unit, n.dir, func() error { return p.planUnit(ctx, p.units[n.dir]) })
	})
}

// CountUnits says about how many units a request that Check admits would run. It evaluates only what the filter needs.
func (r *Runner) CountUnits(ctx context.Context, request run.Request) int {
	defer r.Gate.Close()
	evaluator := r.newEvaluator(request.Operation.Command(), nil)
	dir, err := estate.ResolveGeneratedDir(ctx, evaluator, r.Root, request.WorkingDir)
	if err != nil {
		return 0
	}
	found, err := estate.Discover(ctx, evaluator, estate.Query{Root: r.Root, WorkingDir: dir, Filter: request.Filter, Hidden: true, PathsOnly: true})
	if err != nil {
		return 0 // the run says why
	}
	return len(found.Units)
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

// applyCommand is the command whose hooks and arguments applying the plans would have.
func (p *planner) applyCommand() string {
	if p.changing {
		return p.request.Operation.Command()
	}
	return "apply"
}

// graph finds the units to plan, and those that an exclude block leaves out.
func (p *planner) graph(ctx context.Context, only []string) (nodes []*node, excluded []run.Unit, err error) {
	dir, err := estate.ResolveGeneratedDir(ctx, p.evaluator, p.Root, p.request.WorkingDir)
	if err != nil {
		return nil, nil, err
	}
	p.dir = estate.Relative(p.Root, dir)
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
		unit := run.Unit{Path: u.Path}
		if exclude := u.Outline.Exclude; !p.changing && exclude.Applies("plan") != exclude.Applies("apply") {
			unit.Unappliable = "its exclude block differs between plan and apply" + planAgain
		}
		switch {
		case only != nil && !slices.Contains(only, u.Path):
		case u.Excluded:
			unit.Result, unit.Reason = run.ResultExcluded, run.ReasonExcludeBlock
			excluded = append(excluded, unit)
		default:
			n := &node{Unit: unit, dir: u.Dir, configPath: u.ConfigPath}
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
