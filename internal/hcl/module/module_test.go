package module_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

// parse takes a source that starts with a brace for JSON.
func parse(t *testing.T, sources ...string) module.Files {
	t.Helper()
	var files module.Files
	for _, source := range sources {
		file, diags := hclsyntax.ParseConfig([]byte(source), "main.tf", hcl.InitialPos)
		if strings.HasPrefix(source, "{") {
			file, diags = hcljson.Parse([]byte(source), "main.tf.json")
		}
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		files = append(files, file)
	}
	return files
}

func expr(t *testing.T, source string) hcl.Expression {
	t.Helper()
	parsed, diags := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return parsed
}

// expect compares expressions by their values, and leaves out positions.
func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	byValue := cmp.Transformer("value", func(e hcl.Expression) string {
		if e == nil {
			return "absent"
		}
		value, _ := e.Value(nil)
		return value.GoString()
	})
	if diff := cmp.Diff(want, got, byValue, cmpopts.IgnoreTypes(hcl.Range{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnOverrideReplacesOnlyTheArgumentsOfAVariableThatItGives(t *testing.T) {
	variables, diags := parse(t, `
variable "size" {
  type        = list(number)
  description = "How many"
  default     = [1]
  validation {}
}
variable "key" { sensitive = true }`,
		`{"variable": {"key": {"type": "string", "ephemeral": true}, "size": {"default": [2]}}}`,
	).Variables()
	if diags != nil {
		t.Error(diags)
	}
	expect(t, variables, []module.Variable{
		{Name: "size", Type: "list(number)", Description: expr(t, `"How many"`), Defaults: []hcl.Expression{expr(t, "[1]"), expr(t, "[2]")}},
		{Name: "key", Type: "string", Sensitive: expr(t, "true"), Ephemeral: expr(t, "true")},
	})
}

func TestVariablesReportsMistakesOnlyInTheirOwnBlocks(t *testing.T) {
	if _, diags := parse(t, "resource \"no_name\" {}\nunknown {}\nstray = 1").Variables(); diags != nil {
		t.Errorf("got %v", diags)
	}
	variables, diags := parse(t, "variable {}\nvariable \"a\" {}").Variables()
	if !diags.HasErrors() {
		t.Error("a variable without a name was not reported")
	}
	expect(t, variables, []module.Variable{{Name: "a"}})
}

func TestOutputs(t *testing.T) {
	files := parse(t,
		"output \"url\" { description = \"Where\" }\noutput \"id\" { value = a.b.id }",
		`{"output": {"url": {"sensitive": true}}}`,
	)
	expect(t, files.Outputs(), []module.Output{
		{Name: "url", Description: expr(t, `"Where"`), Sensitive: expr(t, "true")},
		{Name: "id"},
	})
}

func TestCalls(t *testing.T) {
	calls := parse(t, `
module "kept" { source = "../kept" }
module "moved" { source = "./old" }
module "computed" { source = "./${var.name}" }`,
		`{"module": {"kept": {"count": 2}, "moved": {"source": "example/vpc/aws"}}}`,
	).Calls()
	expect(t, calls, []module.Call{{Name: "kept", Source: "../kept"}, {Name: "moved", Source: "example/vpc/aws"}, {Name: "computed"}})
	expect(t, []bool{calls[0].IsLocal(), calls[1].IsLocal(), calls[2].IsLocal()}, []bool{true, false, false})
}

func TestProviders(t *testing.T) {
	files := parse(t, `
resource "acme_widget" "a" {}
data "google_project" "b" { provider = google-beta.eu }
provider "tls" { version = "< 5" }
terraform {
  required_providers {
    old  = ">= 1"
    acme = { source = "example/acme", "version" = "~> 1.2", configuration_aliases = [acme.eu] }
    loop = { source = [for s in ["a/b"] : s][0] }
  }
}`,
		`{"ephemeral": {"random_password": {"c": {"provider": "dice.fair"}}}, "terraform": {"required_providers": {"old": {"version": ">= 2"}}}}`,
	)
	expect(t, files.Providers(), []module.Provider{
		{Name: "acme", Source: "example/acme", Constraint: "~> 1.2"},
		{Name: "google-beta"},
		{Name: "tls", Constraint: "< 5"},
		{Name: "loop"},
		{Name: "old", Constraint: ">= 2"},
		{Name: "dice"},
	})
}

func TestBackends(t *testing.T) {
	backends := parse(t,
		"terraform {\n backend \"s3\" { key = var.key }\n}\nbackend \"misplaced\" {}",
		`{"terraform": {"cloud": {"organization": "acme"}}}`,
	).Backends()
	type facts struct{ IsCloud, UsesReferences bool }
	var got []facts
	for _, backend := range backends {
		got = append(got, facts{backend.IsCloud, backend.UsesReferences()})
	}
	expect(t, got, []facts{{UsesReferences: true}, {IsCloud: true}})
}

func TestLocks(t *testing.T) {
	file := parse(t, `
provider "registry.opentofu.org/hashicorp/aws" {
  version = "6.0.0"
  hashes  = ["h1:a", "zh:b"]
}
provider "example.com/acme/acme" { version = "1.0.0" }`)[0]
	expect(t, module.Locks(file), []module.Lock{
		{Source: "registry.opentofu.org/hashicorp/aws", Version: "6.0.0", Hashes: []string{"h1:a", "zh:b"}},
		{Source: "example.com/acme/acme", Version: "1.0.0"},
	})
}
