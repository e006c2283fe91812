package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func TestAPlanThatAnApplyWouldNotMakeIsNotApplied(t *testing.T) {
	t.Parallel()
	const mocked = `dependency "up" {
  config_path  = "../fine"
  skip_outputs = true
  mock_outputs = { value = "mock" }
  mock_outputs_allowed_terraform_commands = ["plan"]
}
inputs = dependency.up.outputs`
	for says, config := range map[string]string{
		"exclude block": "inputs = { value = 1 }\nexclude {\n  if = true\n  actions = [\"apply\"]\n}",
		"which command": `inputs = { value = get_terraform_command() }`,
		"--allow-cmd":   `inputs = { value = run_cmd("echo", "a") }`,
		"mock_outputs_allowed_terraform_commands": mocked,
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			e := newEstate(t, mcptest.Files{"fine/terragrunt.hcl": `inputs = { value = 1 }`, "fine/main.tf": echo, "odd/terragrunt.hcl": config, "odd/main.tf": echo})
			c := e.approver()
			plan := c.Reach(run.Succeeded, "plan", nil)
			if mcptest.Says(t, plan.NextStep, says); plan.Appliable {
				t.Errorf("it is appliable: %s", plan.Text)
			}
			c.Refused("apply", mcptest.Args{"run": plan.Run}, "unit odd", says)
			e.requireNoState(".")
		})
	}
}

func TestAnAlteredSavedPlanIsNotApplied(t *testing.T) {
	t.Parallel()
	e := newEstate(t, single)
	c := e.approver()
	plan := c.Reach(run.Succeeded, "plan", mcptest.Args{"include_sensitive": true})
	archive := filepath.Join(filepath.Dir(plan.Units[0].Stdout), run.PlansArtifact)
	mcptest.Write(t, filepath.Dir(archive), mcptest.Files{run.PlansArtifact: mcptest.Read(t, archive) + "\n"})

	r := c.Reach(run.Failed, "apply", mcptest.Args{"run": plan.Run})
	mcptest.Says(t, r.Message+strings.Join(e.questions, ""), "altered after planning", "saved plans of run "+plan.Run)
	e.requireNoState(".")
	if _, err := os.Stat(archive); err == nil || r.Units[0].PlanJSON != "" {
		t.Errorf("the used plans are still there, or the apply gives their JSON: %s", r.Text)
	}
}

func TestTheHooksOfASavedPlanAreShownAndRun(t *testing.T) {
	t.Parallel()
	root := mcptest.Write(t, t.TempDir(), mcptest.Files{"main.tf": echo, "terragrunt.hcl": `
inputs = { value = 1 }
terraform {
  before_hook "guard" {
    commands = ["apply"]
    execute  = ["false"]
  }
}`})
	e := serveWith(t, local.Options{Root: root, Grants: capability.Grants{Commands: []string{"false"}}}, everything...)
	c := e.approver()
	r := c.Reach(run.Failed, "apply", mcptest.Args{"run": c.Reach(run.Succeeded, "plan", nil).Run})
	mcptest.Says(t, r.Message, "guard")
	mcptest.Says(t, strings.Join(e.questions, ""), "guard")
	e.requireNoState(".")
}
