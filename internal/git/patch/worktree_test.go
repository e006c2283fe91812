package patch

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// carry makes in a new clone of origin what the work tree differs by, and requires that this leaves the work tree alone.
func carry(t *testing.T, origin, dir string) (top string, text string) {
	t.Helper()
	before := everything(t, dir)
	diff := must(must(OpenWorkTree(t.Context(), dir)).Diff(t.Context(), mcptest.Git(t, origin, "rev-parse", "HEAD")))
	same(t, before, everything(t, dir))
	if top = clone(t, origin); diff.Patch == "" {
		return top, ""
	}
	if !utf8.ValidString(diff.Patch) {
		t.Errorf("JSON cannot carry %q", diff.Patch)
	}
	if tree := must(Apply(t.Context(), top, must(Clean(diff.Patch)))); tree != diff.Tree {
		t.Errorf("the patch makes the tree %s, not %s", tree, diff.Tree)
	}
	return top, diff.Patch
}

func TestADifferenceHoldsAllThatACommitWould(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a line that moves\n", 100)
	origin := newRepository(t, mcptest.Files{"committed": "0\n", "staged": "0\n", "edited": "0\n", "gone": "0\n", "old": long, "script": "", ".gitignore": "*.secret\n"})
	dir := clone(t, origin)
	if _, text := carry(t, origin, dir); text != "" {
		t.Errorf("a clean clone differs by %s", text)
	}

	mcptest.Commit(t, mcptest.Write(t, dir, mcptest.Files{"committed": "1\n"}))
	mcptest.Git(t, mcptest.Write(t, dir, mcptest.Files{"staged": "1\n", "forced.secret": "1\n"}), "add", "--force", "staged", "forced.secret")
	mcptest.Write(t, dir, mcptest.Files{"staged": "2\n", "edited": "1\n", "new/file": "1\n", "key.secret": "hidden"})
	check(t, errors.Join(
		os.Remove(filepath.Join(dir, "gone")), os.Rename(filepath.Join(dir, "old"), filepath.Join(dir, "new/name")),
		os.Chmod(filepath.Join(dir, "script"), 0o700), os.Symlink("edited", filepath.Join(dir, "link")),
	))
	for setting, value := range map[string]string{"diff.noprefix": "true", "color.ui": "always", "diff.external": "false", "diff.context": "0", "core.splitIndex": "true"} {
		mcptest.Git(t, dir, "config", setting, value)
	}
	mcptest.Git(t, dir, "update-index", "--split-index")

	top, text := carry(t, origin, dir)
	want := workFiles(t, dir)
	delete(want, "key.secret")
	same(t, want, workFiles(t, top))
	mcptest.Omits(t, text, "hidden", "a line that moves")
	if got, want := Summary(text), "committed, edited, forced.secret, gone, link, new/file, new/name, script, staged"; got != want {
		t.Errorf("the summary is %q", got)
	}
}

func TestRandomEditsArriveByteForByte(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "b c", "dir/é", "dir/\"q\"", "-x", "dir/sub/tab\t", "*"}
	pieces := []string{"a = 1\n", "b\r\n", "\n", "trailing \n", "caf\xe9", "\x00", "\ufeff", "diff --git a/a b/a\n", "-- \n", "literal 99999999999\n"}
	scramble := func(dir string) {
		for _, name := range names {
			var content string
			for range random.IntN(5) {
				content += pieces[random.IntN(len(pieces))]
			}
			switch path := filepath.Join(dir, name); random.IntN(4) {
			case 0:
				check(t, os.RemoveAll(path))
			case 1, 2:
				mcptest.Write(t, dir, mcptest.Files{name: content})
				check(t, os.Chmod(path, os.FileMode(0o600|random.IntN(2)<<6)))
			}
		}
	}
	dir := newRepository(t, nil)
	for range 15 {
		origin := clone(t, dir)
		scramble(dir)
		top, _ := carry(t, origin, dir)
		same(t, workFiles(t, dir), workFiles(t, top))
		mcptest.Commit(t, dir)
	}
}

func TestACheckoutThatConvertsLineEndingsKeepsThemToItself(t *testing.T) {
	t.Parallel()
	origin := newRepository(t, mcptest.Files{"a.hcl": "a = 1\n", "b.hcl": "b = 1\n"})
	dir := clone(t, origin, "--config=core.autocrlf=true")
	mcptest.Write(t, dir, mcptest.Files{"b.hcl": "b = 2\r\n"})
	top, _ := carry(t, origin, dir)
	same(t, mcptest.Files{"a.hcl": "a = 1\n", "b.hcl": "b = 2\n"}, workFiles(t, top))

	check(t, must(OpenWorkTree(t.Context(), dir)).Apply(t.Context(), change))
	same(t, mcptest.Files{"a.hcl": "a = 2\r\n", "b.hcl": "b = 2\r\n"}, workFiles(t, dir))
}

