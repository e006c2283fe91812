package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// OpenTofu hides a sensitive value only where it has marked it. So the gate is told
// each one as soon as a module, a plan or a state gives it, and masks it everywhere.

// anyAddress is no secret, even as part of one. Hiding it would hide a rule that lets everyone in.
const anyAddress = "0.0.0.0/0"

// concealTree has every scalar of decoded JSON masked.
func concealTree(gate *capability.Gate, origin string, tree any) {
	for _, leaf := range leaves(tree) {
		if text := fmt.Sprint(leaf); text != anyAddress {
			gate.ConcealFrom(origin, text)
		}
	}
}

// concealDocuments also masks the values inside strings of JSON, which OpenTofu prints taken apart.
func concealDocuments(gate *capability.Gate, origin string, tree any) {
	concealTree(gate, origin, tree)
	for _, leaf := range leaves(tree) {
		if text, ok := leaf.(string); ok && strings.ContainsAny(text, "{[") {
			concealTree(gate, origin, decodeJSON([]byte(text)))
		}
	}
}

// concealAttribute takes apart only JSON that is flat, as a stored login is. Masking each word of a marked policy would blind the review of all others.
func concealAttribute(gate *capability.Gate, origin string, tree any) {
	concealTree(gate, origin, tree)
	for _, leaf := range leaves(tree) {
		text, _ := leaf.(string)
		if !strings.Contains(text, "{") {
			continue
		}
		members, _ := decodeJSON([]byte(text)).(map[string]any)
		if values := slices.Collect(maps.Values(members)); !slices.ContainsFunc(values, func(v any) bool { return v != nil && !isScalar(v) }) {
			concealTree(gate, origin, values)
		}
	}
}

