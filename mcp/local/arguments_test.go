package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestExtraArgumentsAndVarFilesActAsInTerragrunt(t *testing.T) {
	t.Parallel()
	module := `output "all" { value = [var.input, var.variable, var.required, var.optional, var.argument, var.command] }`
	for _, name := range []string{"input", "variable", "required", "optional", "argument", "command"} {
		module += "\nvariable \"" + name + "\" {}"
	}
	const text = "it's \"quoted\", $(not run) `nor this` \\ \n;"
	const config = `
terraform {
  source = "../module"
  extra_arguments "variables" {
    commands           = get_terraform_commands_that_need_vars()
    arguments          = ["-var", "argument=it's \"quoted\", $(not run) ` + "`nor this`" + ` \\ \n;", "-var=required=argument", "-lock-timeout=1m", "-input=false"]
    required_var_files = ["${get_terragrunt_dir()}/../required.tfvars"]
    optional_var_files = ["absent.tfvars", "optional.tfvars.json"]
    env_vars           = { TF_VAR_variable = "env_vars" }
  }
  extra_arguments "plan" {
    commands  = ["plan"]
    arguments = ["-var=command=plan"]
  }
  extra_arguments "apply" {
    commands  = ["apply"]
    arguments = ["-var=command=apply", "-auto-approve", "-parallelism", "3"]
  }
}
inputs = { input = "input", variable = "input", required = "input", optional = "input", argument = "input" }`
	units := []string{"tofu", "terraform", "terragrunt"}
	required := mcptest.Files{"required.tfvars": "required = \"file\"\noptional = \"earlier\""}
	files := mcptest.Files{"module/main.tf": module, "module/terraform.tfvars": `required = "module"`}
	for _, unit := range units {
		files[unit+"/terragrunt.hcl"], files[unit+"/optional.tfvars.json"] = config, `{"optional": "later"}`
	}
	e := withShell(t, files)
	for _, program := range units[:2] {
		e.write(required)
		e.through(program).user(mcptest.NewProtocol, func() string {
			e.write(mcptest.Files{"required.tfvars": `required = "edited after the plan"`})
			return "accept"
		}).Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": program})
	}
	e.write(required)
	e.terragrunt("terragrunt", "--", "apply")
	for _, unit := range units {
		if diff := cmp.Diff([]any{"input", "env_vars", "file", "later", text, "apply"}, e.output(unit, "all")); diff != "" {
			t.Errorf("%s: %s", unit, diff)
		}
	}
}

func TestInitHasTheVariablesOfItsCommandAsInTerragrunt(t *testing.T) {
	t.Parallel()
	config := terraformBlock(`extra_arguments "command" {
  commands = ["apply"]
  env_vars = { SHARED = "apply", OWN = "apply" }
}
extra_arguments "init" {
  commands = ["init"]
  env_vars = { OWN = "init" }
}
`, hook("before", "check", "init", `test "$SHARED $OWN" = "apply init"`))
	e := withShell(t, mcptest.Files{"ours/terragrunt.hcl": config, "ours/main.tf": marker, "theirs/terragrunt.hcl": config, "theirs/main.tf": marker})
	e.terragrunt("theirs", "--", "apply", "-auto-approve")
	e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "ours"})
	if theirs, ours := e.ran("theirs"), e.ran("ours"); theirs != "check" || ours != "check check" {
		t.Errorf("want one init a stage: Terragrunt ran %q, and we %q", theirs, ours)
	}
}

func TestAnArgumentStaysOutOfArgvAndAPlanGoesWhereAHookExpectsIt(t *testing.T) {
	t.Parallel()
	e := withShell(t, mcptest.Files{"main.tf": echo, "terragrunt.hcl": terraformBlock(`extra_arguments "a" {
  commands  = ["plan"]
  arguments = ["-var=value=planted", "-out", "checked.tfplan"]
}
`, hook("after", "check", "plan", "$TG_CTX_TF_PATH show -no-color checked.tfplan | grep planted")),
		"spy": "#!/bin/sh\necho \"$@\" >> $0.log\nexec tofu \"$@\"\n"})
	spy := filepath.Join(e.root, "spy")
	if err := os.Chmod(spy, 0o700); err != nil {
		t.Fatal(err)
	}
	e.through(spy).approver().Reach(run.Succeeded, "plan", nil)
	argv := mcptest.Read(t, e.root, "spy.log")
	mcptest.Says(t, argv, "plan -input=false")
	mcptest.Omits(t, argv, "planted")
}

func TestAVarFileLiesWhereAConfigurationMayRead(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(mcptest.Write(t, t.TempDir(), mcptest.Files{"a.tfvars": "value = 1"}), "a.tfvars")
	e := withShell(t, mcptest.Files{"main.tf": echo, "terragrunt.hcl": terraformBlock("extra_arguments \"a\" {\ncommands = [\"plan\"]\narguments = [\"-var-file\", \"" + outside + "\"]\n}\n")})
	mcptest.Says(t, e.approver().Reach(run.Failed, "plan", nil).Message, "a.tfvars", "--allow-read")
}

func TestAPlanThatAnApplyWouldNotMakeIsNotAppliable(t *testing.T) {
	t.Parallel()
	arguments := func(option string) string {
		return terraformBlock("extra_arguments \"a\" {\ncommands = [\"apply\"]\narguments = [\"" + option + "\"]\n}\n")
	}
	cases := map[string]struct{ config, says string }{
		"same":      {arguments("-lock-timeout=1m"), ""},
		"arguments": {arguments("-refresh=false"), "extra_arguments differ"},
		"command":   {`inputs = { a = get_terraform_command() }`, "which command runs"},
		"exclude":   {"exclude {\nif = true\nactions = [\"apply\"]\n}", "exclude block differs"},
		"hook":      {terraformBlock("after_hook \"a\" {\ncommands = [\"apply\"]\nexecute = [\"true\"]\n}\n"), "--allow-cmd"},
		"run_cmd":   {`inputs = { a = run_cmd("true") }`, "--allow-cmd"},
	}
	files := mcptest.Files{}
	for name, c := range cases {
		files[name+"/terragrunt.hcl"], files[name+"/main.tf"] = c.config, marker
	}
	client := withShell(t, files).approver()
	for name, c := range cases {
		r := client.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": name})
		if r.Appliable != (c.says == "") || !strings.Contains(r.NextStep, c.says) {
			t.Errorf("%s: %s", name, r.Text)
		}
	}
}
