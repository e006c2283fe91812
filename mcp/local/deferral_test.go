package local_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestADependencyThatIsNoEdgeOfTheGraphStillDefers(t *testing.T) {
	t.Parallel()
	files := pair(echo)
	files["shared.hcl"] = `dependency "up" { config_path = "up" }`
	files["down/terragrunt.hcl"] = `inputs = { value = read_terragrunt_config("../shared.hcl").dependency.up.outputs.value }`
	e := newEstate(t, files)
	c := e.approver()
	for _, value := range []string{"first", "second"} {
		e.write(mcptest.Files{"up/terragrunt.hcl": `inputs = { value = "` + value + `" }`})
		if r := c.Reach(run.Succeeded, "apply", nil); e.output("down", "value") != value {
			t.Errorf("down has %v, want %s: %s", e.output("down", "value"), value, r.Text)
		}
	}
}

func TestAUnitThatReadsRemoteStateWaitsForItsPredecessorsOutputs(t *testing.T) {
	t.Parallel()
	state := t.TempDir() + "/up.tfstate"
	e := newEstate(t, mcptest.Files{
		"up/terragrunt.hcl":   `inputs = { value = "first" }`,
		"up/main.tf":          echo + "terraform {\n  backend \"local\" { path = \"" + state + "\" }\n}",
		"down/terragrunt.hcl": `dependencies { paths = ["../up"] }`,
		"down/main.tf": `
data "terraform_remote_state" "up" {
  backend = "local"
  config  = { path = "` + state + `" }
}
output "value" { value = data.terraform_remote_state.up.outputs.value }`,
	})
	c := e.approver()
	c.Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "up"})
	e.write(mcptest.Files{"up/terragrunt.hcl": `inputs = { value = "second" }`})
	c.Reach(run.Succeeded, "apply", nil)
	if got := e.output("down", "value"); got != "second" {
		t.Errorf("down has %v", got)
	}
}

func TestMocksThatNoRoundWouldReplaceFailBeforeTheQuestion(t *testing.T) {
	t.Parallel()
	files := pair(echo)
	files["down/terragrunt.hcl"] = strings.Replace(files["down/terragrunt.hcl"], "mock_outputs",
		"enabled = false\nmock_outputs_allowed_terraform_commands = [\"plan\"]\nmock_outputs", 1)
	e := newEstate(t, files)
	mcptest.Says(t, e.approver().Reach(run.Failed, "apply", nil).Message, "mock_outputs_allowed_terraform_commands")
	e.requireNoState(".")
}

func TestADeferredUnitThatCouldNeverRunFailsBeforeTheQuestion(t *testing.T) {
	t.Parallel()
	files := pair(echo)
	files["down/terragrunt.hcl"] += "\nterraform { source = \"tfr://localhost/a/b/c\" }"
	e := newEstate(t, files)
	mcptest.Says(t, e.approver().Reach(run.Failed, "apply", nil).Message, "--allow=http")
	e.requireNoState(".")
}

func TestARunDoesNotSucceedWithoutADeferredUnit(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(echo))
	r := e.user(mcptest.NewProtocol, func() string {
		if err := os.RemoveAll(e.root + "/down"); err != nil {
			t.Error(err)
		}
		return "accept"
	}).Reach(run.Failed, "apply", nil)
	mcptest.Says(t, r.Message, "down", "no longer selected")
}
