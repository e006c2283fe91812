//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

func TestWithoutUseThereAreNoTools(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	if got, want := c.ToolNames(), "apply cancel_run catalog check_coverage destroy discover fmt get_outputs get_quickstart get_resource_schema get_run get_state "+
		"list_barrels list_resources migrate_module plan render_config run_order scaffold validate"; got != want {
		t.Errorf("with use, the tools are %q, want %q", got, want)
	}

	s.denied("stranger", `verb "use"`, "mcpenv", "bridge", "staging")
	// An approver may open sessions and port-forwards, so only the verb stands in the way.
	s.denied(reviewer, `this session needs the verb "use"`, "mcpenv", "bridge", "staging")

	// Nor does an approver's own session, or none, open the tools.
	conn := s.connection(reviewer, v1alpha1.VerbApprove)
	list, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, bridge.ServerURL+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	resp, err := conn.Do(list)
	if err == nil {
		resp.Body.Close()
	}
	mcptest.Says(t, fmt.Sprint(err), `needs a session with the verb "use"`)
	out, _ := s.shell(s.serverPod(), "wget -qO- --post-data {} http://localhost:8080/mcp")
	mcptest.Says(t, out, "401")

	// Taking the role away ends a session that is open.
	s.kubectl(admin, "delete", "rolebinding", agent)
	mcptest.Eventually(t, func() error {
		_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "discover"})
		return with(fmt.Sprint(err), `no longer has the verb "use"`)
	})
}

func (s *site) connection(user, verb string) *bridge.Connection {
	rest := config.GetConfigOrDie()
	rest.Impersonate.UserName = user
	cluster, err := bridge.NewCluster(rest, s.namespace)
	if err != nil {
		s.t.Fatal(err)
	}
	conn, err := cluster.Connect(s.t.Context(), "staging", verb)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return conn
}

func TestTheBridgeWorksWithAnyKubeconfig(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.serve("").Close()
	s.kubectl(admin, "create", "serviceaccount", "robot")
	s.kubectl(admin, "create", "rolebinding", "others", "--clusterrole=mcpenv-user", "--group=agents", "--serviceaccount", s.namespace+":robot")

	for user, flags := range map[string][]string{
		s.whoAmI():     nil, // the cluster's kubeconfig has a client certificate
		"group-member": {"--as=group-member", "--as-group=agents", "--as-uid=42"},
		"system:serviceaccount:" + s.namespace + ":robot": {"--kubeconfig", s.tokenKubeconfig(s.kubectl(admin, "create", "token", "robot"))},
	} {
		c := mcptest.Connect(t, &mcp.CommandTransport{Command: s.command(admin, append([]string{"mcpenv", "bridge", "staging"}, flags...)...)}, mcptest.NewProtocol, nil)
		r := c.Call("plan", mcptest.Args{"working_dir": "vpc", "wait_seconds": 0})
		if got := s.kubectl(admin, "get", "mcprun", r.Run, "--output=jsonpath={.spec.requester}"); got != user {
			t.Errorf("the requester is %q, want %q", got, user)
		}
		c.Close()
	}
	if left := s.kubectl(admin, "get", "mcpsessions", "--output=name"); left != "" {
		t.Errorf("the bridges left sessions behind: %s", left)
	}
}

