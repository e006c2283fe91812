// Package approval writes and counts approval annotations. That each was
// written by the user it names is for the admission policy to ensure.
package approval

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// Annotations returns what records a user's decision on a plan. The label is
// made of the round and a hash of the name, so that no two approvals collide.
func Annotations(plan *v1alpha1.RunPlan, decision v1alpha1.Decision, user, reason string) map[string]string {
	sum := sha256.Sum256([]byte(user))
	label := fmt.Sprintf("%d-%s-%x", plan.Round, decision, sum[:8])
	annotations := map[string]string{v1alpha1.ApprovalAnnotationPrefix + label: Value(decision, plan.Digest, user)}
	if reason != "" {
		annotations[v1alpha1.ReasonAnnotationPrefix+label] = reason
	}
	return annotations
}

// Value is the text of an approval annotation.
func Value(decision v1alpha1.Decision, digest, user string) string {
	return fmt.Sprintf("%s %s by %s", decision, digest, user)
}

// Tally is the decisions on one digest.
type Tally struct {
	// Approvers and Rejecters are distinct usernames, sorted.
	Approvers, Rejecters []string
	// Reasons holds the notes, by the Value of their decision.
	Reasons map[string]string
	// SelfApproved is set when the requester approved and it does not count.
	SelfApproved bool
}

// Count tallies the decisions on the run's current plan.
func Count(r *v1alpha1.McpRun, allowSelf bool) Tally {
	return CountFor(r, r.Status.Plan.Digest, allowSelf)
}

// CountFor tallies the decisions on any plan of the run.
func CountFor(r *v1alpha1.McpRun, digest string, allowSelf bool) Tally {
	t := Tally{Reasons: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(r.Annotations)) {
		label, ok := strings.CutPrefix(key, v1alpha1.ApprovalAnnotationPrefix)
		if !ok {
			continue
		}
		by := func(d v1alpha1.Decision) (string, bool) {
			return strings.CutPrefix(r.Annotations[key], Value(d, digest, ""))
		}
		if user, ok := by(v1alpha1.DecisionReject); ok {
			t.Rejecters = append(t.Rejecters, user)
		}
		if reason := r.Annotations[v1alpha1.ReasonAnnotationPrefix+label]; reason != "" {
			t.Reasons[r.Annotations[key]] = reason
		}
		if user, ok := by(v1alpha1.DecisionApprove); ok && user == r.Spec.Requester && !allowSelf {
			t.SelfApproved = true
		} else if ok {
			t.Approvers = append(t.Approvers, user)
		}
	}
	slices.Sort(t.Approvers)
	slices.Sort(t.Rejecters)
	t.Approvers, t.Rejecters = slices.Compact(t.Approvers), slices.Compact(t.Rejecters)
	return t
}
