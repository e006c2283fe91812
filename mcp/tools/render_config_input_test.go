package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var originFixture = mcptest.Files{
	"env.hcl": `locals {
  name  = "prod" # a comment
  sizes = { dev = 1, prod = 3 }
}
inputs = { tier = "gold" }`,
	"data.yaml": "base: &base\n  mtu: 1500\nnet:\n  <<: *base\n  cidr: 10.0.0.0/8\n",
	"data.json": `{"port": 80, "other": "not-for-the-caller"}`,
	"v.tfvars":  "\nzone = \"b\"",
	"root.hcl": `locals {
  env = read_terragrunt_config(find_in_parent_folders("env.hcl"))
}
inputs = {
  env    = local.env.locals.name
  region = "eu"
}`,
	"deep.hcl":          `inputs = { tags = { team = "a" }, region = "ap" }`,
	"db/terragrunt.hcl": "",
	"app/terragrunt.hcl": `include "root" {
  path   = "../root.hcl"
  expose = true
}
include "deep" {
  path           = "../deep.hcl"
  merge_strategy = "deep"
}
dependency "db" {
  config_path  = "../db"
  mock_outputs = { host = "mock" }
}
feature "canary" { default = false }
locals {
  env      = include.root.locals.env.locals
  defaults = { region = "us" }
  data     = yamldecode(file("../data.yaml"))
}
inputs = merge(local.defaults, { for k in ["looped"] : k => local.env.name }, {
  region = "sa"
  size   = local.env.sizes[local.env.name]
  tags   = { app = "b" }
  tier   = read_terragrunt_config("../env.hcl").inputs.tier
  cidr   = local.data.net.cidr
  mtu    = local.data.net.mtu
  port   = jsondecode(file("../data.json")).port
  zone   = jsondecode(read_tfvars_file("../v.tfvars")).zone
  host   = "https://${dependency.db.outputs.host}"
  user   = get_env("UNSET_USER", local.defaults.region)
  chosen = feature.canary.value ? local.data.net.cidr : try(local.env.none, lookup(local.defaults, "region", 0))
})`,
	"s/terragrunt.stack.hcl":  "locals { size = 2 }\n" + stackUnit("one", "{\n size = local.size\n}"),
	".units/u/terragrunt.hcl": "inputs = { size = values.size }",
	"v/terragrunt.hcl":        "inputs = merge([{ size = 1 }, values]...)",
	"v/terragrunt.values.hcl": "size = 4",
	"j/terragrunt.hcl.json":   "{\"locals\": {\"a\": \"x\"},\n\"inputs\": {\"a\": \"${local.a}\"}}",
}

