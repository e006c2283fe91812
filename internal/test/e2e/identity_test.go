//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// writeState applies a module of its own with the pod's credentials.
const writeState = `mkdir /tmp/own && cd /tmp/own && cat >main.tf <<TF
terraform {
  backend "s3" {
    bucket = "state"
    key    = "$STATE_PREFIX/written-by-hand"
    region = "us-east-1"

    endpoints                   = { s3 = "$STATE_ENDPOINT" }
    use_path_style              = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }
}
output "written" { value = true }
TF
tofu init -no-color >/dev/null && tofu apply -no-color -auto-approve`

func TestEachPodHasItsOwnIdentityAndNoKubernetesRight(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("slow", `inputs = { held = run_cmd("sh", "-c", "`+hold+`") }`, heldApply))
	c := s.serve(`allowedCommands: ["sh -c *"]`)

	server := s.serverPod()
	s.requirePowerless(server)
	variables, _ := s.shell(server, "env")
	mcptest.Says(t, variables, "STATE_BUCKET")
	mcptest.Omits(t, variables, "AWS_ACCESS_KEY_ID")

	r := c.Call("apply", mcptest.Args{"working_dir": "slow", "wait_seconds": 0})
	plan := s.heldPod("plan")
	s.requirePowerless(plan)
	out, err := s.shell(plan, writeState)
	if err == nil {
		t.Fatalf("the plan identity wrote state:\n%s", out)
	}
	mcptest.Says(t, out, "403")
	s.release(plan)
	mcptest.Eventually(t, func() error {
		return with(c.Call("get_run", mcptest.Args{"run": r.Run}).Phase, string(run.AwaitingApproval))
	})
	s.requireNoState()
	mcptest.Omits(t, s.kubectl(admin, "get", "pods,jobs", "--output=yaml"), "state-write")

	s.approve(r)
	apply := s.heldPod("apply")
	s.requirePowerless(apply)
	mcptest.Omits(t, s.kubectl(admin, "get", "pod", apply, "--output=yaml"), "state-read")
	if _, err := s.shell(apply, writeState); err != nil {
		t.Fatalf("the same script must work with the apply identity: %v", err)
	}
	s.release(apply)
	outcome(c, r, run.Succeeded)
}

// requirePowerless tries all that the pod holds on the Kubernetes API.
func (s *site) requirePowerless(pod string) {
	s.t.Helper()
	tokens, err := s.shell(pod, "find /run/ /var/run/ -name token -type l 2>/dev/null | sed s,^/run,/var/run, | sort -u")
	if err != nil || tokens != protocol.TokenFile {
		s.t.Fatalf("pod %s holds the tokens %q, want only the broker's: %v", pod, tokens, err)
	}
	token, _ := s.shell(pod, "cat "+protocol.TokenFile)
	s.denied(admin, "You must be logged in", "get", "--raw=/api", "--kubeconfig", s.tokenKubeconfig(token))

	// Even a token for the API would give no more than any account has.
	rights := func(account string) string {
		return s.kubectl("system:serviceaccount:"+s.namespace+":"+account, "auth", "can-i", "--list")
	}
	account := s.kubectl(admin, "get", "pod", pod, "--output=jsonpath={.spec.serviceAccountName}")
	if !strings.HasPrefix(account, "mcpenv-staging-") || rights(account) != rights("default") {
		s.t.Errorf("pod %s runs as %s, which may:\n%s", pod, account, rights(account))
	}
}