func TestASparseCheckoutAddsItsNewFilesAndDeletesNone(t *testing.T) {
	t.Parallel()
	files := mcptest.Files{"live/app/a.hcl": "a = 1\n", "other/b.hcl": "b = 1\n"}
	origin := newRepository(t, files)
	dir := clone(t, origin)
	mcptest.Git(t, dir, "sparse-checkout", "set", "--cone", "--sparse-index", "live/app")
	check(t, must(OpenWorkTree(t.Context(), dir)).Apply(t.Context(), creation("live/new/c.hcl", "100644", "c = 1")))
	files["live/new/c.hcl"] = "c = 1"
	top, _ := carry(t, origin, dir)
	same(t, files, workFiles(t, top))
}

func TestAReturnedPatchWritesAllOrNothing(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	dir := newRepository(t, mcptest.Files{"a.hcl": "a = 1\n", "b.hcl": "b = 1\n", ".gitignore": "ignored*\n"})
	mcptest.Write(t, dir, mcptest.Files{"b.hcl": "b = 1 # edited meanwhile\n", "untracked": "mine", "ignored": "mine"})
	check(t, errors.Join(os.Symlink(outside, filepath.Join(dir, "out")), os.Symlink(outside, filepath.Join(dir, "ignored-out"))))
	tree, before := must(OpenWorkTree(t.Context(), dir)), everything(t, dir)

	for text, words := range map[string]string{
		strings.NewReplacer("a.hcl", "b.hcl", "a =", "b =").Replace(change): "edited meanwhile",
		creation("untracked", "100644", "x"):                                "already exists",
		creation("ignored", "100644", "x"):                                  "already exists",
		creation("ignored/file", "100644", "x"):                             "in the way",
		creation("../escaped", "100644", "x"):                               "outside the repository",
		creation(".git/hooks/pre-commit", "100755", "x"):                    "in .git",
		creation("out/escaped", "100644", "x"):                              "behind a symbolic link",
		creation("ignored-out/escaped", "100644", "x"):                      "behind a symbolic link",
		creation("link", "120000", "a.hcl"):                                 "no tool does",
		"diff --git a/b.hcl b/c.hcl\nrename from b.hcl\nrename to c.hcl\n":  "no tool does",
	} {
		if err := tree.Apply(t.Context(), change+text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q, for\n%s", err, words, text)
		}
		same(t, before, everything(t, dir))
		same(t, mcptest.Files{}, everything(t, outside))
	}

	check(t, tree.Apply(t.Context(), change+creation("unit/run.sh", "100755", "x")))
	before["a.hcl"], before["unit/run.sh"] = "a = 2\n", "+x x"
	same(t, before, everything(t, dir))
}

func TestTheBaseIsTheLastCommitInCommon(t *testing.T) {
	t.Parallel()
	origin := newRepository(t, nil)
	shared := mcptest.Commit(t, origin)
	dir := clone(t, origin)
	fetched := mcptest.Commit(t, mcptest.Write(t, origin, mcptest.Files{"theirs": "1"}))
	mcptest.Git(t, dir, "fetch")
	unknown := mcptest.Commit(t, origin)
	mcptest.Commit(t, mcptest.Write(t, dir, mcptest.Files{"ours": "1"}))
	unrelated := mcptest.Git(t, dir, "commit-tree", "-m", "root", "HEAD^{tree}")
	tree := must(OpenWorkTree(t.Context(), dir))

	for want, cases := range map[string][][]string{
		shared: {{shared}, {fetched}, {unknown, fetched, shared}},
		"":     {{unknown}, {unrelated}},
	} {
		for _, commits := range cases {
			if got, err := tree.Base(t.Context(), commits); err != nil || got != want {
				t.Errorf("of %v got %q, %v; want %q", commits, got, err, want)
			}
		}
	}
}

func TestALinkedWorkTreeServesWhateverAHookPointsGitAt(t *testing.T) {
	origin, dir := newRepository(t, mcptest.Files{"a.hcl": "a = 1\n"}), t.TempDir()
	mcptest.Git(t, origin, "worktree", "add", "--detach", dir)
	t.Setenv("GIT_DIR", filepath.Join(origin, ".git"))
	t.Setenv("GIT_WORK_TREE", origin)
	before := everything(t, origin)
	_, text := carry(t, origin, mcptest.Write(t, dir, mcptest.Files{"a.hcl": "a = 2\n"}))
	mcptest.Says(t, text, "+a = 2")
	same(t, before, everything(t, origin))
}

func TestWhatIsNoWorkTreeOrTooLargeIsRefused(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, mcptest.Files{"live/a.hcl": ""})
	for path, words := range map[string]string{t.TempDir(): "no git work tree", dir + "/live": fmt.Sprint("name ", dir), dir + "/.git": "no git work tree", dir + "/x": "no such file"} {
		_, err := OpenWorkTree(t.Context(), path)
		refused(t, err, words)
	}
	check(t, os.Truncate(filepath.Join(dir, "live/a.hcl"), maxFileBytes+1))
	_, err := must(OpenWorkTree(t.Context(), dir)).Diff(t.Context(), "HEAD")
	refused(t, err, "64 MiB", "live/a.hcl")
}
