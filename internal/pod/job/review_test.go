package job_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func (l *live) review(r mcptest.Result) string {
	return l.Call("get_run", mcptest.Args{"run": r.Run, "view": "review"}).Review
}

// commit is push with a subject.
func (l *live) commit(subject string, files mcptest.Files) string {
	mcptest.Write(l.T, l.origin, files)
	mcptest.Git(l.T, l.origin, "add", "--all")
	mcptest.Git(l.T, l.origin, "commit", "--message", subject, "--author", "Fixture Author <fixture@example.com>")
	return strings.TrimSpace(mcptest.Git(l.T, l.origin, "rev-parse", "--short=7", "HEAD"))
}

func valuedAt(value string) string {
	return fmt.Sprintf("%sinputs = { value = %q }\n", includeRoot, value)
}

func twoUnits() mcptest.Files {
	return mcptest.Files{"live/a/terragrunt.hcl": valuedAt("one"), "live/a/main.tf": valued, "live/b/terragrunt.hcl": includeRoot, "live/b/main.tf": valued}
}

func TestAReviewHasTheCodeThatItsUnitsRead(t *testing.T) {
	const secret = "variable \"key\" {\nsensitive = true\ndefault = <<-KEY\n%s-first-line\n%[1]s-second-line\nKEY\n}\nresource \"terraform_data\" \"key\" { input = var.key }\n"
	files := twoUnits()
	files["live/a/key.tf"] = fmt.Sprintf(secret, "earlier")
	l := newLive(t, "", files)
	first := l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{})
	mcptest.Says(t, l.review(first), "no apply is on record for a, b")
	l.approve(first, v1alpha1.PhaseSucceeded)

	edit := l.commit("Edit a", mcptest.Files{"live/a/terragrunt.hcl": valuedAt("two"), "live/a/odd\n name.bin": "\x00"})
	l.commit("Edit the notes", mcptest.Files{"README.md": "Nobody reads this.\n", "live/b/main.tf": valued + "\n# No change.\n"})
	rotation := l.commit("Rotate the key", mcptest.Files{"live/a/key.tf": fmt.Sprintf(secret, "later")})
	review := l.review(l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{}))
	mcptest.Says(t, review, rotation+" Rotate the key (Fixture Author)\n  "+edit+" Edit a (Fixture Author)\n",
		"    - inputs = { value = \"one\" }\n    + inputs = { value = \"two\" }\n", "live/a/key.tf: only a masked part differs", `odd\n name.bin: it differs, and is not text`)
	mcptest.Omits(t, review, "Edit the notes", "README", "No change.", "first-line", "second-line")

	mcptest.Git(t, l.origin, "checkout", "--orphan", "rewritten")
	l.commit("Start again", nil)
	mcptest.Git(t, l.origin, "branch", "--move", "--force", "main")
	mcptest.Says(t, l.review(l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{})), "no common history within 1000 commits", `+ inputs = { value = "two" }`)
}

func TestTheCodeOfABranchAndOfAMergeIsWhatWasNotApplied(t *testing.T) {
	l := newLive(t, "", twoUnits())
	l.Must(l.Patch("", &v1alpha1.McpEnvironment{}, "live", "spec: {source: {allowedRefs: [side]}}"))
	l.Client = l.Serve("live")
	l.commit("Long ago", mcptest.Files{"live/a/terragrunt.hcl": valuedAt("two")})
	mcptest.Git(t, l.origin, "branch", "side")
	for range 70 {
		mcptest.Commit(t, l.origin)
	}
	l.change("apply", mcptest.Args{})

	mcptest.Git(t, l.origin, "checkout", "side")
	l.commit("On the side", mcptest.Files{"live/a/terragrunt.hcl": valuedAt("three")})
	mcptest.Git(t, l.origin, "checkout", "main")
	branch := l.review(l.plan(v1alpha1.PhaseSucceeded, "plan", mcptest.Args{"ref": "side"}))
	mcptest.Git(t, l.origin, "merge", "--no-ff", "--message", "Merge", "side")
	merge := l.review(l.plan(v1alpha1.PhaseSucceeded, "plan", mcptest.Args{}))
	for _, review := range []string{branch, merge} {
		mcptest.Says(t, review, "On the side", `+ inputs = { value = "three" }`)
		mcptest.Omits(t, review, "Long ago")
	}
	mcptest.Says(t, branch, "which was applied, so the plan may undo")
	mcptest.Omits(t, merge, "may undo")
}

