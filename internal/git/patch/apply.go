package patch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/fspath"
)

// The modes that git gives a link, and the start of a regular file's.
const (
	linkMode    = "120000"
	regularMode = "100"
)

// Apply changes the files and the index of the pod's checkout at top, and
// returns the tree that they now make. After an error, discard the checkout.
func Apply(ctx context.Context, top, text string) (tree string, err error) {
	r := podRepository(top)
	before, err := r.strayLinks(ctx)
	if err != nil {
		return "", err
	}
	if err := r.apply(ctx, text, "--index"); err != nil {
		return "", explain(err, "pull that commit into your checkout and make the patch again")
	}
	// All links are looked at again, since a link can stray by a change to one that it passes through.
	after, err := r.strayLinks(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if after[name] != before[name] {
			return "", fmt.Errorf("the patch makes %q a link to %q, which is in .git or outside the repository; "+
				"remove the link, or have git ignore it", name, after[name])
		}
	}
	return r.line(ctx, "write-tree")
}

// strayLinks returns the targets of the links that lead out of the work tree or into .git, by name.
func (r repository) strayLinks(ctx context.Context) (map[string]string, error) {
	entries, err := r.list(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(r.top())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	stray := map[string]string{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry, linkMode) {
			continue
		}
		_, name, _ := strings.Cut(entry, "\t")
		target, err := root.Readlink(name)
		if err != nil {
			return nil, err
		}
		_, err = root.Stat(name)
		escapes := err != nil && !errors.Is(err, fs.ErrNotExist)
		pointsOutside := !filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
		if escapes || pointsOutside || fspath.PassesThroughGit(target) {
			stray[name] = target
		}
	}
	return stray, nil
}
