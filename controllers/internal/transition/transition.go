// Package transition logs what the controllers change, in one form.
//
// Call it after the write has succeeded. Every write is conditional, so each
// transition is then logged once. It takes names and reasons but no message: a
// message may quote a repository or a person, and the operator's log has other
// readers than the environment's namespace.
package transition

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Log logs a transition. The context's logger names the controller and its object.
func Log(ctx context.Context, what, reason string, keysAndValues ...any) {
	ctrl.LoggerFrom(ctx).WithValues("reason", reason).Info(what, keysAndValues...)
}

// LogCondition logs a condition that is new, or has another status or reason than before.
// The meta package edits conditions in place, so before must be a copy.
func LogCondition(ctx context.Context, before *metav1.Condition, after metav1.Condition) {
	if before == nil || before.Status != after.Status || before.Reason != after.Reason {
		Log(ctx, "Condition changed", after.Reason, "type", after.Type, "status", string(after.Status))
	}
}