// originLines gives a line for the value, for each place that it comes from, and for each that it overrides.
func originLines(origin *inputOrigin) []string {
	lines := []string{fmt.Sprint(origin.Value)}
	for _, p := range append(origin.From, origin.Overrides...) {
		line := strings.Join(strings.Fields(fmt.Sprintf("%s:%d %s", p.File, p.Line, p.Text)), " ")
		if p.Note != "" {
			line += " | " + p.Note
		}
		if p.Value != nil {
			line += fmt.Sprint(" | ", *p.Value)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRenderConfigTracesAnInput(t *testing.T) {
	t.Parallel()
	client := readingServer{Options: capability.Options{Root: writeWorkTree(t, originFixture)}}.connect(t)
	const (
		appEnv   = "app/terragrunt.hcl:15 env = include.root.locals.env.locals"
		defaults = `app/terragrunt.hcl:16 defaults = { region = "us" }`
		region   = `app/terragrunt.hcl:16 region = "us"`
		data     = `app/terragrunt.hcl:17 data = yamldecode(file("../data.yaml"))`
		rootEnv  = `root.hcl:2 env = read_terragrunt_config(find_in_parent_folders("env.hcl"))`
		name     = `env.hcl:2 name = "prod"`
	)
	for asked, want := range map[string][]string{
		"app env": {"prod", "root.hcl:5 env = local.env.locals.name", rootEnv, name},
		"app region": {
			"sa", `app/terragrunt.hcl:20 region = "sa"`, region + " | replaced through merge() | us",
			`deep.hcl:1 region = "ap" | replaced through deep include | ap`, `root.hcl:6 region = "eu" | replaced through include | eu`,
		},
		"app size": {
			"3", "app/terragrunt.hcl:21 size = local.env.sizes[local.env.name]", appEnv, rootEnv,
			"env.hcl:3 sizes = { dev = 1, prod = 3 }", "env.hcl:3 prod = 3", name,
		},
		"app tags": {
			"map[app:b team:a]", `app/terragrunt.hcl:22 tags = { app = "b" }`, `deep.hcl:1 tags = { team = "a" }`,
			`deep.hcl:1 tags = { team = "a" } | merged through deep include | map[team:a]`,
		},
		"app tier": {"gold", `app/terragrunt.hcl:23 tier = read_terragrunt_config("../env.hcl").inputs.tier`, `env.hcl:5 tier = "gold"`},
		"app cidr": {"10.0.0.0/8", "app/terragrunt.hcl:24 cidr = local.data.net.cidr", data, "data.yaml:5 cidr: 10.0.0.0/8"},
		"app mtu":  {"1500", "app/terragrunt.hcl:25 mtu = local.data.net.mtu", data, "data.yaml:2 mtu: 1500"},
		"app port": {"80", `app/terragrunt.hcl:26 port = jsondecode(file("../data.json")).port`, "data.json:1"},
		"app zone": {"b", `app/terragrunt.hcl:27 zone = jsondecode(read_tfvars_file("../v.tfvars")).zone`, `v.tfvars:2 zone = "b"`},
		"app host": {
			"https://mock", `app/terragrunt.hcl:28 host = "https://${dependency.db.outputs.host}"`,
			`app/terragrunt.hcl:9 dependency "db" | an output of unit db; a mock stands in for it`,
			`app/terragrunt.hcl:11 mock_outputs = { host = "mock" }`, `app/terragrunt.hcl:11 host = "mock"`,
		},
		"app user": {
			"us", `app/terragrunt.hcl:29 user = get_env("UNSET_USER", local.defaults.region)`,
			`app/terragrunt.hcl:29 get_env("UNSET_USER", local.defaults.region) | the configuration sees no such variable, so the default is used`,
			defaults, region,
		},
		"app chosen": {
			"us", `app/terragrunt.hcl:30 chosen = feature.canary.value ? local.data.net.cidr : try(local.env.none, lookup(local.defaults, "region", 0))`,
			defaults, region, "app/terragrunt.hcl:13 default = false",
		},
		"app looped": {
			"prod", `app/terragrunt.hcl:19 inputs = merge(local.defaults, { for k in ["looped"] : k => local.env.name }, {`, appEnv, rootEnv, name,
		},
		"s/.terragrunt-stack/one size": {
			"2", ".units/u/terragrunt.hcl:1 size = values.size", "s/terragrunt.stack.hcl:5 values = {",
			"s/terragrunt.stack.hcl:6 size = local.size", "s/terragrunt.stack.hcl:1 size = 2",
		},
		"v size": {"4", "v/terragrunt.values.hcl:1 size = 4", "v/terragrunt.hcl:1 size = 1 | replaced through merge() | 1"},
		"j a":    {"x", `j/terragrunt.hcl.json:2 "a": "${local.a}"`, `j/terragrunt.hcl.json:1 "a": "x"`},
	} {
		dir, input, _ := strings.Cut(asked, " ")
		var got renderConfigOutput
		client.mustCall("render_config", map[string]any{"working_dir": dir, "input": input}, &got)
		if diff := cmp.Diff(want, originLines(got.Input)); diff != "" || got.Truncated != "" {
			t.Errorf("%s: %s\n%s", asked, got.Truncated, diff)
		}
	}
	err := client.call("render_config", map[string]any{"working_dir": "app", "input": "regoin"}, new(any))
	mcptest.Says(t, fmt.Sprint(err), `no input "regoin"; the nearest are: region, `)
}

func TestAnInputsLinesKeepItsSecret(t *testing.T) {
	t.Parallel()
	root := writeWorkTree(t, mcptest.Files{
		"db/terragrunt.hcl": "",
		"root.hcl":          `inputs = { replaced = sensitive("\u00733cret-old"), literal = "s3cret-before", short = "s3cret-long" }`,
		"app/old.yaml":      "key: s3cret-first",
		"app/s.yaml":        "key: 's3cret''s'",
		"app/terragrunt.hcl": inheritRoot + `dependency "db" { config_path = "../db" }
locals { half = "s3cret" }
inputs = {
  literal  = sensitive("s3cret-literal")
  joined   = sensitive("${local.half}-joined")
  encoded  = sensitive(strrev("terc3s-desrever"))
  read     = sensitive(yamldecode(file("s.yaml")).key)
  merged   = sensitive(merge(yamldecode(file("old.yaml")), yamldecode(file("s.yaml"))).key)
  short    = sensitive("pin")
  output   = dependency.db.outputs.password
  replaced = "plain" # was s3cret
}`,
	})
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Sensitive}}
	client := readingServer{Options: capability.Options{Root: root, Grants: grants}, maskSecrets: true, outputs: secretState{}}.connect(t)
	for input := range strings.FieldsSeq("literal joined encoded read merged short output replaced") {
		var masked, shown json.RawMessage
		client.mustCall("render_config", map[string]any{"working_dir": "app", "input": input}, &masked)
		mcptest.Says(t, string(masked), capability.Masked, `"text":"`+input)
		mcptest.Omits(t, string(masked), "3cret", "terc3s")

		client.mustCall("render_config", map[string]any{"working_dir": "app", "input": input, "include_sensitive": true}, &shown)
		mcptest.Says(t, string(shown), "s3cret")
		mcptest.Omits(t, string(shown), capability.Masked)
	}
}

func TestARenderingKeepsAllDigits(t *testing.T) {
	t.Parallel()
	root := writeWorkTree(t, mcptest.Files{"terragrunt.hcl": "inputs = { n = [9007199254740993, 0.1] }"})
	client := readingServer{Options: capability.Options{Root: root}}.connect(t)
	for name, value := range map[string]string{"input": "n", "format": "full"} {
		// The client's own decoding would round, so the text is read.
		result, err := client.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "render_config", Arguments: map[string]any{"working_dir": ".", name: value}})
		if err != nil {
			t.Fatal(err)
		}
		mcptest.Says(t, result.Content[0].(*mcp.TextContent).Text, "[9007199254740993,0.1]")
	}
}

