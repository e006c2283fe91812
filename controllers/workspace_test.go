package controllers_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/git/patch"
	"github.com/mcpenv/mcpenv/internal/kube/session"
	pods "github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
	"github.com/mcpenv/mcpenv/mcp/bridge"
	"github.com/mcpenv/mcpenv/mcp/remote"
)

// hosted is the environment "dev": a real server in this process, on a real repository and the real broker.
type hosted struct {
	*operatortest.Site
	origin, url string
}

func newHosted(t *testing.T, capabilities string) *hosted {
	return hostIn(operatortest.NewSite(t), capabilities)
}

func hostIn(s *operatortest.Site, capabilities string) *hosted {
	t := s.T
	h := &hosted{Site: s, origin: mcptest.Write(t, t.TempDir(), mcptest.Files{
		"live/vpc/terragrunt.hcl": "inputs = {\n  name = \"pushed\"\n}\n", "live/db/terragrunt.hcl": "inputs = {}\n",
	})}
	mcptest.Git(t, h.origin, "init", "--initial-branch=main")
	mcptest.Git(t, h.origin, "config", "receive.denyCurrentBranch", "updateInstead")
	mcptest.Commit(t, h.origin)
	h.Must(h.Create("", operatortest.Environment("dev", fmt.Sprintf(
		`source: {url: %q, path: live, interval: 1h, allowedRefs: ["agent/*"]}, capabilities: [%s]`, mcptest.ServeGit(t, h.origin), capabilities))))

	p := &pods.Pod{Broker: h.ServerPod("dev").Client, WorkDir: t.TempDir()}
	host, err := remote.New(t.Context(), p, slog.New(slog.DiscardHandler))
	h.Must(err)
	server := httptest.NewServer(host.Handler())
	t.Cleanup(server.Close)
	h.url = server.URL
	mcptest.Eventually(t, func() error {
		var env v1alpha1.McpEnvironment
		if h.Must(h.Admin.Get(t.Context(), h.Key("dev"), &env)); env.Status.Source == nil {
			return fmt.Errorf("the source is not fetched: %+v", env.Status)
		}
		return nil
	})
	return h
}

type bearer string

func (b bearer) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultClient.Do(req)
}

// connect goes through a bridge, with a checkout unless that is "".
func (h *hosted) connect(user, checkout string, inner ...bridge.Middleware) *mcptest.Client {
	token, created := session.New(h.Namespace, "dev", v1alpha1.VerbUse, authenticationv1.UserInfo{Username: user}, time.Hour)
	h.Must(h.As(user).Create(h.T.Context(), created))
	if checkout != "" {
		c, err := bridge.OpenCheckout(h.T.Context(), checkout, bearer(token), h.url)
		h.Must(err)
		inner = append(inner, c.Intercept)
	}
	relayEnd, clientEnd := sdk.NewInMemoryTransports()
	go func() { _ = bridge.Relay(h.T.Context(), relayEnd, bearer(token), h.url+"/mcp", inner...) }()
	return mcptest.Connect(h.T, clientEnd, mcptest.NewProtocol, nil)
}

func (h *hosted) clone() string {
	dir := h.T.TempDir()
	mcptest.Git(h.T, dir, "clone", h.origin, ".")
	return dir
}

// branch pushes a branch with one more unit.
func (h *hosted) branch(name, unit string) (commit string) {
	dir := mcptest.Write(h.T, h.clone(), mcptest.Files{"live/" + unit + "/terragrunt.hcl": ""})
	commit = mcptest.Commit(h.T, dir)
	mcptest.Git(h.T, dir, "push", "origin", "HEAD:refs/heads/"+name)
	return commit
}

func newUnit(name, line string) string {
	return fmt.Sprintf("diff --git a/live/%s/terragrunt.hcl b/live/%[1]s/terragrunt.hcl\nnew file mode 100644\n--- /dev/null\n+++ b/live/%[1]s/terragrunt.hcl\n@@ -0,0 +1 @@\n+%s\n", name, line)
}

func requireUnits(t *testing.T, r mcptest.Result, want string) {
	t.Helper()
	var paths []string
	for _, u := range r.Units {
		paths = append(paths, u.Path)
	}
	if got := strings.Join(paths, " "); got != want || r.IsError {
		t.Errorf("the units are %q, want %q: %s", got, want, r.Text)
	}
}

