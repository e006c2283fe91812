package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func TestPatternsDecideWhatRunCmdRuns(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	root := writeWorkTree(t, map[string]string{"app/bin/.keep": ""})
	for _, program := range []string{bin + "/git", bin + "/cat", bin + "/aws", bin + "/id.sh", root + "/app/git", root + "/app/bin/id.sh"} {
		if err := os.WriteFile(program, []byte("#!/bin/sh\necho a b\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, c := range map[string]struct{ runs, refuses [][]string }{
		"git describe --tags": {[][]string{{"git", "describe", "--tags"}}, [][]string{{"git", "describe", "--tags", "--always"}}},
		"cat *":               {[][]string{{"cat", "a"}, {"cat", "a b/c"}}, [][]string{{"cat"}, {"cat", "a", "b"}}},
		"aws ** --region=*":   {[][]string{{"aws", "s3", "ls", "--region=x"}}, [][]string{{"aws", "s3", "ls"}}},
		"./bin/id.sh **":      {[][]string{{"bin/id.sh", "-s"}}, [][]string{{"id.sh"}}},
		"sh -c 'echo a b'":    {[][]string{{"sh", "-c", "echo a b"}}, [][]string{{"sh", "-c", "echo a  b"}}},
		"git **":              {[][]string{{"git"}, {bin + "/git", "a"}}, [][]string{{"./git"}, {root + "/app/git"}}},
	} {
		grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec}, Commands: []string{pattern}}
		client := readingServer{Options: capability.Options{Root: root, Grants: grants}}.connect(t)
		for want, lines := range map[string][][]string{"a b": c.runs, "": c.refuses} {
			for _, argv := range lines {
				list, err := json.Marshal(argv)
				unit := fmt.Appendf(nil, "inputs = { a = run_cmd(%s...) }", list)
				if err := errors.Join(err, os.WriteFile(filepath.Join(root, "app", "terragrunt.hcl"), unit, 0o644)); err != nil {
					t.Fatal(err)
				}
				var got gatedResult
				client.mustCall("render_config", renderApp, &got)
				if got.Config.Inputs["a"] != want || strings.Contains(got.notes(), argv[0]) != (want == "") {
					t.Errorf("%s on %q: got %v", pattern, argv, got)
				}
			}
		}
	}
}

func TestEnvReachesConfigurationsAndPrograms(t *testing.T) {
	t.Setenv("MCPENV_TEST", "set")
	t.Setenv("HOME", "/real-home")
	root := writeWorkTree(t, map[string]string{"app/terragrunt.hcl": `inputs = { a = [
  get_env("MCPENV_TEST", "default"), run_cmd("sh", "-c", "echo $${MCPENV_TEST:-unset}"),
  pathexpand("~") == "/real-home", get_env("HOME") == "/real-home", run_cmd("sh", "-c", "echo $HOME") == "/real-home",
] }`})
	for want, granted := range map[string][]capability.Capability{
		"[set set true true true]":          {capability.Exec, capability.Env},
		"[default unset false false false]": {capability.Exec},
	} {
		var got gatedResult
		readingServer{Options: capability.Options{Root: root, Grants: capability.Grants{Capabilities: granted, Commands: []string{"sh -c *"}}}}.
			connect(t).mustCall("render_config", renderApp, &got)
		if fmt.Sprint(got.Config.Inputs["a"]) != want || strings.Contains(got.notes(), "--allow=env") != (len(granted) == 1) {
			t.Errorf("with %v: got %v, want %s", granted, got, want)
		}
	}
}