// tokenKubeconfig writes a kubeconfig whose only credential is the token.
func (s *site) tokenKubeconfig(token string) string {
	kubeconfig, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	if err != nil {
		s.t.Fatal(err)
	}
	for name := range kubeconfig.AuthInfos {
		kubeconfig.AuthInfos[name] = &api.AuthInfo{Token: token}
	}
	path := filepath.Join(s.t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*kubeconfig, path); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func TestNothingOutsideThePathIsListedOrRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	if err := os.Symlink("../prod", filepath.Join(s.tree, "live/staging/shortcut")); err != nil {
		t.Fatal(err)
	}
	s.push()
	c := s.serve("")
	for _, tool := range []string{"discover", "render_config", "validate", "run_order", "plan", "apply", "destroy"} {
		if tool != "plan" && tool != "apply" && tool != "destroy" && c.Call(tool, mcptest.Args{"working_dir": "vpc"}).IsError {
			t.Errorf("%s refuses a directory inside the path", tool)
		}
		c.Refused(tool, mcptest.Args{"working_dir": "../prod"}, "../prod", "outside")
		c.Refused(tool, mcptest.Args{"working_dir": "shortcut/vpc"}, "outside")
	}
	mcptest.Omits(t, c.Call("discover", nil).Text, "prod", "shortcut")
	if runs := c.Call("get_run", nil).Runs; len(runs) > 0 {
		t.Errorf("refused calls made runs: %v", runs)
	}

	// A run made by hand passes no tool, so the Job must refuse it.
	s.apply(`{apiVersion: mcpenv.dev/v1alpha1, kind: McpRun, metadata: {name: by-hand},
  spec: {environment: staging, operation: Apply, requester: ` + s.whoAmI() + `, workingDir: ../prod}}`)
	mcptest.Says(t, outcome(c, mcptest.Result{Run: "by-hand"}, run.Failed).Message, "outside")
}

func TestNothingIsGrantedByDefaultAndAGrantNeedsNoRestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("probe", `inputs = {
  bucket = get_env("STATE_BUCKET", "unseen")
  echoed = "[${run_cmd("echo", "ran")}]"
}`, ""))
	c := s.serve("capabilities: []")
	pod := s.serverPod()
	render := func() string {
		return c.Call("render_config", mcptest.Args{"working_dir": "probe", "format": "full"}).Text
	}

	mcptest.Omits(t, c.ToolNames(), "apply", "destroy")
	c.Refused("plan", nil, `"exec" capability`, "spec.capabilities")
	c.Refused("apply", nil, `"apply" capability`)
	mcptest.Says(t, render(), `"bucket":"unseen"`, `"echoed":"[]"`, "spec.allowedCommands")

	s.bind("on-call", "mcpenv-granter")
	changes := make(chan string, 16)
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		s.connectWith(agent, protocol, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes <- protocol }})
	}
	mcptest.Says(t, s.kubectl("on-call", "mcpenv", "grant", "staging", "exec", "env", "apply", "--command", "echo *", "--for", "4h"), "on-call")
	mcptest.Eventually(t, func() error { return with(render(), `"echoed":"[ran]"`) })
	mcptest.Says(t, render()+c.ToolNames(), `"bucket":"state"`, "apply")
	mcptest.Eventually(t, func() error { return with(fmt.Sprint(len(changes) >= 2), "true") })
	mcptest.Says(t, <-changes+<-changes, mcptest.OldProtocol, mcptest.NewProtocol)
	s.denied("on-call", `needs the verb "update"`, "patch", "mcpenv", "staging", "--type=merge", "--patch", `{"spec":{"source":{"path":"live/prod"}}}`)

	s.kubectl("on-call", "mcpenv", "revoke", "staging", "apply")
	mcptest.Eventually(t, func() error { return without(c.ToolNames(), "apply") })
	s.kubectl("on-call", "mcpenv", "revoke", "staging", "--all")
	mcptest.Eventually(t, func() error { return with(render(), `"echoed":"[]"`) })
	s.kubectl("on-call", "mcpenv", "grant", "staging", "exec", "--for", "4s")
	mcptest.Eventually(t, func() error {
		// The log outlives the namespace, so only its last line is surely of this test.
		log := s.kubectl(reviewer, "mcpenv", "audit", "staging")
		return with(log[strings.LastIndex(log, "\n"):], "expiry")
	})
	c.Refused("plan", nil, `"exec" capability`)
	mcptest.Eventually(t, func() error { return without(s.kubectl(agent, "get", "mcpenv"), "exec") })
	mcptest.Says(t, strings.Join(strings.Fields(s.kubectl(reviewer, "mcpenv", "audit", "staging")), " "), "grant on-call apply-env-exec-", "revoke on-call apply-env-exec-")
	mcptest.EventuallySays(t, func() string { return s.kubectl(admin, "get", "events") }, "on-call granted")
	if s.serverPod() != pod {
		t.Error("a grant restarted the server")
	}
}