// withheldState stands for a Job that keeps a sensitive output from the server.
type withheldState struct{}

func (withheldState) Outputs(context.Context, string) (map[string]cty.Value, error) {
	return map[string]cty.Value{"password": cty.DynamicVal}, nil
}

func TestAWithheldOutputIsTracedAsMasked(t *testing.T) {
	t.Parallel()
	root := writeWorkTree(t, mcptest.Files{
		"db/terragrunt.hcl":  "",
		"root.hcl":           "inputs = { a = [dependency.db.outputs.password] }",
		"app/terragrunt.hcl": inheritRoot + "dependency \"db\" { config_path = \"../db\" }\ninputs = { a = dependency.db.outputs.password }",
	})
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec}}
	var got renderConfigOutput
	readingServer{Options: capability.Options{Root: root, Grants: grants}, maskSecrets: true, outputs: withheldState{}}.connect(t).
		mustCall("render_config", map[string]any{"working_dir": "app", "input": "a"}, &got)
	want := []string{
		"(sensitive)", "app/terragrunt.hcl:3 a = dependency.db.outputs.password",
		`app/terragrunt.hcl:2 dependency "db" | an output of unit db; from the dependency's state`,
		"root.hcl:1 a = [dependency.db.outputs.password] | replaced through include | [(sensitive)]",
	}
	if diff := cmp.Diff(want, originLines(got.Input)); diff != "" {
		t.Error(diff)
	}
}

func TestAnInputsOriginIsBounded(t *testing.T) {
	t.Parallel()
	var unit strings.Builder
	unit.WriteString("locals {\n l0 = 1\n")
	for i := range 200 {
		fmt.Fprintf(&unit, " l%d = max(local.l%d, local.l%[2]d)\n", i+1, i)
	}
	fmt.Fprintf(&unit, "}\ninputs = {\n long = local.l200\n large = %q\n unused = [for x in [] : local[0/0]]\n}", strings.Repeat("x", 100_000))
	client := readingServer{Options: capability.Options{Root: writeWorkTree(t, mcptest.Files{"terragrunt.hcl": unit.String()})}}.connect(t)
	for input, note := range map[string]string{"long": "more places", "large": "was left out", "unused": `"value":[]`} {
		var got json.RawMessage
		client.mustCall("render_config", map[string]any{"working_dir": ".", "input": input}, &got)
		mcptest.Says(t, string(got), note)
		if len(got) > pageBytes/4 {
			t.Errorf("%s: the answer has %d bytes", input, len(got))
		}
	}
}
