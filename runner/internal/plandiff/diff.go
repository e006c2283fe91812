// Package plandiff turns the JSON of a saved plan into the list of changes that a reviewer is shown.
//
// The list never holds a value that the plan marks sensitive. The apply stage computes it again
// from the same plan, and refuses a review that shows anything else.
package plandiff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// Masker knows the secrets that a plan does not mark. A gate is one.
type Masker interface {
	Mask(text string) string
	Find(text string) []capability.Secret
}

// NoSecrets is the Masker of a diff that hides only what the plan itself marks.
type NoSecrets struct{}

func (NoSecrets) Mask(text string) string         { return text }
func (NoSecrets) Find(string) []capability.Secret { return nil }

// Of lists a plan's changes. Values that the plan marks sensitive are left out,
// and known secrets are masked in the others.
func Of(plan *tfjson.Plan, secrets Masker) *run.Diff {
	diff := &run.Diff{}
	blocks := Declarations(plan)
	for _, rc := range plan.ResourceChanges {
		if !rc.Change.Actions.NoOp() || isMoved(rc) || rc.Change.Importing != nil {
			diff.Resources = append(diff.Resources, resourceChange(rc, blocks[run.BlockAddress(rc.Address)], secrets))
		}
	}
	diff.Resources = sortedAndMasked(diff.Resources, secrets)
	diff.Drift = relevantDrift(plan, diff.Resources, secrets)
	diff.Invocations = invocationsOf(plan, secrets)
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		if change := plan.OutputChanges[name]; !change.Actions.NoOp() {
			diff.Outputs = append(diff.Outputs, changeOf(name, change, secrets))
		}
	}
	return diff
}

// sortedAndMasked masks addresses after sorting, so that the order does not depend on which secrets are known.
func sortedAndMasked(changes []run.Change, secrets Masker) []run.Change {
	slices.SortStableFunc(changes, destructiveFirst)
	for i := range changes {
		maskInstanceKeys(&changes[i], secrets)
	}
	return changes
}

// resourceChange describes one instance. Its block is nil if the code no longer declares it.
func resourceChange(rc *tfjson.ResourceChange, block *tfjson.ConfigResource, secrets Masker) run.Change {
	change := changeOf(rc.Address, withOutputMarked(rc), secrets)
	change.Type = rc.Type
	change.Cause = string(rc.ActionReason)
	if block != nil {
		change.Provisioners = len(block.Provisioners)
	}
	if isMoved(rc) {
		change.MovedFrom = rc.PreviousAddress
	}
	if rc.DeposedKey != "" {
		change.Address += " (deposed " + rc.DeposedKey + ")"
	}
	return change
}

func isMoved(rc *tfjson.ResourceChange) bool {
	return rc.PreviousAddress != "" && rc.PreviousAddress != rc.Address
}

// invocationsOf describes Terraform's actions, each like the creation of its configuration.
func invocationsOf(plan *tfjson.Plan, secrets Masker) []run.Change {
	var invocations []run.Change
	for _, action := range plan.ActionInvocations {
		config := &tfjson.Change{
			Actions:        tfjson.Actions{run.Invoke},
			After:          action.ConfigValues,
			AfterUnknown:   action.ConfigUnknown,
			AfterSensitive: action.ConfigSensitive,
		}
		invocation := changeOf(action.Address, config, secrets)
		invocation.Type = action.Type
		if trigger := action.LifecycleActionTrigger; trigger != nil {
			invocation.Trigger = trigger.ActionTriggerEvent + " of " + run.InstanceKey.ReplaceAllStringFunc(trigger.TriggeringResourceAddress, secrets.Mask)
		}
		invocations = append(invocations, invocation)
	}
	return sortedAndMasked(invocations, secrets)
}

func changeOf(address string, change *tfjson.Change, secrets Masker) run.Change {
	described := run.Change{Address: address}
	described.Attributes, described.Values = compareValues(change, secrets)
	if importing := change.Importing; importing != nil {
		described.Importing = true
		described.ImportID = secrets.Mask(cmp.Or(importing.ID, jsontree.Encode(importing.Identity)))
	}
	for _, action := range change.Actions {
		described.Actions = append(described.Actions, string(action))
	}
	return described
}

// withOutputMarked gives the output of a terraform_data the marks of its input, which it repeats without them.
func withOutputMarked(rc *tfjson.ResourceChange) *tfjson.Change {
	marks, _ := rc.Change.BeforeSensitive.(map[string]any)
	if rc.Type != "terraform_data" || !Marked(marks["input"]) {
		return rc.Change
	}
	marks = maps.Clone(marks)
	marks["output"] = marks["input"]
	change := *rc.Change
	change.BeforeSensitive = marks
	return &change
}

func destructiveFirst(a, b run.Change) int {
	switch {
	case a.Destructive() == b.Destructive():
		return strings.Compare(a.Address, b.Address)
	case a.Destructive():
		return -1
	}
	return 1
}

// maskInstanceKeys leaves the rest of an address alone: it is names from the code, which are no secrets.
func maskInstanceKeys(change *run.Change, secrets Masker) {
	keys := run.InstanceKey.FindAllString(change.Address+change.MovedFrom, -1)
	var found []capability.Secret
	for _, key := range keys {
		found = append(found, secrets.Find(key)...)
	}
	change.MaskedBy = originsOf(found)
	change.Address = run.InstanceKey.ReplaceAllStringFunc(change.Address, secrets.Mask)
	change.MovedFrom = run.InstanceKey.ReplaceAllStringFunc(change.MovedFrom, secrets.Mask)
}

// maxOrigins bounds how many origins are named for one value.
const maxOrigins = 3

// originsOf tells a reviewer where the secrets came from.
func originsOf(secrets []capability.Secret) string {
	var origins []string
	for _, secret := range secrets {
		origins = append(origins, Origin(secret))
	}
	slices.Sort(origins)
	origins = slices.Compact(origins)
	if len(origins) > maxOrigins {
		origins = append(origins[:maxOrigins], "others")
	}
	return strings.Join(origins, "; ")
}

// Origin says where a secret came from. It is never empty.
func Origin(secret capability.Secret) string {
	if secret.Origin == "" {
		return "a value that the configuration or the server holds as secret"
	}
	return secret.Origin
}

// Declarations returns the plan's resource and data blocks, by run.BlockAddress.
func Declarations(plan *tfjson.Plan) map[string]*tfjson.ConfigResource {
	found := map[string]*tfjson.ConfigResource{}
	var visit func(prefix string, module *tfjson.ConfigModule)
	visit = func(prefix string, module *tfjson.ConfigModule) {
		if module == nil {
			return
		}
		for _, r := range module.Resources {
			found[prefix+r.Address] = r
		}
		for name, call := range module.ModuleCalls {
			visit(prefix+"module."+name+".", call.Module)
		}
	}
	if plan.Config != nil {
		visit("", plan.Config.RootModule)
	}
	return found
}
