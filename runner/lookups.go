package runner

import (
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Terragrunt plans a unit only after those before it are applied. A unit that could tell the difference waits for a later round.

// lookupsOf reads the unit's module and its arguments.
func lookupsOf(w *workdir.Workdir) declared.Lookups {
	dir := w.Dir()
	lookups := declared.LookupsOf(dir, tofu.DataDir)
	for _, block := range w.Rules.Arguments {
		for _, file := range slices.Concat(option.Files(block.Options, "var-file", dir), block.OptionalVarFiles) {
			if !capability.Within(w.TreeDir(), fspath.Absolute(dir, file)) {
				lookups.Files = true
			}
		}
	}
	return lookups
}

// hookMayHaveLookedUp reports whether a hook has written what the plan read. It may have asked anything for that.
func hookMayHaveLookedUp(u *plannedUnit, w *workdir.Workdir) bool {
	wroteCode := slices.ContainsFunc(u.Carried, workdir.IsCode)
	mayHaveWrittenData := u.Lookups.Files && len(w.Rules.ActiveBeforeHooks("plan", nil)) > 0
	return wroteCode || mayHaveWrittenData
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
	for _, n := range schedule.PredecessorsFirst(u.After) {
		if !n.Pending() {
			continue
		}
		if reason := reasonToAwait(p.units[n.Dir], u.Lookups); reason != "" {
			return reason
		}
	}
	return ""
}

// reasonToAwait says how applying a unit would change what the lookups find, or is empty.
func reasonToAwait(before *plannedUnit, lookups declared.Lookups) string {
	changes := before.Diff.Resources
	changesOutputs := before.changedOutput(nil) != ""
	changesResources := before.RunsHooks || len(changes) > 0
	deletesResources := slices.ContainsFunc(changes, run.Change.Destructive)
	mayWriteFiles := before.RunsHooks || slices.ContainsFunc(changes, writesFiles)
	switch {
	case lookups.States && changesOutputs:
		return fmt.Sprintf("it reads terraform_remote_state, and the plan of %s changes outputs", before.Path)
	case lookups.Resources && changesResources:
		return fmt.Sprintf("planning it looks things up, and %s must be applied first", before.Path)
	case lookups.Refresh && deletesResources:
		return fmt.Sprintf("its resources may go with those that %s deletes or replaces", before.Path)
	case lookups.Files && mayWriteFiles:
		return fmt.Sprintf("it reads files, and applying %s may write some", before.Path)
	}
	return ""
}

// writesFiles reports whether applying a change may write on this machine.
func writesFiles(c run.Change) bool {
	return c.Provisioners > 0 || slices.Contains([]string{"local", "archive", "shell", "ansible"}, providerOf(c.Type))
}
