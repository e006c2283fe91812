package scaffold_test

import (
	"os"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAUnitIsCopiedWithAValuesFile(t *testing.T) {
	t.Parallel()
	const unit = `locals { owner = "us" }
inputs   = {
  name    = "${values.name}-${values["zone"]}"
  region  = try(values.region, "eu-$${x}")
  size    = try(values.size, values.old_size, 2)
  owner   = try(values.owner, local.owner)
  team    = try(values.tags.team, "none")
  differs = [try(values.differs, 1), try(values.differs, 2)]
  both    = [try(values.both, 1), values.both]
  has     = can(values.extra)
}`
	s := newSite(t, files{
		"unit/terragrunt.hcl": unit, "unit/bin/run": "x", "unit/.terraform.lock.hcl": "",
		"unit/.terragrunt-cache/x": "", "unit/.terraform/x": "", "unit/terraform.tfstate": "",
	})
	if err := os.Chmod(s.root+"/unit/bin/run", 0o700); err != nil {
		t.Fatal(err)
	}
	s.refuses(args{"source": "unit", "output_folder": "app", "values": args{"nope": "1"}}, `unknown name "nope"`)
	equal(t, scaffolded{
		OutputFolder: s.root + "/app", Kind: "unit", FileCount: 4, Todo: []string{"both", "zone"},
		Files: []string{".terraform.lock.hcl", "bin/run", "terragrunt.hcl", "terragrunt.values.hcl"},
	}, s.scaffold(args{"source": "unit", "output_folder": "app", "values": args{"name": `"web"`}}))
	equal(t, unit, s.read("app/terragrunt.hcl"))
	equal(t, "---x------\nx", snapshot(t, s.root)["app/bin/run"])
	mcptest.Says(t, s.read("app/terragrunt.values.hcl"), `"eu-$${x}"`, "old_size = 2", "# owner is optional")
	equal(t, map[string]any{
		"name": "web-TODO", "region": "eu-${x}", "size": 2.0, "owner": "us", "team": "none",
		"differs": []any{1.0, 2.0}, "both": []any{"TODO", "TODO"}, "has": false,
	}, s.inputs("app"))
}

func TestValuesFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"own/terragrunt.hcl":         "inputs = { a = values.a, b = values.b, c = values.c }",
		"own/terragrunt.values.hcl":  "a = 1 # kept\r\nb = 2",
		"whole/terragrunt.hcl":       "inputs = values",
		"json/terragrunt.hcl.json":   `{"inputs": {"a": "${values.a}"}}`,
		"none/terragrunt.hcl":        "",
		"stack/terragrunt.stack.hcl": "unit \"a\" {\nsource = \"../whole\"\npath = values.path\n}",
	})
	equal(t, []string{"c"}, s.scaffold(args{"source": "own", "output_folder": "1", "values": args{"b": "3"}}).Todo)
	equal(t, map[string]any{"a": 1.0, "b": 3.0, "c": "TODO"}, s.inputs("1"))
	s.refuses(args{"source": "whole", "output_folder": "2", "values": args{"a = 1\nb": "3"}}, "a value's name")
	s.scaffold(args{"source": "whole", "output_folder": "2", "values": args{"any": "3"}})
	equal(t, map[string]any{"any": 3.0}, s.inputs("2"))
	equal(t, []string{"a"}, s.scaffold(args{"source": "json", "output_folder": "3"}).Todo)
	equal(t, []string{"terragrunt.hcl"}, s.scaffold(args{"source": "none", "output_folder": "4"}).Files)
	equal(t, "stack", s.scaffold(args{"source": "stack", "output_folder": "5", "values": args{"path": `"web"`}}).Kind)
	mcptest.Says(t, s.Call("discover", args{"working_dir": "5", "generate_stacks": true}).Text, ".terragrunt-stack/web")
}
