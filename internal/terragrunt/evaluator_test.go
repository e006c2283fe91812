package terragrunt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

type files map[string]string

// write puts the files in a work tree, beside which lies outside.txt.
func (fs files) write(t *testing.T) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(parent, "repo")
	for _, group := range []files{{".git/config": "token", "../outside.txt": "outside"}, fs} {
		for name, content := range group {
			path := filepath.Join(root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}

func newGate(t *testing.T, root string, grants capability.Grants) *capability.Gate {
	t.Helper()
	gate, err := capability.NewGate(capability.Options{Root: root, Grants: grants, EmptyHome: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return gate
}

func appFile(root string) string {
	return filepath.Join(root, "app", UnitFile)
}

func inputsJSON(t *testing.T, config *Config) string {
	t.Helper()
	encoded, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(config.Inputs)}.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestLoadRefusesBadInput(t *testing.T) {
	// On a busy machine, time must not run out before the limit under test is reached.
	setLimits(t, meter.Limits{Time: time.Hour, Bytes: unitLimits.Bytes})
	var doubling, chain = "locals {\nv0 = [1]\n", files{"app/terragrunt.hcl": `locals { a = read_terragrunt_config("../0.hcl") }`}
	for i := range 70 {
		doubling += fmt.Sprintf("v%d = [local.v%d, local.v%d]\n", i+1, i, i)
		chain[fmt.Sprintf("%d.hcl", i)] = fmt.Sprintf(`locals { a = read_terragrunt_config("%d.hcl") }`, i+1)
	}
	app := func(text string) files { return files{"app/terragrunt.hcl": text} }
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"a mistyped local":         {app("locals { name = 1 }\ninputs = { a = local.nmae }"), `terragrunt.hcl:2,21-26: Unsupported attribute`},
		"a cycle of locals":        {app("locals {\na = local.b\nb = local.a\n}"), "a -> b -> a"},
		"all locals in a local":    {app(`locals { a = lookup(local, "b", 1) }`), "name one local"},
		"a file reading itself":    {app(`locals { a = try(read_terragrunt_config("."), 1) }`), "read one another"},
		"a template using itself":  {files{"app/terragrunt.hcl": `inputs = { a = templatefile("t", {}) }`, "app/t": `${templatefile("t", {})}`}, "read one another"},
		"a long chain of reads":    {chain, "limit is 64 files"},
		"a file including itself":  {app(`include "a" { path = "terragrunt.hcl" }`), "only one level"},
		"deep brackets":            {app("inputs = " + strings.Repeat("[", 100_000)), "limit is 256 levels"},
		"endless negation":         {app("inputs = " + strings.Repeat("!", 100_000) + "true"), "limit is 10000 operators"},
		"deep JSON":                {files{"app/terragrunt.hcl": `include "a" { path = "a.json" }`, "app/a.json": strings.Repeat("[", 100_000)}, "limit is 256 levels"},
		"a dense file":             {app("inputs = [" + strings.Repeat("1,", maxSymbols/2)), "2000000 words and symbols"},
		"lines that end in CR":     {app("# a unit\rinputs = { a = 1 }\r"), "CR alone"},
		"a padded heredoc":         {app("locals {\na = <<-EOT \nb\nEOT\n}"), "Remove the spaces"},
		"an expansion":             {app("dependency \"a\" {\nconfig_path = \"..\"\nexpansion {}\n}"), "block-iteration experiment"},
		"an endless heredoc":       {app("inputs = { a = <<E\n" + strings.Repeat("a\n", 300_000) + "E\n}"), "Text too long"},
		"an endless template":      {files{"app/terragrunt.hcl": `inputs = { a = templatefile("t", {}) }`, "app/t": strings.Repeat("a\n", 300_000)}, "Text too long"},
		"a missing local in try":   {app(`locals { a = try(local.b, 1) }`), "not defined"},
		"a backend without config": {app(`remote_state { backend = "s3" }`), `"config" is required`},
		"an ordering outside":      {app(`dependencies { paths = ["/"] }`), "--allow-read"},
		"a huge file":              {app(strings.Repeat(" ", maxFileBytes+1)), "limit of 16 MiB"},
		"a doubling value":         {app(doubling + "}"), "limit is 1000000 elements"},
		"a read outside":           {app(`inputs = { a = file("../../outside.txt") }`), "--allow-read"},
		"a read of .git":           {app(`inputs = { a = filebase64("../.git/config") }`), "never read .git"},
		"an include outside":       {app(`include "a" { path = "../../outside.txt" }`), "--allow-read"},
		"a required variable":      {app(`inputs = { a = get_env("PATH") }`), "--allow=env"},
		"sops, even in try":        {app(`inputs = { a = try(sops_decrypt_file("terragrunt.hcl"), "") }`), "--allow=sops"},
		"an experiment":            {app(`terraform { version = "1" }`), "version-attribute experiment"},
		"locals in an autoinclude": {files{"app/terragrunt.hcl": "", "app/terragrunt.autoinclude.hcl": "locals {}"}, "neither locals nor includes"},
		"a null in a list":         {app(`dependencies { paths = [null] }`), "holds a null"},
		"a dependency on itself":   {app(`dependency "a" { config_path = "." }`), "dependency cycle"},
	} {
		t.Run(name, func(t *testing.T) {
			root := c.files.write(t)
			_, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan"}).Load(t.Context(), appFile(root))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %.300v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestLoadInputs(t *testing.T) {
	t.Setenv("MCPENV_TEST", "set")
	const clean = "locals {\n\ta = <<-EOT\n\tone\n\ttwo\n\tEOT\n}\ninputs = { a = local.a }\n"
	exec := capability.Grants{Capabilities: []capability.Capability{capability.Exec}, Commands: []string{"./id.sh *"}}
	for name, c := range map[string]struct {
		app      string
		grants   capability.Grants
		want     string
		degraded string
	}{
		"a clean file":        {app: clean, want: `{"a":"one\ntwo\n"}`},
		"a BOM and CRLF":      {app: "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), want: `{"a":"one\r\ntwo\r\n"}`},
		"nesting within use":  {app: "inputs = { a = length(" + strings.Repeat("[", 200) + strings.Repeat("]", 200) + ") }", want: `{"a":1}`},
		"a large, plain file": {app: "# " + strings.Repeat("a", maxSymbols) + "\ninputs = { a = 1 }", want: `{"a":1}`},
		"values":              {app: `inputs = { a = values.size }`, want: `{"a":3}`},
		"env granted":         {app: `inputs = { a = get_env("MCPENV_TEST", "default") }`, grants: capability.Grants{Capabilities: []capability.Capability{capability.Env}}, want: `{"a":"set"}`},
		"env denied":          {app: `inputs = { a = get_env("MCPENV_TEST", "default") }`, want: `{"a":"default"}`, degraded: "--allow=env"},
		"an allowed program":  {app: `inputs = { a = run_cmd("--terragrunt-quiet", "./id.sh", "x y") }`, grants: exec, want: `{"a":"x y, unset"}`},
		"a refused program":   {app: `inputs = { a = run_cmd("./id.sh") }`, grants: exec, want: `{"a":""}`, degraded: "--allow-cmd='./id.sh **'"},
		"a refusal in try":    {app: `inputs = { a = try(file("../../outside.txt"), "fallback") }`, want: `{"a":"fallback"}`, degraded: "--allow-read"},
		"a search that ends":  {app: `inputs = { a = find_in_parent_folders("outside.txt", "none") }`, want: `{"a":"none"}`},
		"fileset skips .git":  {app: `inputs = { a = fileset("..", "**/config") }`, want: `{"a":[]}`, degraded: "fileset left out"},
		"an include's inputs": {app: "include \"locals\" {\npath = \"../root.hcl\"\nexpose = true\n}\ninputs = { a = include.locals.inputs.b }", want: `{"a":2,"b":2}`},
	} {
		t.Run(name, func(t *testing.T) {
			root := files{
				"app/terragrunt.hcl":        c.app,
				"app/terragrunt.values.hcl": "size = 3",
				"app/id.sh":                 "#!/bin/sh\necho \"$1, ${MCPENV_TEST:-unset}\"\n",
				"root.hcl":                  "inputs = { b = 2 }",
			}.write(t)
			gate := newGate(t, root, c.grants)
			config, err := NewEvaluator(Options{Gate: gate, Command: "plan"}).Load(t.Context(), appFile(root))
			if err != nil {
				t.Fatal(err)
			}
			if got := inputsJSON(t, config); got != c.want {
				t.Errorf("inputs are %s, want %s", got, c.want)
			}
			if got := strings.Join(gate.Degraded(), "\n"); !strings.Contains(got, c.degraded) || c.degraded == "" && got != "" {
				t.Errorf("degraded is %q, want %q in it", got, c.degraded)
			}
		})
	}
}

func TestRefusedProgramFailsAnApply(t *testing.T) {
	root := files{"app/terragrunt.hcl": `inputs = { a = try(run_cmd("true"), "hidden") }`}.write(t)
	for command, wantRefusal := range map[string]bool{"plan": false, "apply": true, "destroy": true} {
		config, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: command}).Load(t.Context(), appFile(root))
		if _, refused := errors.AsType[*capability.Refusal](err); refused != wantRefusal {
			t.Errorf("%s: got %v, want a refusal: %v", command, err, wantRefusal)
		}
		if !wantRefusal && len(config.RefusedPrograms) != 1 {
			t.Errorf("%s: refused programs are %q", command, config.RefusedPrograms)
		}
	}
}

func TestLoadGivesTypedBlocks(t *testing.T) {
	root := files{"app/terragrunt.hcl": `
prevent_destroy = true
terraform {
  source = get_env("SOURCE", "../module")
  extra_arguments "vars" {
    commands = ["plan"]
    env_vars = { N = 1 }
  }
  before_hook "check" {
    commands = ["apply"]
    execute  = ["true"]
  }
}
generate = { provider = { path = "p.tf", if_exists = "skip", contents = "x" } }
errors {
  retry "all" {
    retryable_errors   = [".*"]
    max_attempts       = 2
    sleep_interval_sec = 1
  }
}`}.write(t)
	got, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan"}).Load(t.Context(), appFile(root))
	if err != nil {
		t.Fatal(err)
	}
	got.doc, got.trace = nil, nil
	want := &Config{
		Path:           appFile(root),
		PreventDestroy: true,
		Inputs:         map[string]cty.Value{},
		EnvDefaults:    []string{"SOURCE"},
		HiddenVariable: "SOURCE",
		Terraform: &Terraform{
			Source: "../module", CopyLockFile: true,
			ExtraArguments: []ExtraArguments{{Name: "vars", Commands: []string{"plan"}, EnvVars: map[string]string{"N": "1"}}},
			BeforeHooks:    []Hook{{Name: "check", Commands: []string{"apply"}, Execute: []string{"true"}, If: true}},
		},
		Generate: []Generate{{Name: "provider", Path: "p.tf", IfExists: "skip", IfDisabled: "skip", Contents: "x", CommentPrefix: "# ", HCLFmt: true}},
		Errors:   &Errors{Retry: []Retry{{Name: "all", RetryableErrors: []string{".*"}, MaxAttempts: 2, SleepIntervalSec: 1}}},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Config{})); diff != "" {
		t.Error(diff)
	}
}

func TestLoadPlacement(t *testing.T) {
	const dependency = "dependency \"vpc\" {\nconfig_path = \"../vpc\"\nmock_outputs = { key = \"mock\" }\n}\ninputs = dependency.vpc.outputs\n"
	block := func(body string) string { return "remote_state {\nbackend = \"s3\"\n" + body + "\n}" }
	for name, c := range map[string]struct{ root, wantKey string }{
		"from an include":         {block(`config = { key = path_relative_to_include() }`), "app"},
		"as an attribute":         {`remote_state = { backend = "s3", config = { key = "k" } }`, "k"},
		"absent":                  {},
		"made from outputs":       {root: block(`config = { key = dependency.vpc.outputs.key }`)},
		"made from outputs, try":  {root: block(`config = { key = try(dependency.vpc.outputs.key, "fallback") }`)},
		"optimization turned off": {root: block("config = { key = \"k\" }\ndisable_dependency_optimization = true")},
	} {
		t.Run(name, func(t *testing.T) {
			root := files{"app/terragrunt.hcl": dependency + `include "root" { path = "../root.hcl" }`, "root.hcl": c.root}.write(t)
			state, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{})}).LoadPlacement(t.Context(), appFile(root))
			if err != nil {
				t.Fatal(err)
			}
			if (state == nil) != (c.wantKey == "") || state != nil && state.RemoteState.Config["key"].AsString() != c.wantKey {
				t.Errorf("got %+v, want key %q", state, c.wantKey)
			}
		})
	}
}

func TestLoadAdmitsWhatRealEstatesDo(t *testing.T) {
	setLimits(t, meter.Limits{Time: time.Hour, Bytes: unitLimits.Bytes})
	archive := strings.Repeat("z", maxFileBytes+1)
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"hashing a large archive": {
			files{"app/terragrunt.hcl": `inputs = { a = filesha256("code.zip") }`, "app/code.zip": archive},
			fmt.Sprintf(`{"a":"%x"}`, sha256.Sum256([]byte(archive))),
		},
		"a long heredoc":    {files{"app/terragrunt.hcl": "inputs = { a = length(<<E\n" + strings.Repeat("123456789\n", 5000) + "E\n) }"}, `{"a":50000}`},
		"looking in a home": {files{"app/terragrunt.hcl": `inputs = { a = fileexists("~/.config") }`}, `{"a":false}`},
		"values that an include does not see": {files{
			"app/terragrunt.hcl":        "include { path = \"../root.hcl\" }\ninputs = { own = values.a }",
			"app/terragrunt.values.hcl": "a = 1",
			"root.hcl":                  `inputs = { included = try(values.a, "none") }`,
		}, `{"included":"none","own":1}`},
		"reading a unit whose dependency has no outputs": {files{
			"app/terragrunt.hcl":   "locals { other = read_terragrunt_config(\"../other\") }\ninputs = { a = local.other.inputs.a }",
			"other/terragrunt.hcl": "dependency \"d\" { config_path = \"../d\" }\ninputs = { a = 1, b = dependency.d.outputs.b }",
			"d/terragrunt.hcl":     "",
		}, `{"a":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			root := c.files.write(t)
			ev := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "render"})
			config, err := ev.Load(t.Context(), filepath.Join(root, "app", UnitFile))
			if err != nil {
				t.Fatal(err)
			}
			if got := inputsJSON(t, config); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
