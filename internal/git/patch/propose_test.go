package patch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAProposedPatchGivesTheFilesAndChangesNothingItself(t *testing.T) {
	t.Parallel()
	top := clone(t, newRepository(t, mcptest.Files{
		"a.hcl": "a=1\n", "same.hcl": "x\n", "dos.hcl": "a=1\r\n", "converted.bat": "one\ntwo\n", "latin.hcl": "# caf\xe9\na=1\n",
		".gitattributes": "*.bat text eol=crlf\n", ".gitignore": "*.lock\n",
	}))
	want, files := workFiles(t, top), map[string]File{}
	for name, content := range map[string]string{
		"a.hcl": "a = 1\n", "same.hcl": "x\n", "dos.hcl": "a = 1\r\n", "converted.bat": "one\r\n2\r\n", "latin.hcl": "# caf\xe9\na = 1\n",
		"new unit/é \"*\".hcl": "no newline", "empty": "", "ignored.lock": "x\n", "image": "\x00\x01", "run.sh": "+x #!/bin/sh\n",
	} {
		file := File{Content: []byte(content), Mode: 0o644}
		if script, ok := strings.CutPrefix(content, "+x "); ok {
			file = File{Content: []byte(script), Mode: 0o755}
		}
		want[name], files[filepath.Join(top, name)] = content, file
	}
	before := everything(t, top)

	text := must(Propose(t.Context(), top, files))
	same(t, before, everything(t, top))
	mcptest.Says(t, text, "+a = 1\n", "+2\n")
	mcptest.Omits(t, text, "same.hcl")
	if !utf8.ValidString(text) {
		t.Errorf("JSON cannot carry %q", text)
	}
	check(t, podRepository(top).apply(t.Context(), text))
	same(t, want, workFiles(t, top))
}

func TestNoPatchIsProposedForWhatGitCannotHold(t *testing.T) {
	t.Parallel()
	top := newRepository(t, mcptest.Files{"dir/a.hcl": ""})
	check(t, os.Symlink("dir", filepath.Join(top, "link")))
	mcptest.Commit(t, top)
	for name, words := range map[string]string{
		"../outside": "outside the repository", ".git/config": ".git", "dir/.GIT/config": ".git",
		"link/b.hcl": "both a file and as a directory", "dir/a.hcl/b": "both a file and as a directory",
	} {
		_, err := Propose(t.Context(), top, map[string]File{filepath.Join(top, name): {}})
		refused(t, err, words)
	}
	_, err := Propose(t.Context(), top, map[string]File{filepath.Join(top, "big"): {Content: []byte(strings.Repeat("x", MaxBytes))}})
	refused(t, err, "2 MiB", "a/big")
}
