package runner

import (
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
)

// deferral says why the unit's plan may not be applied, or is empty if it may,
// as far as the units planned so far can tell.
func (p *planner) deferral(u *plannedUnit) string {
	if u.Untargeted {
		return ""
	}
	if mock := firstMocked(u.Consumed); mock != nil {
		return mockDeferral(mock)
	}
	upstream := slices.Clone(u.After)
	for _, c := range u.Consumed {
		source := p.unitOf(c.ConfigPath)
		if !c.FromState || source == nil || !source.Finished() {
			continue
		}
		if output := source.changedOutput(c.Outputs); output != "" {
			return fmt.Sprintf("it reads the output %q, which the plan of %s changes", output, source.Path)
		}
		upstream = append(upstream, source.Node)
	}
	for _, before := range upstream {
		if before.Deferred != "" {
			return fmt.Sprintf("it depends on %s, which is deferred", before.Path)
		}
	}
	return p.awaitedLookup(u)
}

func mockDeferral(mock *terragrunt.Consumption) string {
	if mock.Skipped {
		return fmt.Sprintf("dependency %q gives only mock outputs; "+
			"if they are the intended values, add \"apply\" to its mock_outputs_allowed_terraform_commands", mock.Name)
	}
	return fmt.Sprintf("it was planned on mock outputs of dependency %q", mock.Name)
}

// settleDeferrals judges the units again once all are planned. A dependency that arrives
// through read_terragrunt_config is no edge of the graph, so it may have been planned later.
func (p *planner) settleDeferrals() {
	for changed := true; changed; {
		changed = p.deferMore()
	}
	for _, n := range p.nodes {
		missing := p.units[n.Dir].Missing
		if missing != nil && n.Deferred != "" && !p.mayProvide(missing) {
			n.Fail(missing.Error())
		}
	}
}

// deferMore goes through the units once, and reports whether it has deferred another.
func (p *planner) deferMore() bool {
	deferred := false
	for _, n := range schedule.PredecessorsFirst(p.nodes) {
		if n.Result == run.ResultSucceeded && n.Deferred == "" {
			n.Deferred = p.deferral(p.units[n.Dir])
			deferred = deferred || n.Deferred != ""
		}
	}
	return deferred
}

// mayProvide reports whether this run may still create the missing outputs.
func (p *planner) mayProvide(missing *terragrunt.MissingOutputsError) bool {
	source := p.unitOf(missing.ConfigPath)
	if source == nil {
		return false
	}
	if !source.Finished() || source.Deferred != "" {
		return true
	}
	var names []string
	if missing.Output != "" {
		names = []string{missing.Output}
	}
	return source.changedOutput(names) != ""
}

// changedOutput returns one of the named outputs, or of all for nil, that applying the unit changes.
func (u *plannedUnit) changedOutput(names []string) string {
	if !u.Pending() {
		return ""
	}
	for _, output := range u.Diff.Outputs {
		if names == nil || slices.Contains(names, output.Address) {
			return output.Address
		}
	}
	return ""
}

// firstMocked returns the first dependency that gave mock outputs, or nil.
func firstMocked(consumed []terragrunt.Consumption) *terragrunt.Consumption {
	for i := range consumed {
		if consumed[i].Mocked {
			return &consumed[i]
		}
	}
	return nil
}