func TestTheGateTravelsAndTryHidesNoRefusal(t *testing.T) {
	t.Setenv("MCPENV_TEST", "reached")
	outside := writeWorkTree(t, map[string]string{"a.txt": "reached"})
	// CALL stands where a function is called, and each way leads its result into inputs.a.
	ways := map[string]map[string]string{
		"the unit":   {"app/terragrunt.hcl": `inputs = { a = CALL }`},
		"an include": {"app/terragrunt.hcl": `include "a" { path = "../a.hcl" }`, "a.hcl": `inputs = { a = CALL }`},
		"values":     {"app/terragrunt.hcl": `inputs = values`, "app/terragrunt.values.hcl": `a = CALL`},
		"a nested read": {
			"app/terragrunt.hcl": `inputs = try(read_terragrunt_config("../a.hcl").locals, {})`,
			"a.hcl":              `locals { a = read_terragrunt_config("b.hcl").inputs.a }`, "b.hcl": `inputs = { a = CALL }`,
		},
		"a nested template": {
			"app/terragrunt.hcl": `inputs = { a = templatefile("a.tpl", {}) }`,
			"app/a.tpl":          `${templatefile("b.tpl", {})}`, "app/b.tpl": `${CALL}`,
		},
		"a dependency's mocks, in a file that is read": {
			"app/terragrunt.hcl": `inputs = read_terragrunt_config("../a.hcl").dependency.db.outputs`, "db/terragrunt.hcl": "",
			"a.hcl": "dependency \"db\" {\nconfig_path = \"db\"\nmock_outputs = { a = CALL }\n}",
		},
	}
	all := capability.Options{AllowRead: []string{outside}, Grants: capability.Grants{
		Capabilities: []capability.Capability{capability.Exec, capability.Env}, Commands: []string{"echo *"},
	}}
	for remedy, call := range map[string]string{
		"--allow-cmd":  `run_cmd("echo", "reached")`,
		"--allow=env":  `get_env("MCPENV_TEST")`,
		"--allow-read": fmt.Sprintf("file(%q)", outside+"/a.txt"),
		"--allow=sops": `sops_decrypt_file("${get_repo_root()}/app/terragrunt.hcl")`,
		"--allow=http": `get_aws_account_id()`,
	} {
		for way, template := range ways {
			t.Run(way+" "+remedy, func(t *testing.T) {
				files := map[string]string{}
				for name, content := range template {
					files[name] = strings.ReplaceAll(content, "CALL", `try(`+call+`, "fallback")`)
				}
				all.Root = writeWorkTree(t, files)
				denied := readingServer{Options: capability.Options{Root: all.Root}}.connect(t)
				var validated, refused, granted gatedResult
				if denied.mustCall("validate", nil, &validated); !strings.Contains(validated.notes(), remedy) {
					t.Errorf("validate: degraded is %q", validated.Degraded)
				}
				err := denied.call("render_config", renderApp, &refused)
				if remedy == "--allow=sops" || remedy == "--allow=http" {
					// These have no stand-in. Granted, they need the built program, whose tests cover that.
					if err == nil || !strings.Contains(err.Error(), remedy) {
						t.Errorf("got %v and %v, want a refusal", refused, err)
					}
					return
				}
				if err != nil || refused.Config.Inputs["a"] == "reached" || !strings.Contains(refused.notes(), remedy) {
					t.Errorf("denied: got %v and %v", refused, err)
				}
				if (readingServer{Options: all}).connect(t).mustCall("render_config", renderApp, &granted); granted.Config.Inputs["a"] != "reached" {
					t.Errorf("granted: got %v", granted)
				}
			})
		}
	}
}

func TestToolsStayInTheRootAndReadsInTheWorkTree(t *testing.T) {
	outside := writeWorkTree(t, map[string]string{"a.txt": "outside"})
	top := writeWorkTree(t, map[string]string{"live/app/terragrunt.hcl": "", "other/terragrunt.hcl": "", "a.txt": "inside", ".git/config": ""})
	root := filepath.Join(top, "live")
	if err := errors.Join(os.Symlink("../other", root+"/link"), os.Symlink(outside, top+"/out"), os.Symlink(".git", top+"/git")); err != nil {
		t.Fatal(err)
	}
	client := readingServer{Options: capability.Options{Root: root}}.connect(t)
	for _, tool := range []string{"discover", "render_config", "validate", "run_order"} {
		for dir, admitted := range map[string]bool{"app": true, root + "/app": true, "../other": false, "link": false, top + "/other": false, "app/../..": false} {
			if err := client.call(tool, map[string]any{"working_dir": dir}, &gatedResult{}); (err == nil) != admitted || err != nil && !strings.Contains(err.Error(), "outside") {
				t.Errorf("%s in %s: got %v", tool, dir, err)
			}
		}
	}
	for path, refusal := range map[string]string{
		"../../a.txt": "", outside + "/a.txt": "--allow-read", "../../out/a.txt": "--allow-read",
		"../../.git/config": "never read .git", "../../git/config": "never read .git",
	} {
		for _, function := range []string{"file", "fileexists", "filesha256", "filebase64"} {
			if err := os.WriteFile(root+"/app/terragrunt.hcl", fmt.Appendf(nil, "inputs = { a = %s(%q) }", function, path), 0o644); err != nil {
				t.Fatal(err)
			}
			if err := client.call("render_config", renderApp, &gatedResult{}); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
				t.Errorf("%s(%q): got %v, want %q", function, path, err, refusal)
			}
		}
	}
}
