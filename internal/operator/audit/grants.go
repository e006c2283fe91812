package audit

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
)

// OfGrants returns the grants in force, and how they differ from status.recordedGrants.
func OfGrants(env *v1alpha1.McpEnvironment, now time.Time) (inForce []v1alpha1.Grant, records []auditlog.Record) {
	inForce = grantsInForce(env, now)
	for _, g := range inForce {
		old, _ := grant.Named(env.Status.RecordedGrants, g.Name)
		widened := !grant.IsEmpty(grant.Without(g, old))
		renewed := !g.ExpiresAt.Equal(old.ExpiresAt) || g.GrantedBy != old.GrantedBy
		if widened || renewed {
			given := grantRecord(env, auditlog.Grant, g, now)
			given.User = g.GrantedBy
			records = append(records, given)
		}
	}
	for _, old := range env.Status.RecordedGrants {
		g, holds := grant.Named(inForce, old.Name)
		expired := !holds && old.ExpiresAt != nil && !now.Before(old.ExpiresAt.Time)
		if expired {
			records = append(records, grantRecord(env, auditlog.Expiry, old, old.ExpiresAt.Time))
		} else {
			records = append(records, revokeRecords(env, grant.Without(old, g), now)...)
		}
	}
	return inForce, records
}

// revokeRecords splits what a grant has lost by who took it, since one pass may see several changes.
func revokeRecords(env *v1alpha1.McpEnvironment, lost v1alpha1.Grant, now time.Time) (records []auditlog.Record) {
	for _, revocation := range grant.Unrecorded(env) {
		rest := grant.Without(lost, v1alpha1.Grant{Capabilities: revocation.Capabilities, AllowedCommands: revocation.AllowedCommands})
		taken := grant.Without(lost, rest)
		if revocation.Grant != lost.Name || grant.IsEmpty(taken) {
			continue
		}
		record := grantRecord(env, auditlog.Revoke, taken, now)
		record.User = revocation.RevokedBy
		records = append(records, record)
		lost = rest
	}
	if !grant.IsEmpty(lost) {
		records = append(records, grantRecord(env, auditlog.Revoke, lost, now))
	}
	return records
}

// grantsInForce counts the environment's own capabilities as a grant. One that is being deleted grants nothing.
func grantsInForce(env *v1alpha1.McpEnvironment, now time.Time) []v1alpha1.Grant {
	if env.DeletionTimestamp != nil {
		return nil
	}
	grants := grant.Live(env, now)
	if own := grant.Own(env); !grant.IsEmpty(own) {
		grants = append(grants, own)
	}
	return grants
}

func grantRecord(env *v1alpha1.McpEnvironment, kind auditlog.Kind, g v1alpha1.Grant, at time.Time) auditlog.Record {
	content, _ := json.Marshal(g) // API types always encode.
	hash := strings.TrimPrefix(run.Hash(content), "sha256:")
	r := auditlog.Record{
		ID:          fmt.Sprintf("%s/%s/%d/%.16s", env.UID, kind, env.Generation, hash),
		Time:        at,
		Kind:        kind,
		Namespace:   env.Namespace,
		Environment: env.Name,
		Grant:       g.Name,
		Grants:      grant.Union(g),
	}
	if g.ExpiresAt != nil {
		r.ExpiresAt = g.ExpiresAt.UTC()
	}
	return r
}
