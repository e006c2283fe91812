package repository

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/git"
)

func TestCheckout(t *testing.T) {
	u := newUpstream(t)
	write(t, filepath.Join(u.dir, "live/unit/script"), "#!/bin/sh\n")
	commit := u.commit("1")
	repo := must(Open(t.TempDir(), Git{URL: serveHTTP(t, u.handler()), Ref: "main"}))
	must(repo.Fetch(t.Context()))
	dir := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "new", "checkout")

	for range 2 {
		if err := errors.Join(os.RemoveAll(dir), repo.Checkout(t.Context(), commit, dir)); err != nil {
			t.Fatal(err)
		}
		got := must(git.Isolated(filepath.Join(dir, "live/unit")).Line(t.Context(), "rev-parse", "--show-toplevel", "HEAD"))
		if want := dir + "\n" + commit; got != want {
			t.Errorf("git says %q, want %q", got, want)
		}
	}
	if err := repo.Checkout(t.Context(), commit, dir); err == nil {
		t.Error("checked out over existing files")
	}
	if mode := must(os.Stat(filepath.Join(dir, "live/unit/script"))).Mode(); mode&0o100 == 0 {
		t.Errorf("the script has mode %v", mode)
	}
	if err := repo.Checkout(t.Context(), tipRef, t.TempDir()); err == nil {
		t.Error("checked out a name that is no commit")
	}
}

func TestRoot(t *testing.T) {
	parent := must(filepath.EvalSymlinks(t.TempDir()))
	top := filepath.Join(parent, "checkout")
	write(t, filepath.Join(top, "live/staging/env.hcl"), "")
	write(t, filepath.Join(parent, "checkout-other/file"), "")
	for link, target := range map[string]string{
		"link": "checkout", "checkout/current": "live/staging", "checkout/out": "../checkout-other", "checkout/loop": "loop",
	} {
		if err := os.Symlink(target, filepath.Join(parent, link)); err != nil {
			t.Fatal(err)
		}
	}
	checkout := filepath.Join(parent, "link")

	for path, want := range map[string]string{"": "", ".": "", "./live/staging/": "live/staging", "current": "live/staging"} {
		if got, err := Root(checkout, path); err != nil || got != filepath.Join(top, want) {
			t.Errorf("path %q: got %q, %v; want %q", path, got, err, want)
		}
	}
	for path, problem := range map[string]string{
		"live/prod": "is not in", "loop": "is not in", "live/staging/env.hcl": "not a directory",
		"../checkout-other": "leaves", "/live": "leaves", "out": "symbolic link",
	} {
		_, err := Root(checkout, path)
		wantError(t, err, ReasonPathNotFound, path, problem)
	}
}
