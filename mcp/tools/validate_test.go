package tools

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func TestValidateFindings(t *testing.T) {
	const includeRoot = `include "root" { path = "../root.hcl" }`
	root := writeWorkTree(t, map[string]string{
		"root.hcl":                   "\ninputs = { a = uper(\"a\") }",
		"a/terragrunt.hcl":           includeRoot,
		"b/terragrunt.hcl":           includeRoot,
		"both/terragrunt.hcl":        "",
		"denied/s.yaml":              "",
		"both/terragrunt.stack.hcl":  "",
		"cycle/terragrunt.hcl":       "\n\ndependencies { paths = [\".\"] }",
		"lost/terragrunt.hcl":        `dependency "x" { config_path = "../none" }`,
		"stack/terragrunt.stack.hcl": "unit {",
		"two/terragrunt.hcl":         "skip = true\ninputs = { a = local.none }",
		"denied/terragrunt.hcl": `dependency "a" { config_path = "../a" }
inputs = {
  output  = dependency.a.outputs.anything[0]
  env     = jsondecode(get_env("REQUIRED"))
  program = jsondecode(run_cmd("./secret.sh")).key
  sops    = yamldecode(sops_decrypt_file("s.yaml")).key
  outside = file("../../outside")
}`,
	})
	client := readingServer{Options: capability.Options{Root: root}}.connect(t)

	var all validateOutput
	client.mustCall("validate", map[string]any{}, &all)
	var got []string
	for _, d := range all.Diagnostics {
		got = append(got, fmt.Sprintf("%s:%d %s", d.File, d.Line, d.Summary))
	}
	want := []string{
		"cycle/terragrunt.hcl:3 Dependency cycle",
		"lost/terragrunt.hcl:1 Dependency not found",
		"root.hcl:2 Call to unknown function",
		"stack/terragrunt.stack.hcl:1 Unclosed configuration block",
		"two/terragrunt.hcl:1 Unsupported argument",
		"two/terragrunt.hcl:2 Unsupported attribute",
	}
	if diff := cmp.Diff(want, got); diff != "" || all.Valid || len(all.ParseErrors) != 1 || all.ErrorCount != len(want)+1 {
		t.Errorf("got %+v\n%s", all, diff)
	}

	var denied validateOutput
	client.mustCall("validate", map[string]any{"unit": "denied"}, &denied)
	if !denied.Valid || len(denied.Degraded) != 4 {
		t.Errorf("denials should be degraded, not findings: got %+v", denied)
	}
}
