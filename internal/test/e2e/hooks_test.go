//go:build e2e

package e2e

import (
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestHooksArgumentsAndBuiltFilesReachTheApplyJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, mcptest.Files{
		"live/staging/apps/terragrunt.stack.hcl": "unit \"web\" {\n  source = \"../../../units/web\"\n  path   = \"web\"\n}",
		"units/web/announce.sh":                  `echo "announced with $AWS_SECRET_ACCESS_KEY"`,
		"units/web/sizes.tfvars":                 `size = "from-the-var-file"`,
		"units/web/main.tf":                      "variable \"size\" {}\nresource \"terraform_data\" \"function\" { input = [var.size, file(\"function.zip\")] }",
		"units/web/terragrunt.hcl": `include "root" { path = find_in_parent_folders("root.hcl") }
terraform {
  before_hook "build" {
    commands = ["plan"]
    execute  = ["sh", "-c", "echo built-in-$HOSTNAME > function.zip"]
  }
  after_hook "announce" {
    commands = ["apply"]
    execute  = ["sh", "${get_terragrunt_dir()}/announce.sh"]
  }
  extra_arguments "sizes" {
    commands           = get_terraform_commands_that_need_vars()
    required_var_files = ["${get_terragrunt_dir()}/sizes.tfvars"]
  }
}
inputs = { size = "from-the-inputs" }`,
	})
	c := s.serve(`allowedCommands: ["sh -c *"]`)
	refused := c.Reach(run.Failed, "apply", mcptest.Args{"working_dir": "apps", "wait_seconds": patience})
	mcptest.Says(t, refused.Message, `after_hook "announce"`, "spec.allowedCommands")
	s.requireNoApplyJob()

	s.declare("staging", `allowedCommands: ["sh **"]`)
	r := request(c, "apps")
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "approve", r.Run), `runs after_hook "announce" at apply`, "function.zip")
	outcome(c, r, run.Succeeded)
	mcptest.Says(t, c.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log, "announced with (sensitive)")
	mcptest.Says(t, s.state("apps/.terragrunt-stack/web"), "from-the-var-file", "built-in-"+r.Run+"-plan")
}
