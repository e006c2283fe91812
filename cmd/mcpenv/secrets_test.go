package main

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sopstest"
)

func TestUnderDenySensitiveNoPlantedSecretIsShown(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	key := newAgeKey(t)
	const show = `"sh", "-c", "echo hook saw $TF_VAR_decrypted $TF_VAR_upstream $AWS_SECRET_ACCESS_KEY $(tofu output -json)"`
	var questions []string
	var stderr strings.Builder
	m := newMachine(t, files{
		"up/terragrunt.hcl": "",
		"up/main.tf":        "resource \"terraform_data\" \"a\" { input = upper(\"planted-output\") }\noutput \"value\" {\n value = terraform_data.a.input\n sensitive = true\n}",
		"down/secret.yaml":  sopstest.Encrypt(t, key, "secret.yaml", "value: PLANTED-SOPS"),
		"down/terragrunt.hcl": `dependency "up" { config_path = "../up" }
terraform {
  after_hook "show" {
    commands = ["plan", "apply"]
    execute  = [` + show + `]
  }
  extra_arguments "credential" {
    commands  = ["plan", "apply"]
    arguments = ["-var=credential=${get_env("AWS_SECRET_ACCESS_KEY")}"]
  }
}
inputs = { decrypted = yamldecode(sops_decrypt_file("secret.yaml")).value, upstream = dependency.up.outputs.value, visible = get_env("AWS_REGION") }`,
		"down/main.tf": `variable "decrypted" {}
variable "upstream" {}
variable "credential" {}
variable "visible" {}
resource "terraform_data" "all" { input = [var.decrypted, var.upstream, var.credential, var.visible] }
output "plain" { value = terraform_data.all.input }
output "made" {
  value     = "${upper("planted-later")}-${terraform_data.all.id}"
  sensitive = true
}`,
	}, "SOPS_AGE_KEY="+key.String(), "AWS_SECRET_ACCESS_KEY=PLANTED-CREDENTIAL", "AWS_REGION=not-a-secret").accepting(&questions)
	flags := []string{"--allow=exec,env,sops", "--allow-cmd=sh **", "--dangerously-allow-apply"}
	m.stderr = io.MultiWriter(&stderr, t.Output())
	c := m.serve(append(flags, "--deny-sensitive")...)

	applied := c.call("apply", nil)
	seen := applied.text + strings.Join(questions, "")
	for _, view := range []string{"changes", "log"} {
		seen += c.call("get_run", map[string]any{"run": applied.Run, "view": view, "limit": 100000}).text
	}
	var planned mcptest.Result
	if err := json.Unmarshal([]byte(c.call("plan", nil).text), &planned); err != nil {
		t.Fatal(err)
	}
	seen += mcptest.Read(t, planned.Unit("down").Stdout) + c.render("down").text
	for _, unit := range []string{"up", "down"} {
		seen += c.call("get_outputs", map[string]any{"working_dir": unit}).text
	}
	c.call("plan", map[string]any{"include_sensitive": true}).mustFail(t, "--deny-sensitive")
	c.call("get_outputs", map[string]any{"working_dir": "up", "include_sensitive": true}).mustFail(t, "--deny-sensitive")
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	mcptest.Says(t, seen+stderr.String(), `"message":"Applied"`, "hook saw (sensitive) (sensitive) (sensitive)", "not-a-secret", "unit done")
	mcptest.Omits(t, seen+stderr.String(), "PLANTED")

	granted := m.serve(flags...).call("get_outputs", map[string]any{"working_dir": "down", "include_sensitive": true})
	mcptest.Says(t, granted.text, "PLANTED-SOPS", "PLANTED-OUTPUT", "PLANTED-CREDENTIAL", "PLANTED-LATER")
}
