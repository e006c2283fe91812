package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func TestAMockIsNeverApplied(t *testing.T) {
	t.Parallel()
	const dependency = `dependency "up" {
  config_path  = "../up"
  mock_outputs = { value = "mock" }
%s}
`
	for name, config := range map[string]string{
		"through inputs": `inputs = { value = dependency.up.outputs.value }`,
		"through generate": `generate "value" {
  path      = "value.auto.tfvars"
  if_exists = "overwrite"
  contents  = "value = \"${dependency.up.outputs.value}\""
}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := pair(echo)
			files["down/terragrunt.hcl"] = strings.Replace(dependency, "%s", "", 1) + config
			e := newEstate(t, files)
			c := e.approver()
			if r := c.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "down"}); r.Appliable || r.Units[0].Changes.Add != 1 {
				t.Errorf("want a plan on mocks that is not appliable: %s", r.Text)
			}
			mcptest.Says(t, c.Reach(run.Failed, "apply", mcptest.Args{"working_dir": "down"}).Message, "mock outputs", "apply its dependencies")
			e.requireNoState(".")

			c.Reach(run.Succeeded, "apply", nil)
			if got := e.output("down", "value"); got != "first" {
				t.Errorf("down has %v", got)
			}
		})
	}
	t.Run("unless it is the intended value", func(t *testing.T) {
		t.Parallel()
		files := pair(echo)
		files["down/terragrunt.hcl"] = strings.Replace(dependency, "%s", "skip_outputs = true\n", 1) + `inputs = { value = dependency.up.outputs.value }`
		e := newEstate(t, files)
		e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "down"})
		mcptest.Says(t, e.state("down"), "mock")
	})
}

func TestOnlyTheOutputsThatAUnitReadsDeferIt(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(echo))
	c := e.approver()
	c.Reach(run.Succeeded, "apply", nil)

	e.write(mcptest.Files{"up/main.tf": echo + `output "added" { value = "new" }`})
	if r := c.Reach(run.Succeeded, "plan", nil); r.Unit("down").Deferred != "" {
		t.Errorf("down is deferred for an output that it does not read: %s", r.Text)
	}
	reading := func(output string) mcptest.Files {
		return mcptest.Files{"down/terragrunt.hcl": "dependency \"up\" { config_path = \"../up\" }\ninputs = { value = dependency.up.outputs." + output + " }"}
	}
	e.write(reading("mistyped"))
	mcptest.Says(t, c.Reach(run.Failed, "plan", nil).Unit("down").Cause, `has no output "mistyped"`)

	e.write(reading("added"))
	if r := c.Reach(run.Succeeded, "apply", nil); r.Round != 2 || e.output("down", "value") != "new" {
		t.Errorf("want the new output applied in a second round: %s", r.Text)
	}
}

func TestDestroyHeedsPreventDestroyAndUsesNoMock(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(echo))
	c := e.approver()
	mcptest.Says(t, c.Reach(run.Succeeded, "destroy", nil).Message, "No changes")
	c.Reach(run.Succeeded, "apply", nil)

	e.write(mcptest.Files{"up/terragrunt.hcl": "prevent_destroy = true\ninputs = { value = \"first\" }"})
	mcptest.Says(t, c.Reach(run.Failed, "destroy", nil).Message, "prevent_destroy")
	mcptest.Says(t, e.state("down"), "kept")

	e.write(pair(echo))
	c.Reach(run.Succeeded, "destroy", mcptest.Args{"working_dir": "up"})
	mcptest.Says(t, c.Reach(run.Failed, "destroy", nil).Message, "a mock is never applied")
}

func TestWhatARunCannotHonourIsRefused(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ config, says string }{
		"remote":    {`terraform { source = "tfr://localhost/a/b/c" }`, "--allow=http"},
		"absent":    {`terraform { source = "../nowhere//x" }`, "there is no directory"},
		"program":   {`inputs = { value = run_cmd("true") }`, "--allow-cmd"},
		"version":   {`terraform_version_constraint = "< 1.0"`, "terraform_version_constraint"},
		"release":   {`terragrunt_version_constraint = ">= 2.0"`, "stands in for Terragrunt"},
		"role":      {`iam_role = "arn:aws:iam::123456789012:role/x"`, "--allow=http"},
		"migrate":   {"terraform {\n  extra_arguments \"x\" {\n    commands  = [\"init\"]\n    arguments = [\"-migrate-state\"]\n  }\n}", "with no approval"},
		"pattern":   {"errors {\n  ignore \"x\" { ignorable_errors = [\"(\"] }\n}", `ignore "x": error parsing regexp`},
		"clear":     {"remote_state {\n  backend    = \"local\"\n  config     = {}\n  encryption = { key_provider = \"pbkdf2\" }\n}", "written in clear"},
		"backend":   {"remote_state {\n  backend = \"http\"\n  config  = {}\n}", `asks for the "http" backend`},
		"escape":    {"generate \"x\" {\n  path      = \"../../x\"\n  if_exists = \"overwrite\"\n  contents  = \"\"\n}", "leaves the module"},
		"overwrite": {"generate \"x\" {\n  path      = \"main.tf\"\n  if_exists = \"overwrite_terragrunt\"\n  contents  = \"\"\n}", "was not generated"},
	}
	files := mcptest.Files{}
	for name, c := range cases {
		files[name+"/terragrunt.hcl"], files[name+"/main.tf"] = c.config, `resource "terraform_data" "x" {}`
	}
	r := newEstate(t, files).approver().Reach(run.Failed, "apply", nil)
	for name, c := range cases {
		mcptest.Says(t, r.Unit(name).Cause, c.says)
	}
}

func TestInputsArriveAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{
		"terragrunt.hcl": `inputs = {
  text    = "a $${b} \"c\"\n$(d)"
  nested  = { list = ["$${x}", "%%{y}", "<&>"], number = 1.5 }
  nothing = null
  unused  = true
}`,
		"main.tf": `
variable "text" { type = string }
variable "nested" { type = any }
variable "nothing" { default = "default" }
output "all" { value = [var.text, var.nested, var.nothing] }`,
	})
	e.approver().Reach(run.Succeeded, "apply", nil)
	want := []any{"a ${b} \"c\"\n$(d)", map[string]any{"list": []any{"${x}", "%{y}", "<&>"}, "number": 1.5}, nil}
	if diff := cmp.Diff(want, e.output(".", "all")); diff != "" {
		t.Error(diff)
	}
}

func TestARemovedFileLeavesTheWorkingDirectoryAndStateStays(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{"terragrunt.hcl": `inputs = { value = 1 }`, "main.tf": echo, "extra.tf": `resource "terraform_data" "extra" {}`})
	c := e.approver()
	c.Reach(run.Succeeded, "apply", nil)
	if err := os.Remove(filepath.Join(e.root, "extra.tf")); err != nil {
		t.Fatal(err)
	}
	// Terragrunt would copy this over the newer state.
	e.write(mcptest.Files{"terraform.tfstate": `{"version": 4, "serial": 1, "lineage": "old"}`})
	if got := *c.Reach(run.Succeeded, "plan", nil).Units[0].Changes; got != (run.Counts{Destroy: 1}) {
		t.Errorf("the plan has %s", got)
	}
}

func TestASensitiveOutputStaysMaskedDownstream(t *testing.T) {
	t.Parallel()
	files := pair(echo)
	files["up/main.tf"] = `output "value" {
  value     = upper("planted-secret")
  sensitive = true
}`
	e := newEstate(t, files)
	c := e.approver()
	r := c.Reach(run.Succeeded, "apply", nil)
	mcptest.Says(t, e.state("down"), "PLANTED-SECRET")
	seen := r.Text + strings.Join(e.questions, "") + c.Call("get_run", mcptest.Args{"run": r.Run, "view": "changes"}).Text + c.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log
	mcptest.Says(t, seen, "(sensitive)", "Apply complete!")
	mcptest.Omits(t, seen, "PLANTED-SECRET")

	mcptest.Says(t, mcptest.Read(t, c.Reach(run.Succeeded, "plan", mcptest.Args{"include_sensitive": true}).Unit("down").PlanJSON), "PLANTED-SECRET")
}

func TestASecretOfThePlanStaysMaskedInTheApply(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{"terragrunt.hcl": `inputs = { value = sensitive("planted-secret") }`, "main.tf": `
variable "value" {}
resource "terraform_data" "keyed" {
  for_each = toset([var.value])
  input    = { (var.value) = 1 }
  provisioner "local-exec" { command = "echo ${var.value}; false" }
}`})
	c := e.approver()
	r := c.Reach(run.Failed, "apply", nil)
	seen := r.Text + e.questions[0] + c.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log
	mcptest.Says(t, seen, `keyed["(sensitive)"]`, "local-exec provisioner error")
	mcptest.Omits(t, seen, "planted-secret")
}

func TestAnUnpushedStateStopsTheNextRun(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{"terragrunt.hcl": "", "remote.tfstate.tf": `output "value" { value = 1 }`})
	c := e.approver()
	c.Reach(run.Succeeded, "apply", nil)
	// A file of code is no state, whatever it is called.
	e.write(mcptest.Files{"remote.tfstate.tf": `output "value" { value = 2 }`})
	mcptest.Says(t, c.Reach(run.Succeeded, "apply", nil).Message, "Applied")

	trees, _ := filepath.Glob(filepath.Join(e.root, ".terragrunt-cache", "*", "*"))
	mcptest.Write(t, trees[0], mcptest.Files{"errored.tfstate": "{}"})
	mcptest.Says(t, c.Reach(run.Failed, "plan", nil).Message, "errored.tfstate", "tofu state push")
}

func TestAStacksUnitsAreRun(t *testing.T) {
	t.Parallel()
	files := mcptest.Files{"live/terragrunt.stack.hcl": `
unit "up" {
  source = "../units/up"
  path   = "up"
  values = { value = "from the stack" }
}
unit "down" {
  source = "../units/down"
  path   = "down"
}`}
	for name, content := range pair(echo) {
		files["units/"+name] = strings.Replace(content, `"first"`, "values.value", 1)
	}
	e := newEstate(t, files)
	c := e.approver()
	c.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "live/.terragrunt-stack/up"})
	c.Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "live"})
	if got := e.output("live/.terragrunt-stack/down", "value"); got != "from the stack" {
		t.Errorf("down has %v", got)
	}
	mcptest.Says(t, c.Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "live"}).Message, "No changes")

	e.write(mcptest.Files{"live/terragrunt.stack.hcl": "unit \"up\" {\n  source = \"../absent\"\n  path = \"up\"\n}"})
	mcptest.Says(t, c.Reach(run.Failed, "apply", mcptest.Args{"working_dir": "live"}).Message, "does not generate", "absent")
}

func TestRunsHeedFeaturesAndPlainModules(t *testing.T) {
	t.Parallel()
	e := serveWith(t, local.Options{Features: map[string]string{"size": "large"}, PlainModules: true, Root: mcptest.Write(t, t.TempDir(), mcptest.Files{
		"unit/terragrunt.hcl": "feature \"size\" { default = \"small\" }\ninputs = { value = feature.size.value }",
		"unit/main.tf":        echo,
		"plain/main.tf":       "terraform {\n  backend \"local\" { path = \"" + t.TempDir() + "/plain.tfstate\" }\n}\noutput \"one\" { value = 1 }",
	})}, everything...)
	if r := e.approver().Reach(run.Succeeded, "apply", nil); !r.Unit("plain").Applied || e.output("unit", "value") != "large" {
		t.Errorf("got %s", r.Text)
	}
}