func TestACallChoosesItsRefAndPatchWithinItsGrants(t *testing.T) {
	h := newHosted(t, "exec")
	c := h.connect("user", "")
	h.branch("agent/x", "agent")
	private := h.branch("private", "private")

	for tool, err := range c.Tools(t.Context(), nil) {
		h.Must(err)
		properties := tool.InputSchema.(map[string]any)["properties"].(map[string]any)
		if takes := !strings.HasSuffix(tool.Name, "_run") && !slices.Contains(patch.CatalogTools, tool.Name); (properties["ref"] != nil) != takes || (properties["patch"] != nil) != takes {
			t.Errorf("%s takes %v", tool.Name, properties)
		}
	}
	requireUnits(t, c.Call("discover", mcptest.Args{"ref": "main", "patch": ""}), "db vpc")
	requireUnits(t, c.Call("discover", mcptest.Args{"ref": "agent/x"}), "agent db vpc")
	c.Refused("discover", mcptest.Args{"ref": "private"}, "spec.source.allowedRefs")
	c.Refused("discover", mcptest.Args{"ref": private}, "spec.source.allowedRefs")
	c.Refused("discover", mcptest.Args{"filter": []string{"[private]"}}, "spec.source.allowedRefs")
	c.Refused("discover", mcptest.Args{"ref": "agent/y"}, "has no ref")
	c.Refused("discover", mcptest.Args{"ref": "agent/x:y"}, "not a valid git ref")
	c.Refused("discover", mcptest.Args{"ref": 1}, "ref must be a string")
	c.Refused("discover", mcptest.Args{"patch": newUnit("new", "")}, `"patch" capability`)

	h.Must(h.Patch("granter", &v1alpha1.McpEnvironment{}, "dev", "spec: {grants: [{name: edit, capabilities: [patch]}]}"))
	both := mcptest.Args{"ref": "agent/x", "patch": newUnit("new", ""), "filter": []string{"[main]"}}
	mcptest.Eventually(t, func() error {
		if r := c.Call("discover", both); r.IsError {
			return fmt.Errorf("still refused: %s", r.Text)
		}
		return nil
	})
	requireUnits(t, c.Call("discover", both), "agent new")
	requireUnits(t, c.Call("discover", mcptest.Args{"patch": newUnit("new", "# "+strings.Repeat("<", 2<<20-200))}), "db new vpc")
	c.Refused("discover", mcptest.Args{"patch": newUnit("new", strings.Repeat("<", 2<<20))}, "2 MiB")
	c.Refused("discover", mcptest.Args{"patch": newUnit("new", "") + newUnit("vpc", "")}, "does not apply", "live/vpc/terragrunt.hcl")
	c.Refused("discover", mcptest.Args{"patch": newUnit("../.git", "")}, "in .git")
	requireUnits(t, c.Call("discover", nil), "db vpc")
}

func TestCallersWithDifferentPatchesNeverSeeEachOthersFiles(t *testing.T) {
	h := newHosted(t, "patch")
	var callers sync.WaitGroup
	for _, user := range []string{"user", "admin"} {
		c := h.connect(user, "")
		for i := range 3 {
			callers.Go(func() {
				own := fmt.Sprint("by-", user, i)
				patch := newUnit(own, "") + newUnit("both", fmt.Sprintf("inputs = { owner = %q }", own))
				for range 2 {
					requireUnits(t, c.Call("discover", mcptest.Args{"patch": patch}), "both "+own+" db vpc")
					mcptest.Says(t, c.Call("render_config", mcptest.Args{"patch": patch, "working_dir": "both", "format": "full"}).Text, `"owner":"`+own)
					requireUnits(t, c.Call("discover", nil), "db vpc")
				}
			})
		}
	}
	callers.Wait()

	// The others' checkouts lie beside this one.
	spy := newUnit("spy", `inputs = { seen = fileset("${get_repo_root()}/../..", "*/*/live/*/*") }`)
	h.connect("user", "").Refused("render_config", mcptest.Args{"patch": spy, "working_dir": "spy", "format": "full"}, "is not allowed")
}

