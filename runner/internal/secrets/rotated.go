package secrets

import (
	"slices"
	"strings"
	"unicode"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
)

// The gate knows only a secret's present value. The value before a rotation is in the state, unmarked.

// concealRotated masks each old value whose place a known secret takes.
func concealRotated(gate *capability.Gate, plan *tfjson.Plan) {
	blocks := plandiff.Declarations(plan)
	for _, rc := range plan.ResourceChanges {
		block := blocks[run.BlockAddress(rc.Address)]
		if block != nil && rc.Change.Actions.Delete() && rc.ModuleAddress == "" {
			concealDestroyed(gate, plan, block, rc.Change.Before)
		}
	}
	for _, change := range allChanges(plan) {
		if !change.Actions.NoOp() {
			concealReplacedIn(gate, plandiff.PositionOf(change))
		}
	}
}

func concealReplacedIn(gate *capability.Gate, change plandiff.Position) {
	change.EachLeaf(func(p plandiff.Position) {
		before, wasText := p.Before.(string)
		after, isText := p.After.(string)
		if !wasText || !isText || before == after {
			return
		}
		// OpenTofu prints JSON in a string taken apart, and so without its escapes.
		documents := plandiff.Position{Before: jsontree.Decode([]byte(before)), After: jsontree.Decode([]byte(after))}
		if len(documents.Keys()) > 0 {
			concealReplacedIn(gate, documents)
			if gate.Mask(before) != before {
				return
			}
		}
		concealReplaced(gate, before, after)
	})
}

// concealDestroyed serves a resource that has no value after. Where an argument
// is made from one variable alone, the variable tells what that value would be.
func concealDestroyed(gate *capability.Gate, plan *tfjson.Plan, block *tfjson.ConfigResource, before any) {
	for attribute, expression := range block.Expressions {
		if expression == nil || expression.ExpressionData == nil || len(expression.References) != 1 {
			continue
		}
		variable := plan.Variables[strings.TrimPrefix(expression.References[0], "var.")]
		if variable == nil {
			continue
		}
		old, wasText := jsontree.At(before, attribute).(string)
		current, isText := variable.Value.(string)
		if wasText && isText {
			concealReplaced(gate, old, current)
		}
	}
}

// concealReplaced masks the part of before in whose place after has a known secret.
func concealReplaced(gate *capability.Gate, before, after string) {
	known := gate.Find(after)
	i := slices.IndexFunc(known, func(secret capability.Secret) bool { return !strings.Contains(before, secret.Value) })
	if i < 0 {
		return
	}
	origin := "an earlier value of " + plandiff.Origin(known[i])
	prefix, suffix, _ := strings.Cut(after, known[i].Value)
	rest, samePrefix := strings.CutPrefix(before, prefix)
	old, sameSuffix := strings.CutSuffix(rest, suffix)
	if samePrefix && sameSuffix {
		concealTree(gate, origin, old)
		return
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
