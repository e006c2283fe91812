package audit

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
)

// OfRun returns what a run's status has to tell. One that serves a call has no records of its own.
func OfRun(r *v1alpha1.McpRun) []Record {
	if run.Operation(r.Spec.Operation).ServesCall() {
		return nil
	}
	status := r.Status
	record := func(kind Kind, at time.Time, user, part string) Record {
		return Record{
			ID: fmt.Sprintf("%s/%s/%s", r.UID, kind, part), Time: at, Kind: kind, Namespace: r.Namespace, Environment: r.Spec.Environment,
			User: user, Run: r.Name, Operation: string(r.Spec.Operation), Commit: status.Commit,
		}
	}
	ofPlan := func(record Record) Record {
		if plan := status.Plan; plan != nil {
			record.Round, record.Digest, record.CoveredBy, record.Changes = int(plan.Round), plan.Digest, plan.CoveredBy, plan.Summary
		}
		return record
	}

	request := record(auditlog.Request, r.CreationTimestamp.Time, r.Spec.Requester, "")
	request.Arguments = argumentsOf(r.Spec)
	records := []Record{request}
	for _, a := range status.Approvals {
		decision := record(Kind(a.Decision), a.Time.Time, a.User, a.Digest+"/"+a.User)
		decision.Digest, decision.Message = a.Digest, a.Reason
		records = append(records, decision)
	}
	if job := status.Job; job != nil && job.Stage == v1alpha1.StageApply {
		records = append(records, ofPlan(record(auditlog.Apply, job.StartTime.Time, r.Spec.Requester, job.Name)))
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && status.CompletionTime != nil {
		result := ofPlan(record(auditlog.Result, status.CompletionTime.Time, r.Spec.Requester, ""))
		result.Phase, result.Message = string(status.Phase), ready.Message
		if status.Totals != nil {
			result.Changes = status.Totals.Summary
		}
		if status.Applied != nil {
			result.Applied = status.Applied.Summary
		}
		records = append(records, result)
	}
	return records
}

func argumentsOf(spec v1alpha1.McpRunSpec) map[string]string {
	arguments := map[string]string{"working_dir": spec.WorkingDir, "ref": spec.Ref, "patch": spec.PatchDigest, "run": spec.PlanRun, "lock_id": spec.LockID}
	if len(spec.Filter) > 0 {
		filter, _ := json.Marshal(spec.Filter) // strings always encode
		arguments["filter"] = string(filter)
	}
	if spec.IncludeSensitive {
		arguments["include_sensitive"] = "true"
	}
	maps.DeleteFunc(arguments, func(_, value string) bool { return value == "" })
	return arguments
}

// OfGrants returns the grants in force, and how they differ from status.recordedGrants.
func OfGrants(env *v1alpha1.McpEnvironment, now time.Time) (inForce []v1alpha1.Grant, records []Record) {
	record := func(kind Kind, g v1alpha1.Grant) Record {
		content, _ := json.Marshal(g) // API types always encode
		r := Record{
			ID:   fmt.Sprintf("%s/%s/%d/%.16s", env.UID, kind, env.Generation, strings.TrimPrefix(run.Hash(content), "sha256:")),
			Time: now, Kind: kind, Namespace: env.Namespace, Environment: env.Name, Grant: g.Name, Grants: grant.Union(g),
		}
		if g.ExpiresAt != nil {
			r.ExpiresAt = g.ExpiresAt.UTC()
		}
		return r
	}
	inForce = grant.Live(env, now)
	if own := grant.Own(env); !isEmpty(own) {
		inForce = append(inForce, own)
	}
	if env.DeletionTimestamp != nil {
		inForce = nil
	}
	for _, g := range inForce {
		old, _ := named(env.Status.RecordedGrants, g.Name)
		if !isEmpty(without(g, old)) || !g.ExpiresAt.Equal(old.ExpiresAt) || g.GrantedBy != old.GrantedBy {
			given := record(Grant, g)
			given.User = g.GrantedBy
			records = append(records, given)
		}
	}
	for _, old := range env.Status.RecordedGrants {
		switch g, holds := named(inForce, old.Name); {
		case !holds && old.ExpiresAt != nil && !now.Before(old.ExpiresAt.Time):
			expiry := record(Expiry, old)
			expiry.Time = old.ExpiresAt.Time
			records = append(records, expiry)
		case !isEmpty(without(old, g)):
			records = append(records, record(Revoke, without(old, g)))
		}
	}
	return inForce, records
}

func named(grants []v1alpha1.Grant, name string) (v1alpha1.Grant, bool) {
	if i := slices.IndexFunc(grants, func(g v1alpha1.Grant) bool { return g.Name == name }); i >= 0 {
		return grants[i], true
	}
	return v1alpha1.Grant{}, false
}

// without returns what g allows and other does not.
func without(g, other v1alpha1.Grant) v1alpha1.Grant {
	g.Capabilities = slices.DeleteFunc(slices.Clone(g.Capabilities), func(c v1alpha1.Capability) bool { return slices.Contains(other.Capabilities, c) })
	g.AllowedCommands = slices.DeleteFunc(slices.Clone(g.AllowedCommands), func(c string) bool { return slices.Contains(other.AllowedCommands, c) })
	return g
}

func isEmpty(g v1alpha1.Grant) bool { return len(g.Capabilities)+len(g.AllowedCommands) == 0 }
