package plandiff

import (
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// OfRefresh is Of for a refresh-only plan, whose JSON does not say that it is one.
func OfRefresh(plan *tfjson.Plan, secrets Masker) *run.Diff {
	diff := Of(plan, secrets)
	diff.Drift = driftOf(plan, secrets)
	diff.RefreshOnly = true
	return diff
}

// driftOf lists the resources that are gone, have other values than the state had, or are moved by the configuration.
func driftOf(plan *tfjson.Plan, secrets Masker) []run.Change {
	var drift []run.Change
	for _, rc := range plan.ResourceDrift {
		change := resourceChange(rc, nil, secrets)
		// No rule judges drift.
		change.Values = nil
		change.Attributes = slices.DeleteFunc(change.Attributes, isRespelt)
		if change.Destructive() || len(change.Attributes) > 0 || change.MovedFrom != "" {
			drift = append(drift, change)
		}
	}
	return sortedAndMasked(drift, secrets)
}

// isRespelt reports whether nothing has become another nothing. Providers do that on the first read after an apply.
func isRespelt(a run.Attribute) bool {
	nothing := []string{"", "{}", "[]", `""`}
	return slices.Contains(nothing, a.Before) && slices.Contains(nothing, a.After)
}

// relevantDrift keeps, as OpenTofu's own output does, to the drift that has a part in the planned changes.
// The rest is mostly one resource mirroring another, such as a role that lists its policies.
func relevantDrift(plan *tfjson.Plan, planned []run.Change, secrets Masker) []run.Change {
	byAddress := map[string]run.Change{}
	for _, change := range planned {
		byAddress[change.Address] = change
	}
	read := attributesRead(plan)
	return slices.DeleteFunc(driftOf(plan, secrets), func(drift run.Change) bool {
		isRead := slices.ContainsFunc(read[drift.Address], drift.Touches)
		return !isRead && !byAddress[drift.Address].Answers(drift)
	})
}

// attributesRead gives, by resource, the attributes that the planned changes take values from.
func attributesRead(plan *tfjson.Plan) map[string][]run.Attribute {
	read := map[string][]run.Attribute{}
	for _, relevant := range plan.RelevantAttributes {
		path := ""
		for _, step := range relevant.Attribute {
			var key any
			_ = json.Unmarshal(step, &key) // The step is a part of a document that has been decoded.
			path = jsontree.ChildPath(path, key)
		}
		read[relevant.Resource] = append(read[relevant.Resource], run.Attribute{Path: path})
	}
	return read
}
