package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// describeDeployment gives a unit what the operator needs for its record, and compares that with the record so far.
func (p *planner) describeDeployment(u *plannedUnit, cfg *terragrunt.Config, w *workdir.Workdir, plan *tfjson.Plan) error {
	if p.Deployed == nil {
		return nil
	}
	u.Deployment = &run.Deployment{
		State:    w.Place(),
		Reads:    p.stampReads(cfg),
		Consumes: p.outputsRead(cfg),
	}
	u.Deployment.Resources, u.Deployment.Planned = countResources(plan)

	before, known := p.Deployed.Records.Of(p.Deployed.Path(u.Dir))
	if !known || before.State.Fingerprint == u.Deployment.State.Fingerprint {
		return nil
	}
	u.StateMove = &run.StateMove{From: before.State.Description, To: u.Deployment.State.Description, Resources: before.Resources}
	if u.Orphan {
		return fmt.Errorf("its resources are in %s, and its recorded commit now leads to %s; "+
			"give the environment the variables that it had when the unit was applied", u.StateMove.From, u.StateMove.To)
	}
	return nil
}

func (p *planner) stampReads(cfg *terragrunt.Config) footprint.Stamped {
	return p.Deployed.Tree.Stamp(p.loader.Evaluator.FootprintOf(p.Deployed.Top, cfg))
}

// stampUnplanned notes what the deferred units without a plan read, since an edit of that overtakes the run too.
func (p *planner) stampUnplanned(ctx context.Context) {
	for _, n := range p.nodes {
		if p.Deployed == nil || n.Deferred == "" || n.Deployment != nil {
			continue
		}
		if cfg := p.loader.Evaluator.LoadTolerantly(ctx, n.ConfigPath); cfg != nil {
			n.Deployment = &run.Deployment{Reads: p.stampReads(cfg)}
		}
	}
}

// outputsRead is run.Deployment.Consumes.
func (p *planner) outputsRead(cfg *terragrunt.Config) map[string][]string {
	read := map[string][]string{}
	for _, c := range cfg.Consumed {
		if !c.FromState {
			continue
		}
		unit := p.Deployed.Path(filepath.Dir(c.ConfigPath))
		earlier, repeated := read[unit]
		if c.Outputs == nil || repeated && earlier == nil {
			read[unit] = nil
		} else {
			read[unit] = slices.Concat(earlier, c.Outputs)
		}
	}
	return read
}

// countResources counts the managed instances in the state before a plan, and after its apply.
func countResources(plan *tfjson.Plan) (before, after int) {
	exists := map[string]bool{}
	for _, resource := range priorResources(plan) {
		if resource.Mode == tfjson.ManagedResourceMode {
			exists[resource.Address] = true
		}
	}
	before = len(exists)
	for _, rc := range plan.ResourceChanges {
		if rc.Mode != tfjson.ManagedResourceMode || rc.DeposedKey != "" {
			continue
		}
		if rc.Change.Actions.Delete() || rc.Change.Actions.Forget() {
			delete(exists, rc.Address)
		} else {
			exists[rc.Address] = true
		}
	}
	return before, len(exists)
}

// withoutRenamed leaves out the orphans whose state one of the planned units now has.
func (p *planner) withoutRenamed(orphans []run.Orphan) []run.Orphan {
	inUse := map[string]bool{}
	for _, n := range p.nodes {
		if n.Deployment != nil && n.Diff != nil {
			inUse[n.Deployment.State.Fingerprint] = true
		}
	}
	return slices.DeleteFunc(orphans, func(o run.Orphan) bool { return inUse[p.Deployed.Records[o.Path].State.Fingerprint] })
}
