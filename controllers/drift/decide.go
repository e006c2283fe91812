package drift

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// due is when to plan again, or zero for at once. The latest drift plan has ended, or is nil.
func due(env *v1alpha1.McpEnvironment, latest *v1alpha1.McpRun, runs []v1alpha1.McpRun) time.Time {
	if latest == nil {
		return time.Time{}
	}
	drifted := verdict(env, latest).Status == metav1.ConditionTrue
	if drifted && appliedSince(latest.CreationTimestamp, runs) {
		// That apply may have ended the drift.
		return time.Time{}
	}
	return latest.Status.CompletionTime.Add(env.Spec.Drift.Interval.Duration)
}

func appliedSince(since metav1.Time, runs []v1alpha1.McpRun) bool {
	return slices.ContainsFunc(runs, func(r v1alpha1.McpRun) bool {
		changes := r.Spec.Operation == v1alpha1.OperationApply || r.Spec.Operation == v1alpha1.OperationDestroy
		applied := changes && r.Status.Phase == v1alpha1.PhaseSucceeded
		return applied && since.Before(r.Status.CompletionTime)
	})
}

// planAfter is named after the plan before it, so that a pass on a stale cache makes no second one.
func planAfter(env *v1alpha1.McpEnvironment, latest *v1alpha1.McpRun) *v1alpha1.McpRun {
	before := env.UID
	if latest != nil {
		before = latest.UID
	}
	return &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: env.Namespace,
			Name:      fmt.Sprintf("%s-drift-%.4x", env.Name, sha256.Sum256([]byte(before))),
			Labels:    map[string]string{v1alpha1.LabelEnvironment: env.Name},
		},
		Spec: v1alpha1.McpRunSpec{Environment: env.Name, Operation: v1alpha1.OperationPlan, Requester: v1alpha1.RequesterDrift},
	}
}

// verdict is the Drifted condition that follows from an ended drift plan.
func verdict(env *v1alpha1.McpEnvironment, run *v1alpha1.McpRun) metav1.Condition {
	drifted := func(status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{
			Type:               v1alpha1.ConditionDrifted,
			Status:             status,
			Reason:             reason,
			Message:            message,
			ObservedGeneration: env.Generation,
		}
	}
	if run.Status.Phase != v1alpha1.PhaseSucceeded {
		ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady)
		return drifted(metav1.ConditionUnknown, ready.Reason, fmt.Sprintf("Run %s is %s: %s", run.Name, run.Status.Phase, ready.Message))
	}
	plan := run.Status.Plan
	differing := plan.Units + plan.DeferredUnits
	details := fmt.Sprintf("%s; see kubectl mcpenv show %s -n %s", describe(plan.Findings), run.Name, run.Namespace)
	switch {
	case differing > 0:
		message := fmt.Sprintf("Units that differ from commit %.7s: %d (%s)%s", run.Status.Commit, differing, plan.Summary, details)
		return drifted(metav1.ConditionTrue, v1alpha1.ReasonChangesFound, message)
	case plan.Findings.Orphans.Count > 0:
		return drifted(metav1.ConditionTrue, v1alpha1.ReasonOrphansFound, fmt.Sprintf("No unit differs from commit %.7s%s", run.Status.Commit, details))
	}
	return drifted(metav1.ConditionFalse, v1alpha1.ReasonNoChanges, fmt.Sprintf("Run %s found no changes", run.Name))
}

// describe gives a clause for each finding, with a semicolon before it.
func describe(findings v1alpha1.PlanFindings) string {
	return clause("changed outside", findings.ChangedOutside) + clause("not yet applied", findings.NotApplied) + clause("orphans", findings.Orphans)
}

func clause(finding string, units v1alpha1.UnitList) string {
	if units.Count == 0 {
		return ""
	}
	text := fmt.Sprintf("; %s: %s", finding, strings.Join(units.Names, ", "))
	if more := int(units.Count) - len(units.Names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
