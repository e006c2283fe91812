package patch

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/fspath"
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
		if err != nil || !filepath.IsLocal(name) || fspath.PassesThroughGit(name) {
			return "", fmt.Errorf("%s lies outside the repository or in .git, where no patch can write", path)
		}
		// Git keeps no more of a mode than whether the owner may execute.
		mode := 0o600 | file.Mode&0o100
		if err := writeFile(filepath.Join(proposed, name), file.Content, mode); err != nil {
			return "", err
		}
		names.WriteString(name + "\x00")
	}
	// The proposed files stand in for the work tree, so the checkout stays as it is.
	staging := repository{d.runner.WithVariables("GIT_DIR="+filepath.Join(top, ".git"), "GIT_WORK_TREE="+proposed)}
	staging.runner.Dir = proposed
	if _, err := staging.pipe(ctx, names.String(), "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", fmt.Errorf("make the patch: %w", err)
	}
	return d.diff(ctx, before)
}
