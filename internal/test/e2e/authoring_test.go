//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// configured starts the command that `kubectl mcpenv config` prints, as an editor would: elsewhere, and without the shell's KUBECONFIG.
func (s *site) configured(user string) *mcptest.Client {
	s.t.Helper()
	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	if err := json.Unmarshal([]byte(s.kubectl(user, "mcpenv", "config", "staging", "--client=vscode")), &config); err != nil {
		s.t.Fatal(err)
	}
	server := config.Servers["staging"]
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Dir, cmd.Stderr = s.t.TempDir(), os.Stderr
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+server.Env["KUBECONFIG"])
	return mcptest.Connect(s.t, &mcp.CommandTransport{Command: cmd}, mcptest.OldProtocol, nil)
}

func TestAConfiguredClientGetsAPatchFromFmt(t *testing.T) {
	t.Parallel()
	const untidy = "live/staging/app/untidy.hcl"
	s := newSite(t, mcptest.Files{untidy: "a=1\n"})
	s.declare("staging", "")
	s.awaitCondition("staging", v1alpha1.ReasonServing)
	c := s.configured(agent)
	mcptest.Says(t, s.kubectl(admin, "get", "mcpsessions", "--output=json"), `"username": "`+agent+`"`)

	var first, second struct{ Patch string }
	for _, into := range []any{&first, &second} {
		if text := c.Call("fmt", mcptest.Args{"working_dir": "app"}).Text; json.Unmarshal([]byte(text), into) != nil {
			t.Fatal(text)
		}
	}
	if first != second {
		t.Errorf("the first call changed the server's files: then came %q", second.Patch)
	}
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = s.tree, strings.NewReader(first.Patch)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	mcptest.Says(t, mcptest.Read(t, s.tree, untidy), "a = 1")
}
