//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sopstest"
)

func TestANamedProgramReachesItsWorkspaceAndNoSecretOfThePod(t *testing.T) {
	t.Parallel()
	// What each command must come to in the server, and in a Job.
	attempts := map[string][3]string{
		"own":     {"cat main.tf", "yes", "yes"},
		"git":     {"git status", "yes", "yes"},
		"scratch": {"touch $TMPDIR/file", "yes", "yes"},
		"volume":  {"cat /keys/username", "yes", "yes"},
		"change":  {"touch file", "no", "yes"},
		"others":  {"ls /workspace", "no", "yes"},
		"token":   {"cat " + protocol.TokenFile, "no", "no"},
		"source":  {"cat " + protocol.SourceSecretDir + "/password", "no", "no"},
		"detour":  {"cat /proc/1/root" + protocol.TokenFile, "no", "no"},
		"environ": {"cat /proc/1/environ", "no", "no"},
	}
	var script string
	for name, attempt := range attempts {
		script += fmt.Sprintf("%s >/dev/null 2>&1 && echo %s=yes || echo %[2]s=no\n", attempt[0], name)
	}
	files := unit("probe", `inputs = { found = run_cmd("sh", "probe.sh") }`, "variable \"found\" {}\noutput \"found\" { value = var.found }")
	files["live/staging/probe/probe.sh"] = script
	s := newSite(t, files)
	const volumes = "{volumes: [{mountPath: /keys, secretRef: {name: keys}}]}"
	s.kubectl(admin, "create", "secret", "generic", "keys", "--from-literal=username=someone")
	c := s.serve(`{allowedCommands: ["sh probe.sh"], identities: {server: ` + volumes + `, plan: ` + volumes + `}}`)

	inServer := c.Call("render_config", mcptest.Args{"working_dir": "probe", "format": "full"}).Text
	inJob := s.kubectl(agent, "mcpenv", "show", c.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "probe", "wait_seconds": patience}).Run)
	for name, attempt := range attempts {
		mcptest.Says(t, inServer, name+"="+attempt[1])
		mcptest.Says(t, inJob, name+"="+attempt[2])
	}
}

func TestAValueThatTheServerCannotDecryptComesFromOneJob(t *testing.T) {
	t.Parallel()
	const secret = "planted-in-a-sops-file"
	key, _ := age.GenerateX25519Identity()
	files := unit("app", `inputs = { for name in ["a", "b"] : name => yamldecode(sops_decrypt_file("${name}.yaml")).password }`, "")
	for _, name := range []string{"a", "b"} {
		files["live/staging/app/"+name+".yaml"] = sopstest.Encrypt(t, key, "x.yaml", "password: "+secret+name)
	}
	s := newSite(t, files)
	s.kubectl(admin, "create", "secret", "generic", "age", "--from-literal=SOPS_AGE_KEY="+key.String())
	c := s.serve("{capabilities: [env, sops], identities: {plan: {envFrom: [{secretRef: {name: age}}]}}}")
	runs := func() []string { return strings.Fields(s.kubectl(admin, "get", "mcpruns", "--output=name")) }
	mcptest.Says(t, c.Call("validate", nil).Text, `"valid":true`, "counts as unknown", `needs the \"exec\" capability`)
	if len(runs()) > 0 {
		t.Fatal("a Job ran without exec")
	}

	s.kubectl(admin, "mcpenv", "grant", "staging", "exec", "sensitive")
	mcptest.Eventually(t, func() error { return without(c.Call("validate", nil).Text, "degraded") })
	render := mcptest.Args{"working_dir": "app", "format": "full"}
	mcptest.Says(t, c.Call("render_config", render).Text, `"a":"(sensitive)"`, `"b":"(sensitive)"`)
	render["include_sensitive"] = true
	mcptest.Says(t, c.Call("render_config", render).Text, secret+"a", secret+"b")
	if made := runs(); len(made) != 1 {
		t.Fatalf("want one run for the workspace, got %v", made)
	}
	_, name, _ := strings.Cut(runs()[0], "/")
	if _, err := c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "mcpenv://runs/" + name + "/1/plan/" + run.ValuesArtifact}); with(fmt.Sprint(err), "holds secrets") != nil {
		t.Errorf("a caller asked for the values, and got %v", err)
	}
	mcptest.Omits(t, s.kubectl(admin, "get", "mcpruns,events", "--output=yaml")+s.logs("--selector=mcpenv.dev/environment", "--tail=-1"), secret)

	s.kubectl(admin, "mcpenv", "revoke", "staging", "exec")
	mcptest.EventuallySays(t, func() string { return c.Call("render_config", render).Text }, `needs the "exec" capability`)
}
