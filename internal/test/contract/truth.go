package contract

import (
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// shellHook is a terraform block with one hook, whose kind is before or after.
func shellHook(kind, commands, script string) string {
	return fmt.Sprintf("terraform {\n%s_hook \"shell\" {\ncommands = [%s]\nexecute = [\"sh\", \"-c\", %q]\n}\n}\n", kind, commands, script)
}

func extraArguments(commands, setting string) string {
	return fmt.Sprintf("extra_arguments %q {\ncommands = [%s]\n%s\n}\n", strings.ReplaceAll(commands, `"`, ""), commands, setting)
}

// change runs apply or destroy in a directory to its successful end.
func (s *scene) change(tool, dir string) mcptest.Result {
	s.t.Helper()
	return s.approveAll(s.request(run.AwaitingApproval, tool, mcptest.Args{"working_dir": dir}), run.Succeeded)
}

func workspaces(s *scene) {
	const named = "resource \"terraform_data\" \"named\" {}\noutput \"value\" { value = \"net-${terraform.workspace}\" }"
	// A plan's identity may be unable to make a workspace.
	creating := shellHook("after", `"apply"`, "tofu workspace new blue && tofu workspace select default")
	s.writeUnits(unit{"space/up", creating, named}, unit{"space/down", creating, `output "unused" { value = 1 }`})
	s.change("apply", "space")

	selecting := shellHook("before", `"plan", "apply", "destroy", "output"`, "tofu workspace select -or-create blue")
	s.writeUnits(unit{"space/up", selecting, named}, unit{"space/down", selecting + fromUp, echo})
	s.change("apply", "space")
	mcptest.Says(s.t, s.State("space/down"), "net-blue")
	mcptest.Omits(s.t, s.State("space/down"), "net-default")
	mcptest.Says(s.t, s.client.Call("get_outputs", mcptest.Args{"working_dir": "space/down"}).Text, "net-blue")

	s.change("destroy", "space")
	mcptest.Omits(s.t, s.State("space/up")+s.State("space/down"), "net-blue", "kept")
}

// late is a module in which only the apply can work out the value that a resource gets.
const late = `
variable "value" { default = "default" }
resource "terraform_data" "first" { input = var.value }
resource "terraform_data" "late" { input = "${length(terraform_data.first.id)}/${var.value}" }
`

const encrypted = `
variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.method }
  }
}
output "number" { value = 9007199254740993 }
`

const (
	// copied needs a directory that holds only a hidden file, and a file that is generated outside the module.
	copied = `
variable "notes" {}
resource "terraform_data" "copied" {
  provisioner "local-exec" { command = "test -d build && grep noted ${var.notes}" }
}`
	generating = `
terraform { include_in_copy = ["**/.wanted"] }
generate "notes" {
  path      = "${get_terragrunt_dir()}/notes.txt"
  if_exists = "overwrite"
  contents  = "noted"
}
inputs = { notes = "${get_terragrunt_dir()}/notes.txt" }`
)

func faithfulness(s *scene) {
	terraform := func(blocks ...string) string { return "terraform {\n" + strings.Join(blocks, "") + "}\n" }
	s.Write(mcptest.Files{"faith/encrypted/key.tfvars": `passphrase = "long enough to be a passphrase"`, "faith/copied/build/.gitkeep": ""})
	s.writeUnits(
		unit{"faith/arguments", terraform(extraArguments(`"apply"`, `env_vars = { TF_CLI_ARGS_apply = "-var value=argument" }`)), late},
		unit{"faith/variable", terraform(extraArguments(`"apply"`, `env_vars = { TF_VAR_value = "variable" }`)), late},
		unit{"faith/habit", terraform(
			extraArguments(`"plan"`, `arguments = ["-out", "saved.tfplan", "-var", "value=habit"]`),
			extraArguments(`"apply"`, `arguments = ["-auto-approve", "saved.tfplan"]`)), late},
		unit{"faith/crlf", "inputs = { value = <<EOT\r\nline\r\nEOT\r\n}\r\n", late},
		unit{"faith/encrypted", terraform(extraArguments(`"init", "plan", "apply"`, `required_var_files = ["${get_terragrunt_dir()}/key.tfvars"]`)), encrypted},
		unit{"faith/copied", generating, copied},
	)
	r := s.request(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "faith"})
	review := s.Review(r)
	s.approveAll(r, run.Succeeded)
	for name, value := range map[string]string{"arguments": "argument", "variable": "variable", "habit": "habit", "crlf": `line\r\n`} {
		mcptest.Says(s.t, review, `input = "`+value+`"`)
		mcptest.Says(s.t, s.State("faith/"+name), `"36/`+value+`"`)
	}
	mcptest.Says(s.t, s.State("faith/encrypted"), "encrypted_data")
	mcptest.Says(s.t, s.client.Call("get_outputs", mcptest.Args{"working_dir": "faith/encrypted"}).Text, "9007199254740993")
}

