package fspath_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/fspath"
)

func TestAbsolute(t *testing.T) {
	for path, want := range map[string]string{
		"a.tfvars":       "/repo/unit/a.tfvars",
		"../a.tfvars":    "/repo/a.tfvars",
		"/other/../a.sh": "/a.sh",
		"":               "/repo/unit",
	} {
		if got := fspath.Absolute("/repo/unit", path); got != want {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
	}
}

func TestALinkExistsByItselfAndIsRegularByItsTarget(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "file"), nil, 0o600),
		os.Symlink("file", filepath.Join(dir, "link")),
		os.Symlink("absent", filepath.Join(dir, "dangling")),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]struct{ exists, regular bool }{
		"file":     {true, true},
		"link":     {true, true},
		"dangling": {true, false},
		".":        {true, false},
		"absent":   {false, false},
	} {
		path := filepath.Join(dir, name)
		if exists, regular := fspath.Exists(path), fspath.IsRegular(path); exists != want.exists || regular != want.regular {
			t.Errorf("%s: exists %t, regular %t, want %+v", name, exists, regular, want)
		}
	}
}

func TestOnlyAWholeNamePassesThroughGit(t *testing.T) {
	for path, want := range map[string]bool{
		".git":             true,
		"/repo/.git/hooks": true,
		"unit/.GIT":        true,
		".github/main.yml": false,
		"module.git/a.tf":  false,
	} {
		if got := fspath.PassesThroughGit(path); got != want {
			t.Errorf("%q: got %t, want %t", path, got, want)
		}
	}
}
