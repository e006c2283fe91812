package required

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

// elect chooses among the units' requirements of one provider, and notes at the gate if their locks disagree.
func elect(gate *capability.Gate, votes []run.Provider) run.Provider {
	counts := map[string]int{}
	lockedVersions := map[string]bool{}
	for _, p := range votes {
		counts[p.String()]++
		if p.Version != "" {
			lockedVersions[p.Version] = true
		}
	}
	winner := slices.MaxFunc(votes, func(a, b run.Provider) int {
		if order := cmp.Or(compareLocked(a, b), counts[a.String()]-counts[b.String()]); order != 0 {
			return order
		}
		return compareVersions(a, b)
	})
	if len(lockedVersions) > 1 {
		versions := strings.Join(slices.Sorted(maps.Keys(lockedVersions)), " and ")
		gate.Degrade("the units lock %s at %s; this answer is for %s", winner.Source, versions, winner.Version)
	}
	return winner
}

// compareLocked ranks a locked provider above one that is not, which has no version.
func compareLocked(a, b run.Provider) int {
	switch {
	case a.Version != "" && b.Version == "":
		return 1
	case a.Version == "" && b.Version != "":
		return -1
	}
	return 0
}

func compareVersions(a, b run.Provider) int {
	first, firstErr := version.NewVersion(a.Version)
	second, secondErr := version.NewVersion(b.Version)
	if firstErr != nil || secondErr != nil {
		return strings.Compare(a.String(), b.String())
	}
	return first.Compare(second)
}
