// Package plandiff turns the JSON of a saved plan into the list of changes that a reviewer is shown.
//
// The list never holds a value that the plan marks sensitive. The apply stage computes it again
// from the same plan, and refuses a review that shows anything else.
package plandiff

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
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
		change := resourceChange(rc, blocks[BlockAddress(rc.Address)], secrets)
		if !rc.Change.Actions.NoOp() || change.MovedFrom != "" || change.Importing {
			diff.Resources = append(diff.Resources, change)
		}
	}
	diff.Resources = sortedAndMasked(diff.Resources, secrets)
	diff.Drift = relevantDrift(plan, diff.Resources, secrets)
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
	if block != nil {
		change.Provisioners = len(block.Provisioners)
	}
	if rc.PreviousAddress != rc.Address {
		change.MovedFrom = rc.PreviousAddress
	}
	if rc.DeposedKey != "" {
		change.Address += " (deposed " + rc.DeposedKey + ")"
	}
	return change
}

func changeOf(address string, change *tfjson.Change, secrets Masker) run.Change {
	described := run.Change{
		Address:    address,
		Importing:  change.Importing != nil,
		Attributes: changedAttributes(change, secrets),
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

var instanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)

// BlockAddress returns the address of the block that declares an instance.
func BlockAddress(address string) string { return instanceKey.ReplaceAllString(address, "") }

// maskInstanceKeys leaves the rest of an address alone: it is names from the code, which are no secrets.
func maskInstanceKeys(change *run.Change, secrets Masker) {
	keys := instanceKey.FindAllString(change.Address+change.MovedFrom, -1)
	change.MaskedBy = originsIn(secrets, keys...)
	change.Address = instanceKey.ReplaceAllStringFunc(change.Address, secrets.Mask)
	change.MovedFrom = instanceKey.ReplaceAllStringFunc(change.MovedFrom, secrets.Mask)
}

// maxOrigins bounds how many origins are named for one value.
const maxOrigins = 3

// originsIn tells a reviewer where the secrets in the texts came from.
func originsIn(secrets Masker, texts ...string) string {
	var origins []string
	for _, text := range texts {
		for _, secret := range secrets.Find(text) {
			origins = append(origins, Origin(secret))
		}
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

// Declarations returns the plan's resource and data blocks, by BlockAddress.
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
