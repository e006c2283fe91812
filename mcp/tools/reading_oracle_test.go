package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// askTerragrunt decodes what the real program prints in dir.
func askTerragrunt(t *testing.T, dir string, out any, args ...string) {
	t.Helper()
	mcptest.Need(t, "terragrunt")
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "terragrunt", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1"}
	stdout, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(stdout, out)
	}
	if err != nil {
		t.Fatalf("terragrunt %q: %v\n%s", args, err, stderr.String())
	}
}

func writeGitRepository(t *testing.T, files map[string]string) string {
	t.Helper()
	root := writeWorkTree(t, files)
	if out, err := exec.CommandContext(t.Context(), "git", "init", "-q", root).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v: %s", err, out)
	}
	return root
}

func TestFunctionsAgreeWithTerragrunt(t *testing.T) {
	text, err := os.ReadFile("testdata/functions.txt")
	if err != nil {
		t.Fatal(err)
	}
	expressions := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
	unit := "include \"root\" { path = \"../root.hcl\" }\ninputs = {\n"
	for i, expression := range expressions {
		unit += fmt.Sprintf("e%d = try(%s, \"failed\")\n", i, expression)
	}
	root := writeGitRepository(t, map[string]string{
		"root.hcl":              `locals { set = toset(["b", "a"]) }`,
		"app/terragrunt.hcl":    unit + "}\n",
		"app/data/a.txt":        "héllo\r\n",
		"app/data/t.tpl":        "%{ for name in names }${upper(name)} %{ endfor }",
		"app/data/sub/v.tfvars": "a = [1]\nb = { c = \"<\" }\n",
	})
	var want struct{ Inputs map[string]any }
	askTerragrunt(t, filepath.Join(root, "app"), &want, "render", "--format", "json", "--tf-path", "no-tofu")

	var got struct {
		Config struct{ Inputs map[string]any }
	}
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec}, Commands: []string{"echo *", "pwd"}}
	readingServer{Options: capability.Options{Root: root, Grants: grants}}.connect(t).
		mustCall("render_config", map[string]any{"working_dir": "app", "format": "full"}, &got)
	for i, expression := range expressions {
		key := fmt.Sprintf("e%d", i)
		// One failure in a list would hide the comparison of the rest.
		if expression[0] == '[' && want.Inputs[key] == "failed" {
			t.Errorf("%s fails in Terragrunt: give the failing call a line of its own", expression)
		}
		if diff := cmp.Diff(want.Inputs[key], got.Config.Inputs[key]); diff != "" {
			t.Errorf("%s (-terragrunt +ours):\n%s", expression, diff)
		}
	}
}

// mergeTemplate sets everything that merges, with SIDE standing for "parent" or "child".
const mergeTemplate = `
download_dir = "SIDE"
terraform {
  include_in_copy = ["SIDE"]
  before_hook "shared" {
    commands = ["SIDE"]
    execute  = ["SIDE"]
  }
}
feature "shared" { default = { SIDE = 1, list = ["SIDE"] } }
dependencies { paths = ["../db"] }
dependency "db" {
  config_path                             = "../db"
  mock_outputs                            = { SIDE = 1, list = ["SIDE"] }
  mock_outputs_allowed_terraform_commands = ["SIDE"]
  mock_outputs_merge_with_state           = "SIDE" == "child"
}
errors {
  retry "shared" {
    retryable_errors   = ["SIDE"]
    max_attempts       = length("SIDE")
    sleep_interval_sec = 1
  }
  ignore "shared" { ignorable_errors = ["SIDE", "both"] }
}
exclude {
  if      = false
  actions = ["SIDE"]
}
inputs = {
  SIDE   = [feature.shared.value, try(dependency.db.outputs, null)]
  shared = { list = ["SIDE"], SIDE = null }
}
`

