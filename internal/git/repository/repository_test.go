package repository

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestOpenRefusesWhatGitWouldNotReadAsText(t *testing.T) {
	for _, url := range []string{
		"", "--upload-pack=false", "ext::false", "file:///infra.git", "/infra.git", "git://127.0.0.1/infra.git",
		"git@127.0.0.1:infra.git", "ssh://-oProxyCommand=false/infra.git", "https:///infra.git", "http://127.0.0.1/a\nb",
		"https://reader:s3cret@127.0.0.1/infra.git", "https://s3cret@127.0.0.1/infra.git", "https://reader:s3cret%@127.0.0.1/infra.git",
		"ssh://git:s3cret@127.0.0.1/infra.git", "https://127.0.0.1/infra.git?token=s3cret",
	} {
		t.Run("URL "+url, func(t *testing.T) {
			_, err := Open(t.TempDir(), Git{URL: url, Ref: "main"})
			wantError(t, err, ReasonSourceUnreachable, "source URL")
		})
	}
	for _, ref := range []string{"--upload-pack=false", "main:refs/heads/x", "agent/*", "main~1", "main^", "a..b", "main@{1}", "main\n", "a b"} {
		t.Run("ref "+ref, func(t *testing.T) {
			_, err := Open(t.TempDir(), Git{URL: "http://127.0.0.1/infra.git", Ref: ref})
			wantError(t, err, ReasonRefNotFound, "not a valid git ref")
		})
	}
}

func TestFetchResolvesRefs(t *testing.T) {
	u := newUpstream(t)
	first := u.commit("1")
	u.git("tag", "light")
	u.git("tag", "--message", "v1", "v1")
	u.git("tag", "both")
	u.git("tag", "tree", "HEAD^{tree}")
	u.git("branch", "agent/$(x);é")
	u.git("branch", "decoy/refs/heads/main")
	second := u.commit("2")
	u.git("branch", "both")
	url := serveHTTP(t, u.handler())

	for ref, want := range map[string]string{
		"": second, "main": second, "refs/heads/both": second, "refs/tags/both": first,
		"light": first, "v1": first, "agent/$(x);é": first, first: first, strings.ToUpper(first): first,
	} {
		if got, err := fetch(t, Git{URL: url, Ref: ref}); err != nil || got != want {
			t.Errorf("ref %q: got %q, %v; want %s", ref, got, err, want)
		}
	}
	for ref, mention := range map[string]string{
		"mian": "has no ref", first[:12]: "full commit", strings.Repeat("1", 40): "has no ref",
		"both": "refs/heads/both", "tree": "does not point at a commit",
	} {
		_, err := fetch(t, Git{URL: url, Ref: ref})
		wantError(t, err, ReasonRefNotFound, ref, url, mention)
	}
}

func TestFetchNamesAWrongURL(t *testing.T) {
	stopped := httptest.NewServer(nil)
	stopped.Close()
	for _, url := range []string{stopped.URL + "/infra.git", serveHTTP(t, newUpstream(t).handler()) + "x"} {
		_, err := fetch(t, Git{URL: url, Ref: "main"})
		wantError(t, err, ReasonSourceUnreachable, url)
	}
}

func TestFetchEndsWithItsContext(t *testing.T) {
	asked := make(chan struct{}, 2)
	url := serveHTTP(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done() // Closing the server waits for this, so a transport left running hangs the test.
	}))
	repo := must(Open(t.TempDir(), Git{URL: url, Ref: "main"}))

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-asked; cancel() }()
	if _, err := repo.Fetch(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}

	ctx, cancel = context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := repo.Fetch(ctx)
	wantError(t, err, ReasonSourceUnreachable, url, "in time")
}

func TestFetchIsShallowAndFollowsTheRef(t *testing.T) {
	u := newUpstream(t)
	old, first := u.commit("0"), u.commit("1")
	dir, g := t.TempDir(), Git{URL: serveHTTP(t, u.handler()), Ref: "main"}
	repo := must(Open(dir, g))
	must(repo.Fetch(t.Context()))
	if err := repo.Checkout(t.Context(), old, t.TempDir()); err == nil {
		t.Error("the tip's parent was fetched")
	}

	u.git("reset", "--hard", old)
	rewritten := u.commit("2")
	write(t, filepath.Join(dir, "shallow.lock"), "left by a killed git")
	repo = must(Open(dir, g))
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if got, err := repo.Fetch(t.Context()); err != nil || got != rewritten {
				t.Errorf("got %q, %v; want %s", got, err, rewritten)
			}
		})
		wg.Go(func() {
			if err := repo.Checkout(t.Context(), first, t.TempDir()); err != nil {
				t.Errorf("an earlier tip is gone: %v", err)
			}
		})
	}
	wg.Wait()
}

func TestFetchCommit(t *testing.T) {
	u := newUpstream(t)
	oldest := u.commit("oldest")
	u.git("switch", "--create", "side")
	side := u.commit("side")
	u.git("switch", "main")
	for range recentHistory {
		u.git("commit", "--allow-empty", "--message", "filler")
	}
	parent, tip := u.commit("parent"), u.commit("tip")
	g := Git{URL: serveHTTP(t, u.handler()), Ref: "main"}

	for version, commit := range map[string]string{"tip": tip, "parent": parent, "oldest": oldest} {
		repo, dir := must(Open(t.TempDir(), g)), t.TempDir()
		if err := errors.Join(repo.FetchCommit(t.Context(), commit), repo.Checkout(t.Context(), commit, dir)); err != nil {
			t.Fatalf("%s: %v", version, err)
		}
		if got := string(must(os.ReadFile(filepath.Join(dir, "version")))); got != version {
			t.Errorf("checked out %q, want %q", got, version)
		}
	}

	repo := must(Open(t.TempDir(), g))
	for _, commit := range []string{side, u.git("rev-parse", "HEAD^{tree}"), tip[:12], "main", "--all"} {
		wantError(t, repo.FetchCommit(t.Context(), commit), ReasonCommitNotOnRef, commit, `"main"`)
	}
	// The repository still holds the old tip, but the ref no longer does.
	u.git("reset", "--hard", parent)
	wantError(t, repo.FetchCommit(t.Context(), tip), ReasonCommitNotOnRef, tip)
}
