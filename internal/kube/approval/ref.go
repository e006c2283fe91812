package approval

import (
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/review"
)

// DescribeCommits fits the commits of a ref's move into a run's status.
func DescribeCommits(commits []review.Commit) (lines []string) {
	for _, c := range commits[:min(len(commits), run.MaxMovedCommits)] {
		lines = append(lines, fmt.Sprintf("%.256s", run.Printable(c.String())))
	}
	return lines
}

// IsOvertaken reports whether the plan's ref has moved on in a way that touches its units.
func IsOvertaken(plan *v1alpha1.RunPlan) bool {
	return plan != nil && plan.RefMove != nil && plan.RefMove.Touches.Count > 0
}

// DescribeRefMove says how the plan's ref has overtaken it. It is empty if it has not.
func DescribeRefMove(plan *v1alpha1.RunPlan) string {
	if !IsOvertaken(plan) {
		return ""
	}
	move := plan.RefMove
	sentence := fmt.Sprintf("the ref has moved on to %.7s, where the code of %s differs", move.Tip, NameUnits(move.Touches))
	if len(move.Commits) > 0 {
		sentence += ": " + strings.Join(move.Commits, "; ")
	}
	return sentence
}
