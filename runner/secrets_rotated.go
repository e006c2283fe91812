package runner

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// The gate knows only a secret's present value. The one before a rotation is in the state, unmarked.

// concealRotated masks each old value whose place a known secret takes.
func concealRotated(gate *capability.Gate, plan *tfjson.Plan) {
	changes := slices.Collect(maps.Values(plan.OutputChanges))
	declared := declarations(plan)
	for _, rc := range plan.ResourceChanges {
		changes = append(changes, rc.Change)
		if rc.Change.Actions.Delete() && rc.ModuleAddress == "" {
			concealDestroyed(gate, plan, declared[instanceKey.ReplaceAllString(rc.Address, "")], rc.Change.Before)
		}
	}
	for _, change := range changes {
		if change.Actions.NoOp() {
			continue
		}
		concealReplacedIn(gate, positionOf(change))
	}
}

func concealReplacedIn(gate *capability.Gate, change position) {
	change.eachLeaf(func(p position) {
		before, wasText := p.before.(string)
		after, isText := p.after.(string)
		if !wasText || !isText || before == after {
			return
		}
		// OpenTofu prints JSON in a string taken apart, and so without its escapes.
		if documents := (position{before: decodeJSON([]byte(before)), after: decodeJSON([]byte(after))}); len(documents.keys()) > 0 {
			concealReplacedIn(gate, documents)
			if gate.Mask(before) != before {
				return
			}
		}
		concealReplaced(gate, before, after)
	})
}

// concealDestroyed covers a resource with no value after: its arguments that are made from one variable alone.
func concealDestroyed(gate *capability.Gate, plan *tfjson.Plan, block *tfjson.ConfigResource, before any) {
	if block == nil {
		return
	}
	for attribute, expression := range block.Expressions {
		if expression == nil || expression.ExpressionData == nil || len(expression.References) != 1 {
			continue
		}
		variable := plan.Variables[strings.TrimPrefix(expression.References[0], "var.")]
		if old, isText := at(before, attribute).(string); isText && variable != nil {
			if value, ok := variable.Value.(string); ok {
				concealReplaced(gate, old, value)
			}
		}
	}
}

func concealReplaced(gate *capability.Gate, before, after string) {
	secrets := gate.Find(after)
	i := slices.IndexFunc(secrets, func(secret capability.Secret) bool { return !strings.Contains(before, secret.Value) })
	if i < 0 {
		return
	}
	origin := "an earlier value of " + originOf(secrets[i])
	prefix, suffix, _ := strings.Cut(after, secrets[i].Value)
	if rest, ok := strings.CutPrefix(before, prefix); ok {
		if old, ok := strings.CutSuffix(rest, suffix); ok {
			concealTree(gate, origin, old)
			return
		}
	}
	// More has changed than the secret, so any word that is gone may have been its old value.
	kept := map[string]bool{}
	for word := range strings.FieldsFuncSeq(after, endsWord) {
		kept[word] = true
	}
	for word := range strings.FieldsFuncSeq(before, endsWord) {
		if !kept[word] {
			concealTree(gate, origin, word)
		}
	}
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'`, r) }

// originOf is never empty.
func originOf(secret capability.Secret) string {
	if secret.Origin == "" {
		return "a value that the configuration or the server holds as secret"
	}
	return secret.Origin
}