func TestOnlyAMoveOfTheRefThatTouchesAPlanWarnsOrExpires(t *testing.T) {
	l := newLive(t, "", twoUnits())
	r := l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{"working_dir": "a"})
	setPolicy := func(policy string) {
		l.Must(l.Patch("", &v1alpha1.McpEnvironment{}, "live", "spec: {approval: {whenRefMoves: "+policy+"}}"))
	}

	setPolicy("Expire")
	elsewhere := l.commit("Edit b", mcptest.Files{"live/b/main.tf": valued + "\n"})
	mcptest.EventuallySays(t, func() string {
		return fmt.Sprint(l.AwaitRun(r.Run, v1alpha1.PhaseAwaitingApproval, "").Status.Plan.RefMove)
	}, elsewhere)
	mcptest.Omits(t, l.Call("get_run", mcptest.Args{"run": r.Run}).Text, "OVERTAKEN")

	setPolicy("Warn")
	revert := l.commit("Revert a", mcptest.Files{"live/a/terragrunt.hcl": valuedAt("zero")})
	l.AwaitRun(r.Run, v1alpha1.PhaseAwaitingApproval, "The ref has moved on")
	told := l.Call("get_run", mcptest.Args{"run": r.Run}).Text
	mcptest.Says(t, told, "OVERTAKEN", "the code of a differs: "+revert+" Revert a")
	mcptest.Omits(t, told, "Edit b")

	setPolicy("Expire")
	l.AwaitRun(r.Run, v1alpha1.PhaseExpired, "Revert a")
}

func TestAnApplyComparesItsPlanWithTheRefBeforeItBegins(t *testing.T) {
	for _, c := range []struct {
		policy, file string
		want         v1alpha1.RunPhase
	}{
		{"Expire", "live/a/main.tf", v1alpha1.PhaseExpired},
		{"Expire", "live/b/main.tf", v1alpha1.PhaseSucceeded},
		{"Warn", "live/a/main.tf", v1alpha1.PhaseSucceeded},
	} {
		t.Run(c.policy+" "+c.file, func(t *testing.T) {
			l := newLive(t, "approval: {whenRefMoves: "+c.policy+"}", twoUnits())
			r := l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{"working_dir": "a"})
			l.Must(l.Patch("approver", &v1alpha1.McpRun{}, r.Run, fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/r: approve %s by approver}}", r.Digest)))
			l.AwaitRun(r.Run, v1alpha1.PhaseApplying, "")
			l.commit("Too late", mcptest.Files{c.file: valued + "\n"})
			l.step(r, "apply-1", c.want)
			if _, applied := l.states.Load("/live/a"); applied != (c.want == v1alpha1.PhaseSucceeded) {
				t.Errorf("applied: %t", applied)
			}
		})
	}
}

