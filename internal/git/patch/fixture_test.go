package patch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("it was admitted")
	}
	mcptest.Says(t, err.Error(), words...)
}

// newRepository returns a repository with the files committed.
func newRepository(t *testing.T, files mcptest.Files) string {
	dir := mcptest.Write(t, must(filepath.EvalSymlinks(t.TempDir())), files)
	mcptest.Git(t, dir, "init", "--initial-branch=main", "--template=")
	mcptest.Commit(t, dir)
	return dir
}

func clone(t *testing.T, dir string, flags ...string) string {
	to := must(filepath.EvalSymlinks(t.TempDir()))
	mcptest.Git(t, to, append(append([]string{"clone", "--template="}, flags...), dir, ".")...)
	return to
}

// everything describes each file under dir, those in .git too.
func everything(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch path := filepath.Join(dir, name); {
		case err != nil || entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			found[name] = "-> " + must(os.Readlink(path))
		case must(entry.Info()).Mode()&0o100 != 0:
			found[name] = "+x " + mcptest.Read(t, path)
		default:
			found[name] = mcptest.Read(t, path)
		}
		return err
	}))
	return found
}

func workFiles(t *testing.T, dir string) map[string]string {
	found := everything(t, dir)
	for name := range found {
		if strings.HasPrefix(name, ".git/") {
			delete(found, name)
		}
	}
	return found
}

func same(t *testing.T, want, got map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
