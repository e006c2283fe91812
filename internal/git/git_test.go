package git_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/git"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func newRepository(t *testing.T) string {
	t.Helper()
	dir := mcptest.Write(t, t.TempDir(), mcptest.Files{"a": t.TempDir()})
	mcptest.Git(t, dir, "init", "--initial-branch=main")
	mcptest.Commit(t, dir)
	return dir
}

func TestNoProgramOfTheRepositoryStarts(t *testing.T) {
	for setting, program := range map[string]string{"core.hooksPath": "", "core.fsmonitor": "post-checkout"} {
		dir, programs := newRepository(t), t.TempDir()
		mark := filepath.Join(programs, "started")
		if err := os.WriteFile(filepath.Join(programs, "post-checkout"), []byte("#!/bin/sh\n: > "+mark), 0o700); err != nil {
			t.Fatal(err)
		}
		mcptest.Git(t, dir, "config", setting, filepath.Join(programs, program))

		for _, runner := range []git.Runner{git.Isolated(dir), git.AsUser(dir)} {
			if err := runner.Run(t.Context(), "checkout", "main"); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := os.Stat(mark); err == nil {
			t.Errorf("%s: the program started", setting)
		}
		err := exec.CommandContext(t.Context(), "git", "-C", dir, "checkout", "main").Run()
		if _, statErr := os.Stat(mark); err != nil || statErr != nil {
			t.Errorf("%s: a plain git does not start the program either: %v, %v", setting, err, statErr)
		}
	}
}

func TestOnlyTheCallerPointsGitAtAnotherRepository(t *testing.T) {
	ours, other := newRepository(t), newRepository(t)
	ourHead, otherHead := mcptest.Git(t, ours, "rev-parse", "HEAD"), mcptest.Git(t, other, "rev-parse", "HEAD")
	t.Setenv("GIT_DIR", filepath.Join(other, ".git"))
	t.Setenv("GIT_OBJECT_DIRECTORY", filepath.Join(other, ".git", "objects"))

	for want, runner := range map[string]git.Runner{
		ourHead:   git.AsUser(ours),
		otherHead: git.AsUser(ours).WithVariables("GIT_DIR=" + filepath.Join(other, ".git")),
	} {
		if got, err := runner.Line(t.Context(), "rev-parse", "--verify", "HEAD^{commit}"); got != want {
			t.Errorf("got %q and %v, want %s", got, err, want)
		}
	}
}

func TestGitUsesOnlyTheProtocolsThatAreNamed(t *testing.T) {
	remote, dir := newRepository(t), t.TempDir()
	for claim, c := range map[string]struct {
		runner   git.Runner
		admitted bool
	}{
		"none is named":           {git.Isolated(dir), false},
		"another is named":        {git.Isolated(dir).WithProtocols("https"), false},
		"it is named":             {git.Isolated(dir).WithProtocols("https", "file"), true},
		"a person's settings":     {git.AsUser(dir), true},
		"a person's, but offline": {git.AsUser(dir).Offline(), false},
	} {
		listing, err := c.runner.Output(t.Context(), "ls-remote", "--", remote)
		failed, ran := errors.AsType[*git.Error](err)
		refused := ran && failed.Says("transport 'file' not allowed")
		if refused == c.admitted || strings.Contains(listing, "refs/heads/main") != c.admitted {
			t.Errorf("%s: got %q and %v", claim, listing, err)
		}
	}
}
