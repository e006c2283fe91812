package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/loader"
)

// SelectedOrphans returns the orphans that a Destroy names, unless it selects any unit that is still there.
func (r *Runner) SelectedOrphans(ctx context.Context, request run.Request) ([]run.Orphan, error) {
	liveUnits := r.CountUnits(ctx, request)
	defer r.Gate.Close()
	evaluator := r.newEvaluator(request.Operation.Command(), nil)
	if liveUnits == 0 {
		return r.Deployed.Selected(ctx, evaluator, request)
	}
	dir := fspath.Absolute(r.Root, request.WorkingDir)
	unit := r.Deployed.Path(dir)
	namesOrphan := slices.ContainsFunc(r.Deployed.Orphans(ctx, evaluator, dir), func(o run.Orphan) bool { return o.Path == unit })
	if namesOrphan && len(request.Filter) == 0 {
		return nil, fmt.Errorf("%s is an orphan, and has units under it that are still in the repository; "+
			"with the same working_dir, give the filter %q for the orphan or %q for those units", unit, ".", "./**")
	}
	return nil, nil
}

// SurveyTip refuses to destroy from that commit a unit which is no orphan. The runner's own checkout is the tip
// of the ref. What it returns goes to the runner that plans the orphans, as its Tip.
func (r *Runner) SurveyTip(ctx context.Context, request run.Request, commit string) (*Owners, error) {
	defer r.Gate.Close()
	if err := request.Authorize(r.Gate); err != nil {
		return nil, err
	}
	host := r.newHost(run.Output.Command())
	if err := host.OpenScratch(); err != nil {
		return nil, err
	}
	defer host.CloseScratch()
	l := loader.New(r.loaderOptions(host, run.Output.Command()))

	orphans := r.Deployed.Orphans(ctx, l.Evaluator, r.Root)
	for _, unit := range request.Orphans {
		if !slices.ContainsFunc(orphans, func(o run.Orphan) bool { return o.Path == unit && o.Commit == commit }) {
			return nil, fmt.Errorf("%s is no orphan that was recorded at commit %.12s; discover lists the orphans", unit, commit)
		}
	}
	owners, err := r.readOwners(ctx, l, request.Parallelism)
	if err != nil {
		return nil, errors.New(r.Gate.Mask(err.Error()))
	}
	return owners, nil
}

// checkOrphan refuses to destroy an orphan whose state lives on under another name, and notes what else may still need it.
func (p *planner) checkOrphan(ctx context.Context, u *plannedUnit) error {
	if !u.Pending() {
		return nil
	}
	own, err := readHoldings(ctx, p.loader, u.ConfigPath)
	if err != nil {
		return err
	}
	unit := p.Deployed.Path(u.Dir)
	for _, other := range p.Tip.units {
		shared := own.sharedWith(other)
		switch {
		case other.place == own.place:
			return fmt.Errorf("unit %s has the state that %s had, so nothing is orphaned; apply %[1]s, which takes over the record", other.unit, unit)
		case len(shared) > 0 && other.lineage == own.lineage:
			return fmt.Errorf("unit %s has a copy of the state of %s, so its resources are in use; "+
				"delete the old state in %s, and destroy then only drops the record", other.unit, unit, u.Deployment.State.Description)
		case len(shared) > 0:
			u.Cautions = append(u.Cautions, p.Gate.Mask(fmt.Sprintf("MAY BE IN USE: the state of unit %s has resources with the IDs of %s", other.unit, run.NameSome(shared))))
		}
	}
	if len(p.Tip.unread) > 0 {
		u.Cautions = append(u.Cautions, "MAY BE IN USE: make sure that it does not live on as "+run.NameSome(p.Tip.unread)+", whose state could not be read")
	}
	consumers := slices.DeleteFunc(p.Deployed.Records.Consumers(unit), func(other string) bool { return slices.Contains(p.request.Orphans, other) })
	if len(consumers) > 0 {
		u.Cautions = append(u.Cautions, "MAY BE IN USE: its outputs were read at the last apply of "+run.NameSome(consumers))
	}
	return nil
}
