package patch

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// File is a regular file that a patch creates or changes.
type File struct {
	Content []byte
	Mode    fs.FileMode
}

// Propose returns the patch that would give these files, keyed by absolute path,
// their content in the pod's checkout at top. It changes nothing there.
func Propose(ctx context.Context, top string, files map[string]File) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	d, err := podRepository(top).draft(ctx)
	if err != nil {
		return "", err
	}
	defer d.discard()
	before, err := d.line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	proposed := filepath.Join(d.dir, "files")
	var names strings.Builder
	for path, file := range files {
		name, err := filepath.Rel(top, path)
		if err != nil || !filepath.IsLocal(name) || namesGit(name) {
			return "", fmt.Errorf("%s lies outside the repository or in .git, where no patch can write", path)
		}
		if err := writeFile(filepath.Join(proposed, name), file.Content, 0o600|file.Mode&0o100); err != nil {
			return "", err
		}
		names.WriteString(name + "\x00")
	}
	staging := repository{proposed, d.env}.with("GIT_DIR="+filepath.Join(top, ".git"), "GIT_WORK_TREE="+proposed)
	if _, err := staging.git(ctx, names.String(), "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", fmt.Errorf("make the patch: %w", err)
	}
	return d.diff(ctx, before)
}

// namesGit reports whether a path passes through .git, on any file system.
func namesGit(path string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}
