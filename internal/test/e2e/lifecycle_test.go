//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sopstest"
)

func TestTheDemoAppliesRealValuesAndDestroyRemovesThem(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")

	// The demo itself fails unless the state ends with the upstream values and no mock.
	demo := exec.Command("go", "run", "./hack/demo", "-namespace", s.namespace)
	demo.Dir = mcptest.ProjectRoot(t)
	narration, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, narration)
	}
	mcptest.Says(t, string(narration), "create random_id.vpc", "round 3", "Succeeded: Applied")

	again := c.Reach(run.Succeeded, "apply", mcptest.Args{"wait_seconds": patience})
	mcptest.Says(t, again.Message, "No changes")

	destroy := c.Reach(run.AwaitingApproval, "destroy", mcptest.Args{"wait_seconds": patience})
	if order := []string{destroy.Units[0].Path, destroy.Units[1].Path, destroy.Units[2].Path}; strings.Join(order, " ") != "app db vpc" {
		t.Errorf("destroy runs %v, want dependents first", order)
	}
	var db struct {
		Outputs struct{ Password struct{ Value string } }
	}
	if err := json.Unmarshal([]byte(s.state("db")), &db); err != nil {
		t.Fatal(err)
	}
	shown := s.kubectl(reviewer, "mcpenv", "show", destroy.Run)
	mcptest.Says(t, shown, "DELETE random_password.admin", "- result = (sensitive)", "0 to add, 0 to change, 6 to destroy")
	s.approve(destroy)
	outcome(c, destroy, run.Succeeded)
	for _, unit := range []string{"vpc", "db", "app"} {
		mcptest.Omits(t, s.state(unit), "random_id")
	}

	everything := shown + s.kubectl(admin, "get", "mcpruns,jobs,pods,events", "--output=yaml") +
		s.logs("--selector", "mcpenv.dev/component", "--tail=-1", "--max-log-requests=20") +
		c.Call("get_run", mcptest.Args{"run": destroy.Run, "view": "log", "limit": 100000}).Text +
		c.Call("get_run", mcptest.Args{"run": destroy.Run, "view": "changes"}).Text
	mcptest.Omits(t, everything, db.Outputs.Password.Value, "fixture-read-secret", "fixture-write-secret", "fixture-git-password")
}

func TestAPlanGivesItsLogAndOnlyWhenGrantedItsSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("leaky", `inputs = { key = get_env("AWS_SECRET_ACCESS_KEY", "") }`, `
variable "key" {}
output "key" { value = "it is ${var.key}" }`))
	c := s.serve("")
	read := func(uri string) (string, error) {
		resource, err := c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		if err != nil {
			return "", err
		}
		return resource.Contents[0].Text, nil
	}

	c.Refused("plan", mcptest.Args{"include_sensitive": true}, `"sensitive" capability`, "spec.capabilities")
	s.declare("staging", "capabilities: [exec, env, sensitive]")
	mcptest.Eventually(t, func() error { return without(c.ToolNames(), "apply") })
	plan := c.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "leaky", "include_sensitive": true, "wait_seconds": patience})
	if plan.Appliable {
		t.Error("the plan is appliable without the apply capability")
	}
	mcptest.Says(t, plan.NextStep, `add "apply" to spec.capabilities`)

	log, err := read(plan.Units[0].Stdout)
	if err != nil {
		t.Fatal(err)
	}
	mcptest.Says(t, log, "it is (sensitive)")
	mcptest.Omits(t, log+c.Call("get_run", mcptest.Args{"run": plan.Run, "view": "changes"}).Text, "fixture-read-secret")
	document, _ := read(plan.Units[0].PlanJSON)
	mcptest.Says(t, document, "it is fixture-read-secret")

	s.declare("staging", "")
	mcptest.Eventually(t, func() error {
		_, err := read(plan.Units[0].PlanJSON)
		return with(fmt.Sprint(err), "holds secrets")
	})

	// The apply's pod is not given that Secret, and must mask it all the same.
	apply := request(c, "leaky")
	s.approve(apply)
	log, _ = read(outcome(c, apply, run.Succeeded).Units[0].Stdout)
	mcptest.Says(t, log, "Apply complete!", "it is (sensitive)")
}

func TestAStacksUnitIsAppliedWithASecretThatOnlyThePlanCanDecrypt(t *testing.T) {
	t.Parallel()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, mcptest.Files{
		"live/staging/apps/terragrunt.stack.hcl": "unit \"web\" {\n  source = \"../../../units/web\"\n  path   = \"web\"\n}",
		"units/web/secret.yaml":                  sopstest.Encrypt(t, key, "secret.yaml", "token: planted-secret"),
		"units/web/main.tf":                      "variable \"token\" {}\noutput \"token\" { value = var.token }",
		"units/web/terragrunt.hcl": `include "root" { path = find_in_parent_folders("root.hcl") }
inputs = yamldecode(sops_decrypt_file("secret.yaml"))`,
	})
	s.kubectl(admin, "create", "secret", "generic", "age", "--from-literal=SOPS_AGE_KEY="+key.String())
	c := s.serve(`
capabilities: [exec, env, sops, apply]
identities: {plan: {envFrom: [{secretRef: {name: state-read}}, {secretRef: {name: age}}]}}`)
	mcptest.Says(t, c.Call("validate", mcptest.Args{"working_dir": "apps"}).Text, `"valid":true`)

	r := request(c, "apps")
	shown := s.kubectl(reviewer, "mcpenv", "approve", r.Run)
	outcome(c, r, run.Succeeded)
	mcptest.Says(t, shown, "output.token in apps/.terragrunt-stack/web\n    + (sensitive)")
	mcptest.Omits(t, shown+c.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log, "planted-secret")
	mcptest.Says(t, s.state("apps/.terragrunt-stack/web"), "planted-secret")
}

func TestLocalStateInAPodIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, mcptest.Files{
		"live/staging/bare/terragrunt.hcl": "",
		"live/staging/bare/main.tf":        `resource "terraform_data" "lost" {}`,
	})
	// Without STATE_BUCKET, the demo's remote_state is the local backend.
	c := s.serve("env: []")
	r := c.Reach(run.Failed, "apply", mcptest.Args{"filter": []string{"vpc", "bare"}, "wait_seconds": patience})
	mcptest.Says(t, r.Unit("vpc").Cause, "local state", "remote backend")
	mcptest.Says(t, r.Unit("bare").Cause, "local state")
	s.requireNoApplyJob()
}

func TestDeletingTheEnvironmentWaitsForTheApplyAndDestroysNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("slow", "", heldApply))
	c := s.serve("")
	first := request(c, "vpc")
	s.approve(first)
	outcome(c, first, run.Succeeded)
	before := s.state("vpc")
	mcptest.Says(t, before, "random_id")

	s.approve(request(c, "slow"))
	pod := s.heldPod("apply")
	// Foreground deletion is the harsher one: it collects the children at once.
	s.kubectl(admin, "delete", "mcpenv", "staging", "--cascade=foreground", "--wait=false")
	mcptest.Eventually(t, func() error { return with(s.awaitCondition("staging", "Deleting"), "to finish applying") })
	s.kubectl(admin, "get", "serviceaccount", "mcpenv-staging-apply")

	s.release(pod)
	s.kubectl(admin, "wait", "--for=delete", "mcpenv/staging", "--timeout=3m")
	mcptest.Eventually(t, func() error {
		return without(s.kubectl(admin, "get", "mcpruns,jobs,deployments,services,serviceaccounts,networkpolicies", "--output=name"), "staging")
	})
	if after := s.state("vpc"); after != before {
		t.Errorf("the state changed:\n%s", after)
	}
	mcptest.Says(t, s.state("slow"), `"held"`)
	mcptest.Omits(t, s.state("slow")+s.stateKeys(), "tainted", "tflock")
}

func TestAStateThatCannotBePushedIsRescued(t *testing.T) {
	t.Parallel()
	root := strings.Replace(mcptest.Read(t, mcptest.ProjectRoot(t), "testdata/demo/live/root.hcl"), "use_lockfile = true", "", 1)
	s := newSite(t, mcptest.Files{"live/root.hcl": root})
	c := s.serve("identities: {apply: {envFrom: [{secretRef: {name: state-read}}]}}")
	r := request(c, "vpc")
	uid := s.kubectl(admin, "get", "mcprun", r.Run, "--output=jsonpath={.metadata.uid}")
	s.approve(r)
	mcptest.Says(t, outcome(c, r, run.Failed).Message, "is rescued")

	s.kubectl(admin, "delete", "mcprun", r.Run)
	mcptest.Says(t, s.inOperator(`mcpenv-operator rescued "$(mcpenv-operator rescued | grep `+uid+`)"`), `"random_id"`, "vpc-")
}

func TestAnEvictedApplySavesItsStateAndUnlocks(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("slow", "", strings.Replace(heldApply, "{", "{\n  depends_on = [terraform_data.early]", 1)+`
resource "terraform_data" "early" {}
resource "terraform_data" "never" { depends_on = [terraform_data.held] }`))
	c := s.serve("")
	r := request(c, "slow")
	s.approve(r)
	s.kubectl(admin, "delete", "pod", s.heldPod("apply"), "--wait=false")
	outcome(c, r, run.Failed)
	mcptest.Says(t, s.state("slow"), `"early"`)
	mcptest.Omits(t, s.state("slow")+s.stateKeys(), `"never"`, "tflock")
}

func TestAnApplyPodThatIsLostEndsTheRunWithoutARetry(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("slow", "", heldApply))
	c := s.serve("")
	r := request(c, "slow")
	s.approve(r)
	// A crash: even a forced deletion can leave the pod time to report. exec may die with it.
	pod := s.heldPod("apply")
	_, _ = s.shell(pod, "kill -QUIT 1")
	mcptest.Says(t, outcome(c, r, run.Interrupted).Message, "exit code 2", "may be locked")

	s.kubectl(admin, "wait", "job", r.Run+"-apply-1", "--for=condition=Failed", "--timeout=3m")
	if pods := s.kubectl(admin, "get", "pods", "--selector=mcpenv.dev/component=apply", "--output=name"); pods != "pod/"+pod {
		t.Errorf("want only the pod that crashed, for its log: %s", pods)
	}
}

func with(text, word string) error {
	if !strings.Contains(text, word) {
		return fmt.Errorf("%q is missing from %q", word, text)
	}
	return nil
}

func without(text, word string) error {
	if strings.Contains(text, word) {
		return fmt.Errorf("%q is still in %q", word, text)
	}
	return nil
}
