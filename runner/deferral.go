package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// deferral says why the unit's plan may not be applied, or is empty if it may,
// as far as the units planned so far can tell.
func (p *planner) deferral(u *plannedUnit) string {
	switch mock := mocked(u.Consumed); {
	case mock == nil:
	case mock.Skipped:
		return fmt.Sprintf("dependency %q gives only mock outputs; if they are the intended values, add \"apply\" to its mock_outputs_allowed_terraform_commands", mock.Name)
	default:
		return fmt.Sprintf("it was planned on mock outputs of dependency %q", mock.Name)
	}
	upstream := slices.Clone(u.after)
	for _, c := range u.Consumed {
		source := p.units[filepath.Dir(c.ConfigPath)]
		if !c.FromState || source == nil || !source.finished() {
			continue
		}
		if output := source.changedOutput(c.Outputs); output != "" {
			return fmt.Sprintf("it reads the output %q, which the plan of %s changes", output, source.Path)
		}
		upstream = append(upstream, source.node)
	}
	for _, before := range upstream {
		if before.Deferred != "" {
			return fmt.Sprintf("it depends on %s, which is deferred", before.Path)
		}
	}
	return p.awaitedLookup(u)
}

// settle judges the units again once all are planned. A dependency that arrives
// through read_terragrunt_config is no edge of the graph, so it may have been planned later.
func (p *planner) settle(nodes []*node) {
	for changed := true; changed; {
		changed = false
		for _, n := range predecessorsFirst(nodes) {
			if n.Result == run.ResultSucceeded && n.Deferred == "" {
				n.Deferred = p.deferral(p.units[n.dir])
				changed = changed || n.Deferred != ""
			}
		}
	}
	for _, n := range nodes {
		if missing := p.units[n.dir].Missing; missing != nil && n.Deferred != "" && !p.mayProvide(missing) {
			n.Result, n.Reason, n.Cause, n.Deferred = run.ResultFailed, run.ReasonRunError, missing.Error(), ""
		}
	}
}

// mayProvide reports whether this run may still create the missing outputs.
func (p *planner) mayProvide(missing *terragrunt.MissingOutputsError) bool {
	var names []string
	if missing.Output != "" {
		names = []string{missing.Output}
	}
	source := p.units[filepath.Dir(missing.ConfigPath)]
	return source != nil && (!source.finished() || source.Deferred != "" || source.changedOutput(names) != "")
}

// changedOutput returns one of the named outputs, or of all for nil, that applying the unit changes.
func (n *node) changedOutput(names []string) string {
	if n.Pending() {
		for _, output := range n.Diff.Outputs {
			if names == nil || slices.Contains(names, output.Address) {
				return output.Address
			}
		}
	}
	return ""
}

func mocked(consumed []terragrunt.Consumption) *terragrunt.Consumption {
	if i := slices.IndexFunc(consumed, func(c terragrunt.Consumption) bool { return c.Mocked }); i >= 0 {
		return &consumed[i]
	}
	return nil
}
