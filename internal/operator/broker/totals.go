package broker

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

// addCounts returns the sum of before, which may be nil, and more.
func addCounts(before *v1alpha1.ChangeCounts, more ...run.Counts) *v1alpha1.ChangeCounts {
	sum := ptr.Deref(before, v1alpha1.ChangeCounts{})
	for _, n := range more {
		sum.Add = count(int(sum.Add) + n.Add)
		sum.Change = count(int(sum.Change) + n.Change)
		sum.Destroy = count(int(sum.Destroy) + n.Destroy)
	}
	sum.Summary = fmt.Sprintf("+%d ~%d -%d", sum.Add, sum.Change, sum.Destroy)
	return &sum
}

// plannedSoFar falls back on the latest plan for a run that began before runs had totals.
func plannedSoFar(status *v1alpha1.McpRunStatus) *v1alpha1.ChangeCounts {
	if plan := status.Plan; status.Totals == nil && plan != nil {
		return &v1alpha1.ChangeCounts{Add: plan.Add, Change: plan.Change, Destroy: plan.Destroy}
	}
	return status.Totals
}

// appliedCounts lists the changes of each unit that an apply's report says were made.
func appliedCounts(report *run.Report) (counts []run.Counts) {
	for _, unit := range report.Units {
		if unit.Applied && unit.Diff != nil {
			counts = append(counts, unit.Diff.Counts())
		}
	}
	return counts
}
