package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
)

// discover checks the request, and makes the graph of its units, or of only those of them in the list if it is not nil.
// It puts in the report what it finds beside the units.
func (p *planner) discover(ctx context.Context, only []string, report *run.Report) error {
	p.laterRound = only != nil
	found, err := p.selectUnits(ctx, report)
	if err != nil {
		return err
	}
	if err := found.WriteStacks(ctx); err != nil {
		return err
	}
	blockers, err := found.Blockers(p.request.Operation == run.Destroy)
	if err != nil {
		return err
	}

	for _, u := range found.Units {
		if only == nil || slices.Contains(only, u.Path) {
			p.addUnit(u)
		}
	}
	for u, before := range blockers {
		p.addEdges(u, before)
	}
	if len(p.nodes) < len(only) {
		return fmt.Errorf("of the deferred units %q, some are no longer selected; start another run", only)
	}
	return nil
}

func (p *planner) addUnit(u *estate.Unit) {
	result := run.Unit{Path: u.Path, Why: p.maskAll(u.Why), Orphan: len(p.request.Orphans) > 0}
	exclude := u.Outline.Exclude
	if !changesThings(p.command()) && exclude.Applies("plan") != exclude.Applies("apply") {
		result.Unappliable = "its exclude block differs between plan and apply" + planAgain
	}
	if u.Excluded {
		result.Result = run.ResultExcluded
		result.Reason = run.ReasonExcludeBlock
		p.excluded = append(p.excluded, result)
		return
	}
	node := &schedule.Node{Unit: result, Dir: u.Dir, ConfigPath: u.ConfigPath}
	p.nodes = append(p.nodes, node)
	p.units[u.Dir] = &plannedUnit{Node: node, broken: u.Err}
}

// addEdges makes a unit wait for those of its blockers that are in this round.
func (p *planner) addEdges(u *estate.Unit, blockers []*estate.Unit) {
	waiting := p.units[u.Dir]
	if waiting == nil {
		return
	}
	for _, b := range blockers {
		if blocker := p.units[b.Dir]; blocker != nil {
			waiting.After = append(waiting.After, blocker.Node)
		}
	}
}
