package local_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestOneApprovalAppliesTheDemoWithRealValues(t *testing.T) {
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			e := serve(t, mcptest.Demo(t, nil)+"/live/staging", everything...)
			c := e.user(protocol, accept)
			r := c.Reach(run.Succeeded, "apply", mcptest.Args{"parallelism": 2})
			if r.Round != 3 || r.Succeeded != 3 || !r.Unit("app").Applied || len(e.questions) != 1 {
				t.Fatalf("want three rounds after one question, got %d questions and %s", len(e.questions), r.Text)
			}
			mcptest.Says(t, e.questions[0], "apply --parallelism=2", "create random_id.vpc", "likely: create random_id.db", "db, app: deferred", "without another question")
			mcptest.Omits(t, e.state("."), "mock")
			if got, want := e.output("app", "vpc_id"), e.output("vpc", "id"); got != want {
				t.Errorf("app has the vpc %v, want %v", got, want)
			}
			mcptest.Says(t, mcptest.Read(t, r.Unit("app").Stdout), "Apply complete!")
			mcptest.Says(t, c.Call("render_config", mcptest.Args{"working_dir": "db", "format": "full"}).Text, e.output("vpc", "id").(string))
		})
	}
}

func TestRunsNeedTheirGrants(t *testing.T) {
	t.Parallel()
	root := mcptest.Write(t, t.TempDir(), pair(echo))
	c := serve(t, root).approver()
	if names := c.ToolNames(); strings.Contains(names, "apply") || strings.Contains(names, "destroy") {
		t.Errorf("listed without a grant: %s", names)
	}
	c.Refused("plan", nil, "--allow=exec")

	c = serve(t, root, capability.Exec).approver()
	c.Refused("apply", nil, "--dangerously-allow-apply")
	c.Refused("destroy", nil, "--dangerously-allow-apply")
	c.Refused("plan", mcptest.Args{"include_sensitive": true}, "--deny-sensitive")
	if r := c.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "up"}); r.Appliable || r.Units[0].PlanJSON != "" {
		t.Errorf("want a plan that is not appliable and has no JSON: %s", r.Text)
	}
}

func TestBadArgumentsFailBeforeAnyRunOrQuestion(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(echo))
	c := e.approver()
	c.Refused("apply", mcptest.Args{"working_dir": ".."}, "outside")
	c.Refused("apply", mcptest.Args{"parallelism": -1}, "parallelism is negative")
	c.Refused("apply", mcptest.Args{"wait_seconds": -1}, "wait_seconds is negative")
	c.Refused("apply", mcptest.Args{"filter": []string{"color=red"}}, "color=red")
	c.Refused("apply", mcptest.Args{"run": "unheard-of"}, "no run")
	if runs := c.Call("get_run", nil).Runs; len(runs)+len(e.questions) > 0 {
		t.Errorf("runs %v, questions %v", runs, e.questions)
	}
}

func TestEditsAfterThePlanAreNotApplied(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{
		"terragrunt.hcl": `inputs = { value = "planned" }`,
		"main.tf":        echo + `output "note" { value = file("note.txt") }`,
		"note.txt":       "planned",
	})
	e.user(mcptest.NewProtocol, func() string {
		e.write(mcptest.Files{"terragrunt.hcl": `inputs = { value = "edited" }`, "note.txt": "edited", "more.tf": `output "more" { value = "edited" }`})
		// This puts the edits into the very directory that the apply uses.
		e.connect(mcptest.NewProtocol, nil).Reach(run.Succeeded, "plan", nil)
		return "accept"
	}).Reach(run.Succeeded, "apply", nil)
	mcptest.Says(t, e.state("."), "planned")
	mcptest.Omits(t, e.state("."), "edited")
}

func TestADeferredUnitThatReplacesSomethingAsksAgain(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(`
variable "value" {}
resource "terraform_data" "replaced" { triggers_replace = var.value }`))
	c := e.user(mcptest.OldProtocol, accept)
	c.Reach(run.Succeeded, "apply", nil)

	e.write(mcptest.Files{"up/terragrunt.hcl": `inputs = { value = "second" }`})
	r := c.Reach(run.AwaitingApproval, "apply", nil)
	mcptest.Says(t, e.questions[1], `down: deferred`, `reads the output "value"`)
	mcptest.Omits(t, e.state("down"), "second")

	c.Refused("destroy", mcptest.Args{"run": r.Run}, "was started by apply")
	c.Reach(run.Succeeded, "apply", mcptest.Args{"run": r.Run})
	mcptest.Says(t, e.questions[2], "REPLACE terraform_data.replaced", `"first" -> "second" (forces replacement)`)
	mcptest.Says(t, e.state("down"), "second")
}

func TestAPlanIsNotAppliedOnceItsUpstreamOutputHasChanged(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(echo))
	e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "up"})
	r := e.user(mcptest.NewProtocol, func() string {
		e.write(mcptest.Files{"up/terragrunt.hcl": `inputs = { value = "second" }`})
		e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "up"})
		return "accept"
	}).Reach(run.Failed, "apply", mcptest.Args{"working_dir": "down"})
	mcptest.Says(t, r.Message, `outputs of dependency "up" have changed`)
	e.requireNoState("down")
}

func TestADeferredUnitThatIsEditedAfterTheQuestionAsksAgain(t *testing.T) {
	t.Parallel()
	const more = `resource "terraform_data" "slipped_in" {}`
	for name, edit := range map[string]func(root string) error{
		"written":  func(root string) error { return os.WriteFile(root+"/down/more.tf", []byte(more), 0o600) },
		"moved in": func(root string) error { return os.Rename(root+"/more.tf", root+"/down/more.tf") },
		"removed":  func(root string) error { return os.Remove(root + "/down/none.auto.tfvars") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := pair(echo + "variable \"copies\" { default = 1 }\nresource \"terraform_data\" \"slipped_in_too\" { count = var.copies }")
			files["more.tf"], files["down/none.auto.tfvars"] = more, "copies = 0"
			e := newEstate(t, files)
			c := e.user(mcptest.NewProtocol, func() string {
				if len(e.questions) == 1 {
					if err := edit(e.root); err != nil {
						t.Error(err)
					}
				}
				return "accept"
			})
			r := c.Reach(run.AwaitingApproval, "apply", nil)
			e.requireNoState("down")
			c.Reach(run.Succeeded, "apply", mcptest.Args{"run": r.Run})
			mcptest.Omits(t, e.questions[0], "slipped_in")
			mcptest.Says(t, e.questions[1], "create terraform_data.slipped_in")
		})
	}
}
