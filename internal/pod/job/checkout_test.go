package job

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAJobChecksItsRefAndPatchItself(t *testing.T) {
	origin := t.TempDir()
	mcptest.Git(t, origin, "init", "--initial-branch=main")
	commit := mcptest.Commit(t, origin)
	mcptest.Git(t, origin, "branch", "other")
	env := protocol.Environment{Name: "staging", URL: mcptest.ServeGit(t, origin), Ref: "main"}
	patch := []byte("diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+patched\n")
	digest := run.PatchDigest(patch)
	newJob := func(request run.Request, patch []byte) *job {
		return &job{Pod: &pod.Pod{WorkDir: t.TempDir()}, Assignment: protocol.Assignment{Environment: env, Commit: commit, Request: request, Patch: patch}}
	}

	for words, j := range map[string]*job{
		"allowedRefs":       newJob(run.Request{Operation: run.Plan, Ref: "other"}, nil),
		"patched workspace": newJob(run.Request{Operation: run.Apply, PatchDigest: digest}, patch),
		"not in the store":  newJob(run.Request{Operation: run.Plan, PatchDigest: digest}, nil),
		"altered":           newJob(run.Request{Operation: run.Apply}, patch),
	} {
		_, err := j.workspace(t.Context())
		if fetched, _ := os.ReadDir(j.WorkDir); err == nil || len(fetched) > 0 {
			t.Fatalf("%s: got %v after fetching %v", words, err, fetched)
		}
		mcptest.Says(t, err.Error(), words)
	}

	checkout, err := newJob(run.Request{Operation: run.Plan, PatchDigest: digest}, patch).workspace(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	mcptest.Says(t, mcptest.Read(t, checkout.Top, "new"), "patched")
}

func TestACheckoutHasItsNameBesideThePodsOwnDirectories(t *testing.T) {
	origin := mcptest.Write(t, t.TempDir(), mcptest.Files{"file": "committed"})
	mcptest.Git(t, origin, "init", "--initial-branch=main")
	commit, url := mcptest.Commit(t, origin), mcptest.ServeGit(t, origin)
	for name, want := range map[string]string{
		"": "repository", "repository": "repository", "infra": "checkout/infra", "git": "checkout/git", "checkout": "checkout/checkout", "-my repo": "checkout/-my repo",
	} {
		env := protocol.Environment{Name: "staging", URL: url, Ref: "main", CheckoutName: name}
		j := &job{Pod: &pod.Pod{WorkDir: t.TempDir()}, Assignment: protocol.Assignment{Environment: env, Commit: commit, Request: run.Request{Operation: run.Plan}}}
		checkout, err := j.workspace(t.Context())
		if err != nil {
			t.Fatalf("%q: %v", name, err)
		}
		if checkout.Top != filepath.Join(j.WorkDir, want) {
			t.Errorf("%q is checked out in %s, want %s", name, checkout.Top, want)
		}
		mcptest.Says(t, mcptest.Read(t, j.WorkDir, "repository/file"), "committed")
	}
}
