package broker

import (
	"fmt"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

// maxNamedUnits is how many units of one finding a run's status names.
const maxNamedUnits = 10

// findingsOf sorts a plan's units by why they differ from the commit.
func findingsOf(report *run.Report) v1alpha1.PlanFindings {
	var findings v1alpha1.PlanFindings
	for _, u := range report.Units {
		unit := report.NameOf(u.Path)
		if u.Diff != nil && len(u.Diff.Drift) > 0 {
			addUnit(&findings.ChangedOutside, unit)
		}
		// A deferred unit's plan is a guess, in which its dependencies' changes pass for its own.
		if u.Pending() && u.Diff.HasUnapplied() {
			addUnit(&findings.NotApplied, unit)
		}
	}
	for _, orphan := range report.Orphans {
		addUnit(&findings.Orphans, orphan.Path)
	}
	return findings
}

func unitList(units []string) (list v1alpha1.UnitList) {
	for _, unit := range units {
		addUnit(&list, unit)
	}
	return list
}

func addUnit(list *v1alpha1.UnitList, unit string) {
	list.Count++
	if len(list.Names) < maxNamedUnits {
		list.Names = append(list.Names, fmt.Sprintf("%.256s", run.Printable(unit)))
	}
}
