package terragrunt

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func TestReadsAreSharedOnlyIfNoUnitCanTell(t *testing.T) {
	for name, c := range map[string]struct {
		common, want string
		shared       bool
		consumed     int
	}{
		"constants":               {common: `inputs = { v = upper("x") }`, want: `{"v":"X"}`, shared: true},
		"a variable's default":    {common: `inputs = { v = get_env("V", "d") }`, want: `{"v":"d"}`, shared: true},
		"the original unit":       {common: `inputs = { v = basename(get_original_terragrunt_dir()) }`, want: `{"v":"b"}`},
		"not the reader's values": {common: `inputs = { v = try(values.v, "none") }`, want: `{"v":"none"}`, shared: true},
		"through another read":    {common: `inputs = read_terragrunt_config("bound.hcl").inputs`, want: `{"v":"b"}`},
		"through an include":      {common: `include { path = "bound.hcl" }`, want: `{"v":"b"}`},
		"through a template":      {common: `inputs = { v = templatefile("bound.tpl", {}) }`, want: `{"v":"b"}`},
		"through its values":      {common: `inputs = read_terragrunt_config("dir/terragrunt.values.hcl")`, want: `{"v":"b"}`},
		"a dependency":            {common: "dependency \"d\" {\nconfig_path = \"d\"\nmock_outputs = { v = 1 }\n}\ninputs = dependency.d.outputs", want: `{"v":1}`, consumed: 1},
	} {
		t.Run(name, func(t *testing.T) {
			const unit, original = `inputs = read_terragrunt_config("../outer.hcl").inputs`, "basename(get_original_terragrunt_dir())"
			root := files{
				"a/terragrunt.hcl": unit, "a/terragrunt.values.hcl": "v = 1",
				"b/terragrunt.hcl": unit, "b/terragrunt.values.hcl": "v = 2",
				"d/terragrunt.hcl":          "",
				"outer.hcl":                 `inputs = read_terragrunt_config("common.hcl").inputs`,
				"common.hcl":                c.common,
				"bound.hcl":                 "inputs = { v = " + original + " }",
				"bound.tpl":                 "${" + original + "}",
				"dir/terragrunt.values.hcl": "v = " + original,
			}.write(t)
			ev := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan"})
			if _, err := ev.Load(t.Context(), filepath.Join(root, "a", UnitFile)); err != nil {
				t.Fatal(err)
			}
			shared := false
			for range ev.sharedReads.Range {
				shared = true
			}
			config, err := ev.Load(t.Context(), filepath.Join(root, "b", UnitFile))
			if err != nil {
				t.Fatal(err)
			}
			if got := inputsJSON(t, config); got != c.want || shared != c.shared || len(config.Consumed) != c.consumed {
				t.Errorf("got %s, shared %v, consumed %v; want %+v", got, shared, config.Consumed, c)
			}
			if slices.Contains(config.EnvDefaults, "V") != strings.Contains(c.common, "get_env") {
				t.Errorf("the defaults are %q", config.EnvDefaults)
			}
		})
	}
}

func TestFilesRead(t *testing.T) {
	root := files{
		"app/terragrunt.hcl": `locals {
  glob = mark_glob_as_read("../data/**/*.yaml")
  read = read_terragrunt_config("../outer.hcl")
}
terraform { source = "..//module" }`,
		"other/terragrunt.hcl": `locals { read = read_terragrunt_config("../outer.hcl") }`,
		"outer.hcl":            `locals { read = read_terragrunt_config("inner.hcl") }`,
		"inner.hcl":            "", "data/top.yaml": "", "data/a/b/deep.yaml": "", "module/main.tf": "", "module/README.md": "",
	}.write(t)
	ev := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{})})
	if _, err := ev.Outline(t.Context(), filepath.Join(root, "other", UnitFile)); err != nil {
		t.Fatal(err)
	}
	outline, err := ev.Outline(t.Context(), appFile(root))
	got := strings.ReplaceAll(strings.Join(append(outline.FilesRead, ev.ModuleFiles(filepath.Join(root, "app"), outline.Source)...), " "), root+"/", "")
	if want := "data/a/b/deep.yaml inner.hcl outer.hcl module/main.tf"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestMarkGlobAsReadKeepsItsBoundary(t *testing.T) {
	for args, want := range map[string]string{
		`"../*.yaml"`:                             "a.yaml",
		`"../../*.txt"`:                           "starts outside",
		`"--terragrunt-boundary=.", "../*.yaml"`:  "starts outside",
		`"--terragrunt-boundary=/", "../../*.tx"`: "--allow-read",
	} {
		config, err := load(t, files{"a.yaml": "", "app/terragrunt.hcl": "inputs = { a = mark_glob_as_read(" + args + ") }"}.write(t), Options{})
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && !strings.Contains(inputsJSON(t, config), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}