func TestMergesAgreeWithTerragrunt(t *testing.T) {
	for _, strategy := range []string{"shallow", "deep", "no_merge"} {
		include := fmt.Sprintf("include \"root\" {\npath = \"../root.hcl\"\nmerge_strategy = %q\n}", strategy)
		root := writeGitRepository(t, map[string]string{
			"root.hcl":           strings.ReplaceAll(mergeTemplate, "SIDE", "parent"),
			"app/terragrunt.hcl": include + strings.ReplaceAll(mergeTemplate, "SIDE", "child"),
			"db/terragrunt.hcl":  "",
		})
		// With no program to read state, Terragrunt falls back on the mocks.
		var want any
		askTerragrunt(t, filepath.Join(root, "app"), &want, "render", "--format", "json", "--tf-path", "no-tofu")
		var got struct{ Config any }
		readingServer{Options: capability.Options{Root: root}}.connect(t).
			mustCall("render_config", map[string]any{"working_dir": "app", "format": "full"}, &got)
		if diff := cmp.Diff(want, got.Config); diff != "" {
			t.Errorf("%s (-terragrunt +ours):\n%s", strategy, diff)
		}
	}
}

func TestFiltersAgreeWithTerragrunt(t *testing.T) {
	on := func(paths string) string { return "dependencies { paths = [" + paths + "] }\n" }
	root := writeGitRepository(t, map[string]string{
		"shared/dns/terragrunt.hcl":         "",
		"live/common.hcl":                   "",
		"live/prod/vpc/terragrunt.hcl":      on(`"../../../shared/dns"`) + `terraform { source = "git::https://example.com/m.git//vpc" }`,
		"live/prod/db/terragrunt.hcl":       on(`"../vpc"`) + `locals { c = read_terragrunt_config("../../common.hcl") }`,
		"live/prod/app/terragrunt.hcl":      on(`"../db"`),
		"live/prod/eu/cache/terragrunt.hcl": on(`"../../vpc"`),
		"live/dev/app/terragrunt.hcl":       `include "c" { path = "../../common.hcl" }`,
		"live/stack/terragrunt.stack.hcl":   "",
	})
	client := readingServer{Options: capability.Options{Root: root}}.connect(t)
	for _, queries := range [][]string{
		{"app"}, {"name=*p*"}, {"./prod/*"}, {"prod/**"}, {"./prod/**/*"}, {"{prod/db}"}, {root + "/live/dev/*"}, {"./prod/db/"},
		{"!app"}, {"!app", "!db"}, {"./prod/** | !db"}, {"./prod/**", "!db"}, {"db", "vpc"}, {"app | ./dev/*"},
		{"type=stack"}, {"type=unit"}, {"source=**vpc"}, {"source=*vpc"}, {"reading=common.hcl"}, {"reading=*.hcl"},
		{"db..."}, {"...db"}, {"...db..."}, {"^db..."}, {"...^vpc"}, {"./prod/app...1"}, {"1...vpc"},
		{"db... | external=true"}, {"db... | vpc"}, {"./prod/** | ...db"}, {"app...", "!vpc"}, {"!db..."}, {"!...db"},
	} {
		t.Run(strings.ReplaceAll(strings.Join(queries, ","), root, ""), func(t *testing.T) {
			t.Parallel()
			args := []string{"find", "--json"}
			for _, query := range queries {
				args = append(args, "--filter", query)
			}
			var want []discoveredUnit
			askTerragrunt(t, filepath.Join(root, "live"), &want, args...)
			var got discoverOutput
			client.mustCall("discover", map[string]any{"working_dir": "live", "filter": queries}, &got)
			if diff := cmp.Diff(sortedUnitPaths(want), sortedUnitPaths(slices.Concat(got.Units, got.Stacks))); diff != "" {
				t.Errorf("(-terragrunt +ours):\n%s", diff)
			}
		})
	}
}

func sortedUnitPaths(units []discoveredUnit) []string {
	var paths []string
	for _, u := range units {
		paths = append(paths, u.Path)
	}
	slices.Sort(paths)
	return paths
}