// The second unit has no mocks. It reads outputs that are known ahead, partly known, and secret.
func TestPreviewsHoldWithoutMocksAndOnALaterDay(t *testing.T) {
	const up = `
variable "value" {}
resource "terraform_data" "net" {
  count            = 2
  triggers_replace = var.value
}
output "name" { value = "net-${var.value}" }
output "ids" { value = terraform_data.net[*].id }
output "a_token" {
  value     = "token-${terraform_data.net[0].id}"
  sensitive = true
}`
	const down = `
variable "name" {}
variable "ids" { type = list(string) }
variable "token" { sensitive = true }
resource "terraform_data" "member" {
  for_each = toset(var.ids)
  input    = { name = var.name, id = each.key, policy = jsonencode({ ids = var.ids }) }
}
resource "terraform_data" "login" { input = var.token }`
	l := newLive(t, "approval: {deferredUnits: ApplyAsPreviewed}", mcptest.Files{
		"live/up/terragrunt.hcl": valuedAt("one"), "live/up/main.tf": up, "live/down/main.tf": down,
		"live/down/terragrunt.hcl": includeRoot + `dependency "up" { config_path = "../up" }
inputs = { name = dependency.up.outputs.name, ids = dependency.up.outputs.ids, token = dependency.up.outputs.a_token }`,
	})
	applyAsPreviewed := func(words ...string) {
		t.Helper()
		r := l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{})
		mcptest.Says(t, l.review(r), append(words, `create 2 alike`, `terraform_data.member["(output ids[1] of up)"] in down`)...)
		l.approve(r, v1alpha1.PhasePlanning)
		l.runJob(r.Run + "-plan-2")
		mcptest.Omits(t, l.review(r), "Differs from", "token-")
		l.step(r, "apply-2", v1alpha1.PhaseSucceeded)
	}
	applyAsPreviewed(`+ input.name = "net-one"`, `+ input.policy = {"ids":["(output ids[0] of up)","(output ids[1] of up)"]}`)
	l.push(mcptest.Files{"live/up/terragrunt.hcl": valuedAt("two")})
	applyAsPreviewed(`+ input.name = "net-two"`, "later, as previewed below: DELETE")
}

func TestTheCodeOfAUnitWithoutAPlanIsNotShown(t *testing.T) {
	const module = "variable \"pw\" { sensitive = true }\nvariable \"id\" { default = 1 }\nresource \"terraform_data\" \"a\" { input = var.pw }"
	l := newLive(t, "", mcptest.Files{"live/down/terragrunt.hcl": includeRoot + `inputs = { pw = "old-password" }`, "live/down/main.tf": module})
	l.change("apply", mcptest.Args{})
	l.commit("Rotate and connect", mcptest.Files{
		"live/up/terragrunt.hcl": includeRoot, "live/up/main.tf": valued,
		"live/down/terragrunt.hcl": includeRoot + "dependency \"up\" { config_path = \"../up\" }\n" + `inputs = { pw = "new-password", id = dependency.up.outputs.value }`,
	})
	r := l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{})
	first := l.review(r)
	mcptest.Says(t, first, "Rotate and connect", "live/down/terragrunt.hcl: it differs, and is shown once its unit has a plan")
	second := l.review(l.step(l.approve(r, v1alpha1.PhasePlanning), "plan-2", v1alpha1.PhaseAwaitingApproval))
	mcptest.Says(t, second, `+ inputs = { pw = "(sensitive)", id =`)
	mcptest.Omits(t, first+second, "-password")
}

func TestASplitPlanMasksTheCodeWithTheSecretsOfAllParts(t *testing.T) {
	common := func(n int) string { return fmt.Sprintf("inputs = {\nvalue = %d\npw = \"password-%[1]d\"\n}\n", n) }
	const config = includeRoot + `include "common" { path = "../common.hcl" }`
	l := newLive(t, "runner: {split: {unitsPerPod: 1}}", mcptest.Files{
		"live/common.hcl": common(1), "live/a/terragrunt.hcl": config, "live/a/main.tf": valued, "live/b/terragrunt.hcl": config,
		"live/b/main.tf": "variable \"pw\" { sensitive = true }\nresource \"terraform_data\" \"a\" { input = var.pw }",
	})
	l.change("apply", mcptest.Args{})
	l.commit("Change both", mcptest.Files{"live/common.hcl": common(2)})
	r := l.plan(v1alpha1.PhaseAwaitingApproval, "apply", mcptest.Args{})
	if shards := l.AwaitRun(r.Run, v1alpha1.PhaseAwaitingApproval, "").Status.Job.Shards; len(shards) != 2 {
		t.Fatalf("the plan has %d parts", len(shards))
	}
	review := l.review(r)
	mcptest.Says(t, review, "+ value = 2", "a masked part differs too")
	mcptest.Omits(t, review, "password-")
}
