package secrets

import (
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
)

// ConcealPlan masks all that a plan marks, before and after, and what a known secret has taken the place of.
func ConcealPlan(gate *capability.Gate, unit string, plan *tfjson.Plan) {
	concealPlanVariables(gate, unit, plan)
	resources := slices.Concat(plan.ResourceChanges, plan.ResourceDrift)
	for _, rc := range resources {
		concealResource(gate, unit, rc)
	}
	for _, action := range plan.ActionInvocations {
		config := plandiff.Position{After: action.ConfigValues, AfterSensitive: action.ConfigSensitive}
		config.EachSensitive(func(value any) { concealAttribute(gate, attributeOrigin(action.Address, unit), value) })
	}
	if plan.PriorState != nil && plan.PriorState.Values != nil {
		concealDataSources(gate, unit, plan.PriorState.Values.RootModule)
	}
	signatures := signaturesOf(resources)
	for name, change := range plan.OutputChanges {
		plandiff.PositionOf(change).EachSensitive(func(value any) {
			concealDocuments(gate, outputOrigin(name, unit), withoutResources(value, signatures))
		})
	}
	concealRotated(gate, plan)
}

// MayBeCreatedBy reports whether applying a plan may make a sensitive value that the plan does not hold.
func MayBeCreatedBy(plan *tfjson.Plan) bool {
	return slices.ContainsFunc(allChanges(plan), func(change *tfjson.Change) bool {
		return plandiff.PositionOf(change).HasUnknownSecret()
	})
}

// allChanges lists those of the outputs and then those of the resources.
func allChanges(plan *tfjson.Plan) []*tfjson.Change {
	changes := slices.Collect(maps.Values(plan.OutputChanges))
	for _, rc := range plan.ResourceChanges {
		changes = append(changes, rc.Change)
	}
	return changes
}

func concealPlanVariables(gate *capability.Gate, unit string, plan *tfjson.Plan) {
	if plan.Config == nil || plan.Config.RootModule == nil {
		return
	}
	for name, declaration := range plan.Config.RootModule.Variables {
		if variable := plan.Variables[name]; declaration.Sensitive && variable != nil {
			concealDocuments(gate, variableOrigin(name, unit), variable.Value)
		}
	}
}

func concealResource(gate *capability.Gate, unit string, rc *tfjson.ResourceChange) {
	conceal := concealAttribute
	if rc.Type == "terraform_data" {
		// Its output repeats its input without the marks.
		conceal = concealDocuments
	}
	plandiff.PositionOf(rc.Change).EachSensitive(func(value any) {
		conceal(gate, attributeOrigin(rc.Address, unit), value)
	})
}

// concealDataSources masks what data sources have read: they are in no list of changes.
func concealDataSources(gate *capability.Gate, unit string, module *tfjson.StateModule) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		if r.Mode != tfjson.DataResourceMode {
			continue
		}
		read := plandiff.Position{Before: r.AttributeValues, BeforeSensitive: jsontree.Decode(r.SensitiveValues)}
		read.EachSensitive(func(value any) {
			concealAttribute(gate, attributeOrigin(r.Address, unit), value)
		})
	}
	for _, child := range module.ChildModules {
		concealDataSources(gate, unit, child)
	}
}

// minResourceAttributes is how many keys tell a resource that has no ID yet from an object that is written out.
const minResourceAttributes = 5

// signatureOf joins the keys of a resource's value, or is empty for a value that is no resource.
func signatureOf(value any) string {
	attributes, _ := value.(map[string]any)
	if _, hasID := attributes["id"]; !hasID && len(attributes) < minResourceAttributes {
		return ""
	}
	return strings.Join(slices.Sorted(maps.Keys(attributes)), " ")
}

func signaturesOf(resources []*tfjson.ResourceChange) map[string]bool {
	signatures := map[string]bool{}
	for _, rc := range resources {
		signatures[signatureOf(rc.Change.Before)] = true
		signatures[signatureOf(rc.Change.After)] = true
	}
	delete(signatures, "")
	return signatures
}

// withoutResources leaves whole resources out of a sensitive output.
// They have marks of their own, and masking the rest of them would blind the review.
func withoutResources(value any, signatures map[string]bool) any {
	var parts []any
	switch value := value.(type) {
	case map[string]any:
		if signatures[signatureOf(value)] {
			return nil
		}
		parts = slices.Collect(maps.Values(value))
	case []any:
		parts = slices.Clone(value)
	default:
		return value
	}
	for i, part := range parts {
		parts[i] = withoutResources(part, signatures)
	}
	return parts
}
