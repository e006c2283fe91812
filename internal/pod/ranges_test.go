package pod

import (
	"cmp"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestARangeFetchesTheHistoryOfAllowedRefsOnly(t *testing.T) {
	origin := t.TempDir()
	mcptest.Git(t, origin, "init", "--initial-branch=main")
	add := func(name string) string { return mcptest.Commit(t, mcptest.Write(t, origin, mcptest.Files{name: ""})) }
	first := add("first")
	add(" second")
	add("third")
	mcptest.Git(t, origin, "switch", "--create", "private")
	private := add("private")
	mcptest.Git(t, origin, "switch", "--create", "agent/x", "main")
	add("agent")
	env := protocol.Environment{Name: "staging", URL: mcptest.ServeGit(t, origin), Ref: "main", AllowedRefs: []string{"agent/*"}}
	const patch = "diff --git a/patched b/patched\nnew file mode 100644\n"

	for _, c := range []struct{ ref, patch, from, to, want, refusal string }{
		{from: "main", to: "HEAD"},
		{from: "HEAD~2", to: "@", want: " second,third"},
		{from: "main^^", to: "origin/main~1", want: " second"},
		{from: first[:8], to: "HEAD", want: " second,third"},
		{from: "agent/x~2", to: "agent/x", want: "agent,third"},
		{from: "origin/main", to: "HEAD", patch: patch, want: "patched"},
		{from: "HEAD~1", to: "HEAD", patch: patch, want: "patched,third"},
		{ref: "agent/x", from: "main", to: "HEAD", want: "agent"},
		{ref: "agent/x", from: first, to: "HEAD^", want: " second,third"},
		{from: "private", to: "HEAD", refusal: "spec.source.allowedRefs"},
		{from: "HEAD", to: private, refusal: "names no commit"},
		{from: "HEAD~3", to: "HEAD", refusal: "names no commit"},
		{from: "agent/y", to: "HEAD", refusal: "has no ref"},
		{from: ":/change", to: "HEAD", refusal: "not understood"},
		{from: "main@{1}", to: "HEAD", refusal: "not understood"},
	} {
		t.Run(c.from+"..."+c.to, func(t *testing.T) {
			t.Parallel()
			p := &Pod{WorkDir: t.TempDir()}
			repository := must(p.Repository(env))
			// What was fetched while it was allowed stays in the pod.
			must(must(repository.At("private")).Fetch(t.Context()))
			commit := must(must(repository.At(c.ref)).Fetch(t.Context()))
			checkout := must(CheckOut(t.Context(), repository, env, commit, c.patch, p.WorkDir))

			names, err := checkout.History(c.ref)(t.Context(), c.from, c.to)
			if got := strings.Join(names, ","); got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %q, %v; want %q", got, err, cmp.Or(c.refusal, c.want))
			}
		})
	}
}
