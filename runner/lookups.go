package runner

import (
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Terragrunt plans a unit only after those before it are applied. A unit that could tell the difference waits for a later round.

// lookupsOf reads the unit's module and its arguments.
func (p *planner) lookupsOf(w *workdir) declared.Lookups {
	dir := p.dirOf(w)
	lookups := declared.LookupsOf(dir, tofu.DataDir)
	for _, block := range w.Rules.Arguments {
		for _, file := range slices.Concat(filesOf(block.Options, "var-file", dir), block.OptionalVarFiles) {
			lookups.Files = lookups.Files || !capability.Within(p.treeOf(w), absolute(dir, file))
		}
	}
	return lookups
}

// stateOnlyProviders keep their resources nowhere but in the state.
var stateOnlyProviders = []string{"terraform", "null", "random", "time", "tls"}

func providerOf(resourceType string) string {
	provider, _, _ := strings.Cut(resourceType, "_")
	return provider
}

// refreshes reports whether the unit has a resource that could be gone when it is next looked at.
func refreshes(plan *tfjson.Plan) bool {
	return slices.ContainsFunc(plan.ResourceChanges, func(rc *tfjson.ResourceChange) bool {
		return rc.Change.Before != nil && !slices.Contains(stateOnlyProviders, providerOf(rc.Type))
	})
}

// awaitedLookup says what the unit looks up that a unit before it is about to change, or is empty.
func (p *planner) awaitedLookup(u *plannedUnit) string {
	if !u.Lookups.Any() {
		return ""
	}
	for _, n := range predecessorsFirst(u.after) {
		if !n.Pending() {
			continue
		}
		switch before := p.units[n.dir]; {
		case u.Lookups.States && before.changedOutput(nil) != "":
			return fmt.Sprintf("it reads terraform_remote_state, and the plan of %s changes outputs", before.Path)
		case u.Lookups.Resources && (before.RunsHooks || len(before.Diff.Resources) > 0):
			return fmt.Sprintf("planning it looks things up, and %s must be applied first", before.Path)
		case u.Lookups.Refresh && slices.ContainsFunc(before.Diff.Resources, run.Change.Destructive):
			return fmt.Sprintf("its resources may go with those that %s deletes or replaces", before.Path)
		case u.Lookups.Files && (before.RunsHooks || slices.ContainsFunc(before.Diff.Resources, writesFiles)):
			return fmt.Sprintf("it reads files, and applying %s may write some", before.Path)
		}
	}
	return ""
}

// writesFiles reports whether applying a change may write on this machine.
func writesFiles(c run.Change) bool {
	return c.Provisioners > 0 || slices.Contains([]string{"local", "archive", "shell", "ansible"}, providerOf(c.Type))
}
