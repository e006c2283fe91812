//go:build e2e

package e2e

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAWrongSourceIsAConditionThatNamesIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.kubectl(admin, "create", "secret", "generic", "stale-login", "--from-literal=username=mcpenv", "--from-literal=password=outdated")
	cases := []struct{ name, change, reason, names string }{
		{"url", `source: {url: "http://git.fixtures.svc/absent.git"}`, v1alpha1.ReasonSourceUnreachable, "absent.git"},
		{"ref", "source: {ref: no-such-branch}", v1alpha1.ReasonRefNotFound, "no-such-branch"},
		{"path", "source: {path: live/nowhere}", v1alpha1.ReasonPathNotFound, "live/nowhere"},
		{"secret", "source: {secretRef: {name: no-such-secret}}", v1alpha1.ReasonSourceSecretInvalid, "no-such-secret"},
		{"login", "source: {secretRef: {name: stale-login}}", v1alpha1.ReasonSourceAuthFailed, "stale-login"},
		{"variables", "identities: {server: {envFrom: [{secretRef: {name: no-variables}}]}}", v1alpha1.ReasonServerFailed, "no-variables"},
		{"account", "identities: {apply: {serviceAccountName: no-such-account}}", v1alpha1.ReasonServiceAccountNotFound, "no-such-account"},
		{"pattern", `allowedCommands: ["jq . | sh"]`, v1alpha1.ReasonInvalidGrants, "jq . | sh"},
	}
	for _, c := range cases {
		s.declare(c.name, c.change)
	}
	for _, c := range cases {
		mcptest.Says(t, s.awaitCondition(c.name, c.reason), c.names)
	}

	s.declare("ref", "")
	s.awaitCondition("ref", v1alpha1.ReasonServing)
	s.kubectl(admin, "create", "serviceaccount", "no-such-account")
	s.awaitCondition("account", v1alpha1.ReasonServing)
}

func TestAMissingIdentitySecretFailsTheRunAndNamesIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("identities: {plan: {envFrom: [{secretRef: {name: no-such-key}}]}}")
	mcptest.Says(t, c.Reach(run.Failed, "plan", mcptest.Args{"wait_seconds": patience}).Message, "no-such-key", "spec.identities.plan")
}

func TestTheEnvironmentFollowsItsRefAndTheBridgeItsServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.serve("source: {interval: 1s}")
	c := s.connect(agent, mcptest.OldProtocol)
	mcptest.Says(t, s.kubectl(agent, "get", "mcpenv"), "READY", "True", s.push()[:7], "exec,env,apply,destroy")
	mcptest.Omits(t, c.Call("discover", nil).Text, "cache")

	mcptest.Write(t, s.tree, unit("cache", "", ""))
	commit := s.push()
	mcptest.Eventually(t, func() error { return with(s.kubectl(agent, "get", "mcpenv"), commit[:7]) })
	mcptest.Says(t, c.Call("discover", nil).Text, "cache")

	s.kubectl(admin, "delete", "pod", s.serverPod())
	mcptest.Eventually(t, func() error {
		// On a slow node, the bridge may give up before the new server has started.
		answer, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "discover"})
		if err != nil {
			return err
		}
		return with(c.Decode(answer, nil).Text, "cache")
	})
}

func TestARunUsesWhatWasJustPushedAndOnlyCommitsOnTheRef(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	first := s.push()
	c := s.serve("source: {interval: 1h}")
	mcptest.Write(t, s.tree, unit("cache", "", `resource "terraform_data" "cache" {}`))
	commit := s.push()
	if r := c.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "cache", "wait_seconds": patience}); r.Commit != commit {
		t.Errorf("planned %s, want %s", r.Commit, commit)
	}

	unmerged := s.kubectl(admin, "exec", "--namespace", "fixtures", "deployment/git", "--", "sh", "-ec", `
		export GIT_DIR=/data/`+s.namespace+`.git
		commit=$(git -c user.name=fixtures -c user.email=fixtures@example.com commit-tree -p main -m unmerged main^{tree})
		git update-ref refs/heads/unmerged $commit && echo $commit`)
	for name, commit := range map[string]string{"ancestor": first, "unmerged": unmerged} {
		s.apply(`{apiVersion: mcpenv.dev/v1alpha1, kind: McpRun, metadata: {name: ` + name + `},
  spec: {environment: staging, operation: Plan, requester: ` + s.whoAmI() + `, workingDir: vpc, commit: "` + commit + `"}}`)
	}
	outcome(c, mcptest.Result{Run: "ancestor"}, run.Succeeded)
	mcptest.Says(t, outcome(c, mcptest.Result{Run: "unmerged"}, run.Failed).Message, unmerged, "main")
}

func TestOutputsOutsideThePathAreReadOnlyIfListed(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("source: {path: live/staging/db}")
	mcptest.Says(t, c.Reach(run.Failed, "plan", mcptest.Args{"wait_seconds": patience}).Units[0].Cause, "live/staging/vpc", "externalDependencies")

	c = s.serve(`source: {path: live/staging/db, externalDependencies: ["live/*/vpc"]}`)
	r := c.Reach(run.Succeeded, "plan", mcptest.Args{"filter": []string{"db..."}, "wait_seconds": patience})
	if len(r.Units) != 1 || r.Units[0].Deferred == "" || r.Appliable {
		t.Errorf("want only db, planned on mocks and not appliable: %s", r.Text)
	}
}

func (s *site) whoAmI() string {
	return s.kubectl(admin, "auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
}