func unplannedHooks(s *scene) {
	const changing = `"apply", "destroy"`
	s.writeUnits(
		unit{"unplanned/seen/variables", shellHook("before", changing, `echo 'value = "b"' > b.auto.tfvars`), late},
		unit{"unplanned/seen/workspace", shellHook("before", changing, "tofu workspace select -or-create blue"), late},
		// Nothing in the text of these tells what they do.
		unit{"unplanned/unseen/variables", shellHook("before", changing, `echo 'value = "b"' > b.auto.$(echo tfvars)`), late},
		unit{"unplanned/unseen/workspace", shellHook("before", changing, "tofu $(echo work)space new blue"), late},
	)
	for _, tool := range []string{"apply", "destroy"} {
		r := s.request(run.Failed, tool, mcptest.Args{"working_dir": "unplanned/seen"})
		mcptest.Says(s.t, r.Unit("variables").Cause, "may set variables", `add "plan"`)
		mcptest.Says(s.t, r.Unit("workspace").Cause, "may select another workspace", `add "plan"`)
	}

	r := s.approveAll(s.request(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "unplanned/unseen"}), run.Failed)
	mcptest.Says(s.t, r.Unit("variables").Cause, `set the variable "value"`)
	mcptest.Says(s.t, r.Unit("workspace").Cause, `planned in the workspace "default"`)
	mcptest.Omits(s.t, s.State("unplanned/unseen/variables")+s.State("unplanned/unseen/workspace"), "terraform_data")
}

func ordering(s *scene) {
	keep, lookUp := s.World()
	keeper := fmt.Sprintf(`
variable "value" {}
resource "terraform_data" "keeper" {
  triggers_replace = var.value
  provisioner "local-exec" {
    command     = %q
    environment = { VALUE = var.value }
  }
}`, keep)
	following := fmt.Sprintf("dependencies { paths = [\"../up\"] }\ninputs = { value = run_cmd(\"sh\", \"-c\", %q) }", lookUp)
	for _, value := range []string{"made-first", "made-second"} {
		s.writeUnits(unit{"order/up", fmt.Sprintf("inputs = { value = %q }", value), keeper}, unit{"order/down", following, echo})
		s.change("apply", "order")
		mcptest.Says(s.t, s.State("order/down"), value)
	}
}

func mocks(s *scene) {
	const groups = `output "groups" { value = { web = { id = "real" } } }`
	const reading = `
dependency "up" {
  config_path                             = "../up"
  mock_outputs                            = { groups = { web = { id = "mock" }, other = { id = "mock" } } }
  mock_outputs_merge_strategy_with_state  = "deep_map_only"
  mock_outputs_allowed_terraform_commands = ["plan", "apply", "destroy"]
}
inputs = { value = dependency.up.outputs.groups.web.id }`
	s.writeUnits(unit{"mocks/up", "", groups}, unit{"mocks/down", reading, echo})
	s.change("apply", "mocks")
	mcptest.Says(s.t, s.State("mocks/down"), `"real"`)

	s.writeUnits(unit{"mocks/up", "", strings.Replace(groups, "groups", "renamed", 1)})
	r := s.request(run.Failed, "apply", mcptest.Args{"working_dir": "mocks"})
	mcptest.Says(s.t, r.Unit("down").Cause, "once its dependencies are applied")
	mcptest.Omits(s.t, s.State("mocks/up"), "renamed")

	s.change("destroy", "mocks/up")
	r = s.request(run.AwaitingApproval, "destroy", mcptest.Args{"working_dir": "mocks"})
	mcptest.Says(s.t, s.Review(r), `destroyed with the mock outputs of dependency "up"`)
	s.approveAll(r, run.Succeeded)
	mcptest.Omits(s.t, s.State("mocks/down"), "kept")
}

func droppedUnit(s *scene) {
	declare := func(name string) {
		s.Write(mcptest.Files{"stack/live/terragrunt.stack.hcl": fmt.Sprintf("unit %q {\nsource = \"../unit\"\npath = %[1]q\n}", name)})
	}
	s.writeUnits(unit{"stack/unit", "", echo})
	declare("old")
	s.reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "stack/live"})
	declare("new")
	s.change("apply", "stack/live")
	mcptest.Says(s.t, s.State("stack/live/.terragrunt-stack/new"), "kept")
	s.requireNoState("stack/live/.terragrunt-stack/old")
}

func hangingHook(s *scene) {
	s.writeUnits(unit{"hanging", shellHook("before", `"apply"`, s.Hold()), echo})
	r := s.request(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "hanging"})
	s.Approve(r)
	mcptest.EventuallySays(s.t, func() string { return s.client.Call("get_run", mcptest.Args{"run": r.Run}).Message }, `waiting for before_hook "shell" of hanging`)
	mcptest.Says(s.t, s.reach(run.Cancelled, "cancel_run", mcptest.Args{"run": r.Run}).Message, `before_hook "shell"`)
}
