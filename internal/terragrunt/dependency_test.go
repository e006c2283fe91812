package terragrunt

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
)

type readerFunc func(ctx context.Context, configPath string) (map[string]cty.Value, error)

func (f readerFunc) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	return f(ctx, configPath)
}

func stateOf(outputs map[string]cty.Value) readerFunc {
	return func(context.Context, string) (map[string]cty.Value, error) { return outputs, nil }
}

func vpcBlock(extra string) string {
	return `dependency "vpc" {
  config_path  = "${get_repo_root()}/vpc"
  mock_outputs = { id = "mock", new = "mock", tags = { a = "mock", b = "mock" } }
  ` + extra + "\n}\n"
}

func TestConsumed(t *testing.T) {
	const (
		useID     = `inputs = { v = dependency.vpc.outputs.id }`
		planOnly  = `mock_outputs_allowed_terraform_commands = ["plan"]`
		applyOnly = `mock_outputs_allowed_terraform_commands = ["apply"]`
		shallow   = `mock_outputs_merge_strategy_with_state = "shallow"`
		deep      = `mock_outputs_merge_strategy_with_state = "deep_map_only"`
	)
	id := []string{"id"}
	empty := stateOf(nil)
	applied := stateOf(map[string]cty.Value{"id": cty.StringVal("real"), "tags": cty.MapVal(map[string]cty.Value{"a": cty.StringVal("real")})})
	for name, c := range map[string]struct {
		app, other string
		state      OutputReader
		inputs     string
		want       *Consumption
	}{
		"state beats mocks":               {vpcBlock("") + useID, "", applied, `{"v":"real"}`, &Consumption{Outputs: id, FromState: true}},
		"mocks stand in for empty state":  {vpcBlock("") + useID, "", empty, `{"v":"mock"}`, &Consumption{Outputs: id, FromState: true, Mocked: true}},
		"mocks stand in for no reader":    {vpcBlock("") + useID, "", nil, `{"v":"mock"}`, &Consumption{Outputs: id, Mocked: true}},
		"unused outputs are not read":     {vpcBlock(applyOnly), "", empty, `{}`, nil},
		"a fallback counts as mocked":     {vpcBlock("") + `inputs = { v = try(dependency.vpc.outputs["x"], 1) }`, "", empty, `{"v":1}`, &Consumption{Outputs: []string{"x"}, FromState: true, Mocked: true}},
		"an unused fill-in is no mock":    {vpcBlock(shallow) + useID, "", applied, `{"v":"real"}`, &Consumption{Outputs: id, FromState: true}},
		"a used fill-in is a mock":        {vpcBlock(shallow) + `inputs = { v = dependency.vpc.outputs.new }`, "", applied, `{"v":"mock"}`, &Consumption{Outputs: []string{"new"}, FromState: true, Mocked: true}},
		"the old spelling fills in":       {vpcBlock("mock_outputs_merge_with_state = true") + `inputs = { v = dependency.vpc.outputs.new }`, "", applied, `{"v":"mock"}`, &Consumption{Outputs: []string{"new"}, FromState: true, Mocked: true}},
		"shallow leaves a map alone":      {vpcBlock(shallow) + `inputs = dependency.vpc.outputs.tags`, "", applied, `{"a":"real"}`, &Consumption{Outputs: []string{"tags"}, FromState: true}},
		"deep fills in a map":             {vpcBlock(deep) + `inputs = dependency.vpc.outputs.tags`, "", applied, `{"a":"real","b":"mock"}`, &Consumption{Outputs: []string{"tags"}, FromState: true, Mocked: true}},
		"deep with nothing to fill in":    {vpcBlock(deep) + useID, "", applied, `{"v":"real"}`, &Consumption{Outputs: id, FromState: true}},
		"disallowed mocks fill in none":   {vpcBlock(shallow+"\n"+applyOnly) + `inputs = { v = keys(dependency.vpc.outputs) }`, "", applied, `{"v":["id","tags"]}`, &Consumption{FromState: true}},
		"a computed name could be any":    {vpcBlock(shallow) + `inputs = { v = dependency.vpc.outputs[lower("ID")] }`, "", applied, `{"v":"real"}`, &Consumption{FromState: true}},
		"a fill-in that shows is a mock":  {vpcBlock(shallow) + `inputs = { v = keys(dependency.vpc.outputs) }`, "", applied, `{"v":["id","new","tags"]}`, &Consumption{FromState: true, Mocked: true}},
		"a deep fill-in that is not read": {vpcBlock(deep) + `inputs = { v = dependency.vpc.outputs.tags.a, n = length(split("-", uuid())) }` + "\ndownload_dir = uuid()", "", applied, `{"n":5,"v":"real"}`, &Consumption{Outputs: []string{"tags"}, FromState: true}},
		"a computed label could be any":   {vpcBlock("") + `inputs = { v = [for d in dependency : d.outputs.id] }`, "", empty, `{"v":["mock"]}`, &Consumption{FromState: true, Mocked: true}},
		"skipped mocks are intended":      {vpcBlock("skip_outputs = true") + useID, "", applied, `{"v":"mock"}`, &Consumption{Outputs: id, Skipped: true}},
		"skipped, but not for apply":      {vpcBlock("skip_outputs = true\n"+planOnly) + useID, "", applied, `{"v":"mock"}`, &Consumption{Outputs: id, Skipped: true, Mocked: true}},
		"disabled mocks are intended":     {vpcBlock("enabled = false") + useID, "", applied, `{"v":"mock"}`, &Consumption{Outputs: id, Skipped: true}},
		"disabled, but not for apply":     {vpcBlock("enabled = false\n"+planOnly) + useID, "", applied, `{"v":"mock"}`, &Consumption{Outputs: id, Skipped: true, Mocked: true}},
		"an include declares and uses it": {`include "o" { path = "../other.hcl" }`, vpcBlock("") + useID, empty, `{"v":"mock"}`, &Consumption{Outputs: id, FromState: true, Mocked: true}},
		"an include uses the unit's":      {vpcBlock("") + `include "o" { path = "../other.hcl" }`, useID, empty, `{"v":"mock"}`, &Consumption{Outputs: id, FromState: true, Mocked: true}},
		"an unmerged include exposes it": {
			"include \"o\" {\npath = \"../other.hcl\"\nexpose = true\nmerge_strategy = \"no_merge\"\n}\nlocals { v = include.o.inputs.v }\ninputs = { w = local.v }",
			vpcBlock("") + useID, empty, `{"w":"mock"}`, &Consumption{Outputs: id, FromState: true, Mocked: true},
		},
		"a read file hands it over": {
			"locals { o = read_terragrunt_config(\"../other.hcl\") }\ninputs = { v = local.o.dependency.vpc.outputs.id }",
			vpcBlock(""), empty, `{"v":"mock"}`, &Consumption{FromState: true, Mocked: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := files{"app/terragrunt.hcl": c.app, "other.hcl": c.other, "vpc/terragrunt.hcl": ""}.write(t)
			var want []Consumption
			if c.want != nil {
				c.want.Name, c.want.ConfigPath = "vpc", filepath.Join(root, "vpc", UnitFile)
				want = []Consumption{*c.want}
			}
			ev := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan", Outputs: c.state})
			// The second pass shows that no cache hides a consumption.
			for range 2 {
				config, err := ev.Load(t.Context(), appFile(root))
				if err != nil {
					t.Fatal(err)
				}
				if got := inputsJSON(t, config); got != c.inputs {
					t.Errorf("inputs are %s, want %s", got, c.inputs)
				}
				if diff := cmp.Diff(want, config.Consumed); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestMissingOutputsCannotBeHidden(t *testing.T) {
	block := vpcBlock(`mock_outputs_allowed_terraform_commands = ["validate"]`)
	for name, app := range map[string]string{
		"in the unit":      block + `inputs = { v = try(dependency.vpc.outputs.id, 1) }`,
		"in an include":    `include "o" { path = "../other.hcl" }`,
		"in a read in try": `inputs = try(read_terragrunt_config("../other.hcl").inputs, {})`,
	} {
		t.Run(name, func(t *testing.T) {
			root := files{"app/terragrunt.hcl": app, "other.hcl": block + `inputs = dependency.vpc.outputs`, "vpc/terragrunt.hcl": ""}.write(t)
			_, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan", Outputs: stateOf(nil)}).Load(t.Context(), appFile(root))
			if missing, ok := errors.AsType[*MissingOutputsError](err); !ok || missing.Name != "vpc" {
				t.Errorf("got %v, want a MissingOutputsError for vpc", err)
			}
		})
	}
}

func TestUnreadableStateIsMockedOnlyInARendering(t *testing.T) {
	root := files{"app/terragrunt.hcl": vpcBlock("") + `inputs = dependency.vpc.outputs`, "vpc/terragrunt.hcl": ""}.write(t)
	denied := errors.New("access denied")
	reader := readerFunc(func(context.Context, string) (map[string]cty.Value, error) { return nil, denied })
	for command, want := range map[string]error{"plan": denied, "render": nil} {
		gate := newGate(t, root, capability.Grants{})
		_, err := NewEvaluator(Options{Gate: gate, Command: command, Outputs: reader}).Load(t.Context(), appFile(root))
		if !errors.Is(err, want) || (want == nil) != (len(gate.Degraded()) == 1) {
			t.Errorf("%s: got %v and degraded %q, want %v", command, err, gate.Degraded(), want)
		}
	}
}

func TestCycleThroughAReadEnds(t *testing.T) {
	root := files{
		"app/terragrunt.hcl": vpcBlock("") + `inputs = dependency.vpc.outputs`,
		"vpc/terragrunt.hcl": `inputs = read_terragrunt_config("../app").inputs`,
	}.write(t)
	var ev *Evaluator
	ev = NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan", Outputs: readerFunc(
		func(ctx context.Context, configPath string) (map[string]cty.Value, error) {
			_, err := ev.Load(ctx, configPath)
			return nil, err
		})})
	if _, err := ev.Load(t.Context(), appFile(root)); err == nil || !strings.Contains(err.Error(), "dependency cycle") {
		t.Errorf("got %v, want a cycle", err)
	}
}