func TestABridgeSendsWhatTheCheckoutAddsToTheServersHistory(t *testing.T) {
	h := newHosted(t, "exec, apply, patch")
	dir := h.clone()
	c := h.connect("user", dir)
	startApply := func() mcptest.Result { return c.Call("apply", mcptest.Args{"wait_seconds": 0}) }
	requireUnpatched := func(r mcptest.Result) {
		t.Helper()
		if r.IsError {
			t.Fatal(r.Text)
		}
		if spec := h.AwaitRun(r.Run, v1alpha1.PhasePlanning, "").Spec; spec.PatchDigest != "" || spec.Commit != mcptest.Git(t, h.origin, "rev-parse", "main") {
			t.Errorf("the run has %+v", spec)
		}
	}

	mcptest.Commit(t, mcptest.Write(t, dir, mcptest.Files{"live/committed/terragrunt.hcl": "", ".gitignore": "ignored/\n"}))
	mcptest.Write(t, dir, mcptest.Files{"live/new/terragrunt.hcl": "", "live/ignored/terragrunt.hcl": ""})
	requireUnits(t, c.Call("discover", nil), "committed db new vpc")
	requireUnits(t, c.Call("discover", mcptest.Args{"ref": "main"}), "db vpc")
	refused := startApply()
	mcptest.Says(t, refused.Text+refused.Notes, "patched workspace", "commit the changes", ".gitignore, live/committed/terragrunt.hcl, live/new/terragrunt.hcl")

	// Another's push, which this checkout has not fetched, is not undone.
	h.branch("main", "theirs")
	behind := c.Call("discover", nil)
	requireUnits(t, behind, "committed db new theirs vpc")
	mcptest.Says(t, behind.Notes, "lacks commits")

	mcptest.Commit(t, dir)
	mcptest.Git(t, dir, "pull", "--rebase")
	mcptest.Git(t, dir, "push")
	requireUnpatched(startApply())

	h.branch("main", "later")
	requireUnpatched(startApply())

	// The same files by another commit, as after a squash merge.
	mcptest.Commit(t, mcptest.Write(t, dir, mcptest.Files{"live/later/terragrunt.hcl": ""}))
	mcptest.Commit(t, dir)
	running := startApply()
	requireUnpatched(running)

	mcptest.Git(t, dir, "checkout", "--orphan", "unrelated")
	mcptest.Commit(t, dir)
	c.Refused("discover", nil, "shares no recent commit", "git pull")
	if r := c.Call("get_run", mcptest.Args{"run": running.Run}); r.IsError {
		t.Errorf("a run cannot be followed from a broken checkout: %s", r.Text)
	}
}

func TestABridgeWritesAReturnedPatchUnlessTheFileWasEditedMeanwhile(t *testing.T) {
	h := newHosted(t, "patch")
	const file, messy, tidy = "live/new/terragrunt.hcl", "inputs={a=1}\n", "inputs = { a = 1 }\n"
	dir := mcptest.Write(t, h.clone(), mcptest.Files{file: messy})
	index := mcptest.Read(t, dir, ".git/index")
	requireFile := func(want string) {
		t.Helper()
		if got := mcptest.Read(t, dir, file); got != want || mcptest.Read(t, dir, ".git/index") != index {
			t.Errorf("the file holds %q, want %q and the same index", got, want)
		}
	}
	c := h.connect("user", dir)

	mcptest.Says(t, c.Call("fmt", mcptest.Args{"check": true}).Text, "new/terragrunt.hcl")
	mcptest.Says(t, c.Call("fmt", mcptest.Args{"patch": newUnit("new", "inputs={a=1}")}).Text, `"patch":`)
	requireFile(messy)

	formatted := c.Call("fmt", nil)
	mcptest.Says(t, formatted.Notes, "are written", file)
	mcptest.Omits(t, formatted.Text, `"patch":`)
	requireFile(tidy)

	mcptest.Write(t, dir, mcptest.Files{file: messy})
	const edited = "inputs={a=2}\n"
	h.connect("user", dir, func(next bridge.Exchange) bridge.Exchange {
		return func(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
			if request.Method == "tools/call" {
				defer func() { _ = os.WriteFile(filepath.Join(dir, file), []byte(edited), 0o600) }()
			}
			return next(ctx, request)
		}
	}).Refused("fmt", nil, "nothing was written", "edited meanwhile")
	requireFile(edited)
}
