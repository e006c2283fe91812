package environment

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/transition"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
)

var grantReasons = map[auditlog.Kind]string{auditlog.Grant: "Granted", auditlog.Revoke: "Revoked", auditlog.Expiry: "GrantExpired"}

// recordGrants writes what has changed to the audit log, and only then to status, so that a restart loses no change.
func (r *reconciler) recordGrants(ctx context.Context, env *v1alpha1.McpEnvironment, status *v1alpha1.McpEnvironmentStatus, now time.Time) ([]auditlog.Record, error) {
	inForce, changes := audit.OfGrants(env, now)
	if err := r.audit.Write(ctx, changes...); err != nil {
		return nil, err
	}
	status.RecordedGrants = inForce
	status.RecordedGeneration = env.Generation
	return changes, nil
}

func (r *reconciler) announceGrants(ctx context.Context, env *v1alpha1.McpEnvironment, changes []auditlog.Record) {
	for _, change := range changes {
		reason := grantReasons[change.Kind]
		transition.Log(ctx, "Grant changed", reason, "grant", change.Grant)
		note := fmt.Sprintf("%s: capabilities %s, commands %q", change.Grant, change.Capabilities, change.Commands)
		if change.User != "" {
			note = fmt.Sprintf("%s %s %s", change.User, strings.ToLower(reason), note)
		}
		r.events.Eventf(env, nil, corev1.EventTypeNormal, reason, string(change.Kind), "%.250s", note)
	}
}
