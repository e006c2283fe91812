package patch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func creation(name, mode, content string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode %s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%[3]s\n\\ No newline at end of file\n", name, mode, content)
}

const change = "diff --git a/a.hcl b/a.hcl\n--- a/a.hcl\n+++ b/a.hcl\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"

func TestAPatchStaysInItsCheckout(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	origin := newRepository(t, mcptest.Files{"a.hcl": "a = 1\n", "dir/sub/b.hcl": ""})
	for link, target := range map[string]string{"out": outside, "inner": "dir/sub", "twice": "later/../.."} {
		check(t, os.Symlink(target, filepath.Join(origin, "dir", link)))
	}
	mcptest.Commit(t, origin)

	for text, words := range map[string]string{
		creation("../escaped", "100644", "x"):                                   "outside the repository",
		creation("dir/../../escaped", "100644", "x"):                            "outside the repository",
		creation(".git/hooks/post-checkout", "100755", "x"):                     "in .git",
		creation("dir/.GIT/config", "100644", "x"):                              "in .git",
		creation("dir/out/escaped", "100644", "x"):                              "behind a symbolic link",
		creation("link", "120000", outside) + creation("link/x", "100644", "x"): "behind a symbolic link",
		creation("link", "120000", outside):                                     `makes "link" a link`,
		creation("link", "120000", "../missing"):                                `makes "link" a link`,
		creation("link", "120000", ".git/config"):                               `makes "link" a link`,
		creation("link", "120000", "dir/out"):                                   `makes "link" a link`,
		creation("dir/later", "120000", "."):                                    `makes "dir/twice" a link`,
		"diff --git a/a.hcl b/../x\nrename from a.hcl\nrename to ../x\n":        "outside the repository",
		"diff --git a/.git/config b/x\ncopy from .git/config\ncopy to x\n":      ".git/config",
		creation("a.hcl", "100644", "x"):                                        "already exists",
		strings.Replace(change, "-a = 1", "-a = 0", 1):                          "does not apply",
		strings.TrimSuffix(change, "+a = 2\n"):                                  "not a whole git diff",
		"please change a.hcl\n":                                                 "not a whole git diff",
		"diff --git a/a.hcl b/a.hcl\nBinary files a/a.hcl and b/a.hcl differ\n": "git diff --binary",
	} {
		top := clone(t, origin)
		if _, err := Apply(t.Context(), top, text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q, for\n%s", err, words, text)
		}
		if _, err := os.Lstat(filepath.Join(top, "..", "escaped")); err == nil || len(everything(t, outside)) > 0 {
			t.Fatalf("something was written outside for\n%s", text)
		}
	}

	// A link that was committed is the repository's own affair.
	top := clone(t, origin)
	must(Apply(t.Context(), top, change+creation("dir/link", "120000", "../a.hcl")))
	mcptest.Says(t, mcptest.Read(t, top, "dir/link"), "a = 2")
}

func TestAPatchMeansTheSameHoweverItWasSaved(t *testing.T) {
	const blank = " \n\t\n "
	dos := strings.ReplaceAll(change, " = 2\n", " = 2\r\n")
	for saved, want := range map[string]string{
		"\ufeff" + change: change, strings.ReplaceAll(change, "\n", "\r\n"): change, strings.TrimSpace(change): change,
		dos: dos, strings.ReplaceAll(dos, "\n", "\r\n"): dos, blank: "",
	} {
		if got, err := Clean(saved); err != nil || got != want {
			t.Errorf("%q became %q, %v", saved, got, err)
		}
	}
}

func TestAPatchIsBounded(t *testing.T) {
	filler := strings.Repeat("x", MaxBytes-len(change+creation("big", "100644", "")))
	must(Clean(change + creation("big", "100644", filler)))
	_, err := Clean(change + creation("big", "100644", filler+"x"))
	refused(t, err, "2 MiB", "a/big")
	_, err = Clean(strings.Repeat("GIT binary patch\nliteral 40000000\n", 2))
	refused(t, err, "64 MiB")
}
