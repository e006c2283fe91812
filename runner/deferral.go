package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// deferral says why a plan made from cfg may not be applied, or is empty if it may.
func (p *planner) deferral(u *plannedUnit, cfg *terragrunt.Config) string {
	if name := mockedDependency(cfg); name != "" {
		return fmt.Sprintf("it was planned on mock outputs of dependency %q", name)
	}
	for _, c := range cfg.Consumed {
		upstream := p.upstream(c.ConfigPath)
		if !c.FromState || upstream == nil || !upstream.Pending() {
			continue
		}
		for _, output := range upstream.Diff.Outputs {
			if c.Outputs == nil || slices.Contains(c.Outputs, output.Address) {
				return fmt.Sprintf("it reads the output %q, which the plan of %s changes", output.Address, upstream.Path)
			}
		}
	}
	for _, before := range u.after {
		if before.Deferred != "" {
			return fmt.Sprintf("it depends on %s, which is deferred", before.Path)
		}
	}
	return ""
}

func mockedDependency(cfg *terragrunt.Config) string {
	for _, c := range cfg.Consumed {
		if c.Mocked {
			return c.Name
		}
	}
	return ""
}

// willProvide reports whether this run may still create the missing outputs.
func (p *planner) willProvide(missing *terragrunt.MissingOutputsError) bool {
	upstream := p.upstream(missing.ConfigPath)
	switch {
	case upstream == nil:
		return false
	case upstream.Deferred != "":
		return true
	}
	return upstream.Pending() && slices.ContainsFunc(upstream.Diff.Outputs, func(output run.Change) bool {
		return missing.Output == "" || missing.Output == output.Address
	})
}

// upstream returns the unit of this run with that configuration, if it has been planned.
func (p *planner) upstream(configPath string) *node {
	if u := p.units[filepath.Dir(configPath)]; u != nil && u.finished() {
		return u.node
	}
	return nil
}
