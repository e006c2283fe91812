package audit

import (
	"encoding/json"
	"fmt"
	"slices"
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
		old, _ := named(env.Status.RecordedGrants, g.Name)
		widened := !isEmpty(without(g, old))
		renewed := !g.ExpiresAt.Equal(old.ExpiresAt) || g.GrantedBy != old.GrantedBy
		if widened || renewed {
			given := grantRecord(env, auditlog.Grant, g, now)
			given.User = g.GrantedBy
			records = append(records, given)
		}
	}
	for _, old := range env.Status.RecordedGrants {
		g, holds := named(inForce, old.Name)
		expired := !holds && old.ExpiresAt != nil && !now.Before(old.ExpiresAt.Time)
		lost := without(old, g)
		if expired {
			records = append(records, grantRecord(env, auditlog.Expiry, old, old.ExpiresAt.Time))
		} else if !isEmpty(lost) {
			records = append(records, grantRecord(env, auditlog.Revoke, lost, now))
		}
	}
	return inForce, records
}

// grantsInForce counts the environment's own capabilities as a grant. One that is being deleted grants nothing.
func grantsInForce(env *v1alpha1.McpEnvironment, now time.Time) []v1alpha1.Grant {
	if env.DeletionTimestamp != nil {
		return nil
	}
	grants := grant.Live(env, now)
	if own := grant.Own(env); !isEmpty(own) {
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

func named(grants []v1alpha1.Grant, name string) (v1alpha1.Grant, bool) {
	if i := slices.IndexFunc(grants, func(g v1alpha1.Grant) bool { return g.Name == name }); i >= 0 {
		return grants[i], true
	}
	return v1alpha1.Grant{}, false
}

// without returns what g allows and other does not.
func without(g, other v1alpha1.Grant) v1alpha1.Grant {
	g.Capabilities = slices.DeleteFunc(slices.Clone(g.Capabilities), func(c v1alpha1.Capability) bool {
		return slices.Contains(other.Capabilities, c)
	})
	g.AllowedCommands = slices.DeleteFunc(slices.Clone(g.AllowedCommands), func(c string) bool {
		return slices.Contains(other.AllowedCommands, c)
	})
	return g
}

func isEmpty(g v1alpha1.Grant) bool { return len(g.Capabilities)+len(g.AllowedCommands) == 0 }