// decodeJSON keeps numbers as they are written, and gives nil for what is no JSON.
func decodeJSON(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

func concealValue(gate *capability.Gate, origin string, value cty.Value) {
	for _, inner := range cty.DeepValues(value) {
		switch {
		case !inner.IsKnown() || inner.IsNull():
		case inner.Type() == cty.String:
			concealDocuments(gate, origin, inner.AsString())
		case inner.Type() == cty.Number:
			concealTree(gate, origin, inner.AsBigFloat().Text('f', -1))
		}
	}
}

func variableOrigin(name, unit string) string {
	return fmt.Sprintf("the sensitive variable %q of %s", name, unit)
}

func outputOrigin(name, unit string) string {
	return fmt.Sprintf("the sensitive output %q of %s", name, unit)
}

func attributeOrigin(address, unit string) string {
	return fmt.Sprintf("a sensitive attribute of %s in %s", instanceKey.ReplaceAllString(address, ""), unit)
}

// concealVariables masks every value that is offered to a variable which the module declares sensitive or ephemeral.
func (s *step) concealVariables(ctx context.Context, cli tofu.CLI, w *workdir) {
	s.concealVariablesOf(ctx, cli, w, s.dirOf(w))
}

// concealVariablesOf takes the declarations from the code in dir.
func (s *step) concealVariablesOf(ctx context.Context, cli tofu.CLI, w *workdir, dir string) {
	secrets := declared.Secrets(dir)
	if len(secrets) == 0 {
		return
	}
	offered := declared.AutomaticValues(dir)
	offer := func(name, text string) {
		if _, secret := secrets[name]; secret {
			offered[name] = append(offered[name], cty.StringVal(text), declared.Literal(text))
		}
	}
	for name := range secrets {
		offer(name, w.Inputs[name])
		value, _ := cli.Gate.LookupEnv(inputPrefix + name)
		offer(name, value)
		for _, block := range w.Rules.Arguments {
			offer(name, block.Variables[inputPrefix+name])
		}
	}
	for _, option := range s.allOptions(ctx, cli, w) {
		if named("var")(option) {
			name, text, _ := strings.Cut(valueOf(option), "=")
			offer(name, text)
		} else if named("var-file")(option) {
			content, _ := s.readVarFile(w, option) // A file that is not there gives no value.
			for name, value := range declared.Assignments(valueOf(option), content) {
				offered[name] = append(offered[name], value)
			}
		}
	}
	for name, secret := range secrets {
		for _, value := range append(offered[name], secret.Defaults...) {
			concealValue(s.Gate, variableOrigin(name, s.nameOf(w)), value)
		}
	}
}

// allOptions lists the options of every command that can be given variables.
func (s *step) allOptions(ctx context.Context, cli tofu.CLI, w *workdir) []string {
	var all []string
	for _, command := range []string{"init", "plan", "apply", "destroy", "output"} {
		cli.Overrides = environ(w.Rules.variables(command))
		options, _ := w.Rules.optionsOf(ctx, cli, command) // The command itself tells of a failure.
		all = append(all, options...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func concealOutputs(gate *capability.Gate, unit string, outputs map[string]tofu.Output) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if outputs[name].Sensitive {
			concealDocuments(gate, outputOrigin(name, unit), decodeJSON(outputs[name].Value))
		}
	}
}

// asideSuffix makes of a unit's directory the key of a log that nobody is shown.
const asideSuffix = "\x00aside"

// concealState reads the unit's state for its secrets. What fails in that stays out of the unit's log.
func (s *step) concealState(ctx context.Context, cli tofu.CLI, w *workdir) error {
	cli.Log = s.logOf(w.UnitDir + asideSuffix)
	state, err := cli.State(ctx)
	if err == nil {
		concealStored(s.Gate, s.nameOf(w), state)
	}
	return err
}

func concealStored(gate *capability.Gate, unit string, state *tofu.State) {
	concealOutputs(gate, unit, state.Outputs)
	for address, value := range state.SensitiveAttributes() {
		concealAttribute(gate, attributeOrigin(address, unit), value)
	}
}

// concealPlan masks all that a plan marks, before and after, and what a known secret has taken the place of.
func concealPlan(gate *capability.Gate, unit string, plan *tfjson.Plan) {
	if plan.Config != nil && plan.Config.RootModule != nil {
		for name, declaration := range plan.Config.RootModule.Variables {
			if variable := plan.Variables[name]; declaration.Sensitive && variable != nil {
				concealDocuments(gate, variableOrigin(name, unit), variable.Value)
			}
		}
	}
	resources := slices.Concat(plan.ResourceChanges, plan.ResourceDrift)
	wholeResources := map[string]bool{}
	for _, rc := range resources {
		conceal := concealAttribute
		if rc.Type == "terraform_data" {
			// Its output repeats its input without the marks.
			conceal = concealDocuments
		}
		positionOf(rc.Change).eachMarked(func(value any) { conceal(gate, attributeOrigin(rc.Address, unit), value) })
		wholeResources[signatureOf(rc.Change.Before)], wholeResources[signatureOf(rc.Change.After)] = true, true
	}
	if plan.PriorState != nil && plan.PriorState.Values != nil {
		concealData(gate, unit, plan.PriorState.Values.RootModule)
	}
	for name, change := range plan.OutputChanges {
		positionOf(change).eachMarked(func(value any) {
			concealDocuments(gate, outputOrigin(name, unit), withoutResources(value, wholeResources))
		})
	}
	concealRotated(gate, plan)
}

// concealData masks what data sources have read: they are in no list of changes.
func concealData(gate *capability.Gate, unit string, module *tfjson.StateModule) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		if r.Mode == tfjson.DataResourceMode {
			read := position{before: r.AttributeValues, beforeSensitive: decodeJSON(r.SensitiveValues)}
			read.eachMarked(func(value any) { concealAttribute(gate, attributeOrigin(r.Address, unit), value) })
		}
	}
	for _, child := range module.ChildModules {
		concealData(gate, unit, child)
	}
}

// signatureOf joins the keys of a resource's value, or is empty for a value that is none.
func signatureOf(value any) string {
	attributes, _ := value.(map[string]any)
	if _, hasID := attributes["id"]; !hasID && len(attributes) < minResourceAttributes {
		return ""
	}
	return strings.Join(slices.Sorted(maps.Keys(attributes)), " ")
}

// minResourceAttributes is how many keys tell a resource that has no ID yet from an object that is written out.
const minResourceAttributes = 5

// withoutResources leaves whole resources out of a sensitive output. They have marks of their own, and masking the rest would blind the review.
func withoutResources(value any, signatures map[string]bool) any {
	var parts []any
	switch value := value.(type) {
	case map[string]any:
		if signature := signatureOf(value); signature != "" && signatures[signature] {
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

// createsSecrets reports whether applying a plan may make a sensitive value that the plan does not hold.
func createsSecrets(plan *tfjson.Plan) bool {
	changes := slices.Collect(maps.Values(plan.OutputChanges))
	for _, rc := range plan.ResourceChanges {
		changes = append(changes, rc.Change)
	}
	return slices.ContainsFunc(changes, func(change *tfjson.Change) bool { return positionOf(change).hasUnknownSecret() })
}
