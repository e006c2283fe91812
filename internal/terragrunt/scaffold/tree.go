package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

const (
	maxFiles     = 10_000
	maxTreeBytes = 64 << 20
	maxTreeDepth = 32
)

// tree is the directory that a source names before //. Nothing outside it is read.
type tree struct {
	root *os.Root
	// dir is the slash path of what the source names after //.
	dir string
	// address is pinned if it can be.
	address address
}

// resolve follows the symlinks in name, and refuses those that lead out or into .git.
func (t *tree) resolve(name string) (string, fs.FileInfo, error) {
	if _, err := t.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s in %s: %w", name, t.address.root, fs.ErrNotExist)
	}
	top := t.root.Name()
	resolved, err := filepath.EvalSymlinks(filepath.Join(top, name))
	inner, _ := filepath.Rel(top, resolved)
	// A link to nothing counts as escaping, so that the answer tells nothing of the files outside.
	escapes := err != nil || !capability.Within(top, resolved) || fspath.PassesThroughGit(inner)
	if escapes {
		return "", nil, fmt.Errorf("%s is a symlink that escapes the source: replace it with a copy, or put // after a directory that holds its target too", name)
	}
	info, err := t.root.Stat(inner)
	return inner, info, err
}

func (t *tree) entries(dir string) ([]fs.DirEntry, error) {
	inner, _, err := t.resolve(dir)
	if err != nil {
		return nil, err
	}
	return fs.ReadDir(t.root.FS(), filepath.ToSlash(inner))
}

func (t *tree) read(name string) (repository.File, error) {
	inner, info, err := t.resolve(name)
	switch {
	case err != nil:
		return repository.File{}, err
	case !info.Mode().IsRegular():
		return repository.File{}, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > maxTreeBytes:
		return repository.File{}, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxTreeBytes>>20)
	}
	content, err := t.root.ReadFile(inner)
	// As in git, a file is executable or not: a source's other bits are accidents of its checkout.
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	return repository.File{Content: content, Mode: mode}, err
}

// leftBehind reports whether a name is of what tools keep for themselves. A copied state would give resources two owners.
func leftBehind(name string) bool {
	toolDirs := []string{".terraform", terragrunt.CacheDir, terragrunt.GeneratedDir, "terraform.tfstate.d"}
	isState := strings.HasSuffix(name, ".tfstate") || strings.HasSuffix(name, ".tfstate.backup")
	return isState || fspath.PassesThroughGit(name) || slices.Contains(toolDirs, name)
}

// walk calls visit for all under dir, with paths relative to dir. It follows symlinks.
func (t *tree) walk(dir string, visit func(name string, isDir bool) error) error {
	visited := 0
	var descend func(parent string, depth int) error
	descend = func(parent string, depth int) error {
		if depth > maxTreeDepth {
			return fmt.Errorf("%s is more than %d directories deep: look for a symlink loop", parent, maxTreeDepth)
		}
		entries, err := t.entries(path.Join(dir, parent))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if leftBehind(entry.Name()) {
				continue
			}
			visited++
			if visited > maxFiles {
				return fmt.Errorf("the limit is %d files in a source or template: name a directory inside it", maxFiles)
			}
			name := path.Join(parent, entry.Name())
			_, info, err := t.resolve(path.Join(dir, name))
			if err != nil {
				return err
			}
			if err := visit(name, info.IsDir()); err != nil {
				return err
			}
			if !info.IsDir() {
				continue
			}
			if err := descend(name, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return descend(".", 0)
}

// load reads the files under dir, once check has admitted each name of a file or directory.
func (t *tree) load(dir string, check func(name string) error) (map[string]repository.File, error) {
	files, size := map[string]repository.File{}, 0
	return files, t.walk(dir, func(name string, isDir bool) (err error) {
		if err := check(name); err != nil || isDir {
			return err
		}
		files[name], err = t.read(path.Join(dir, name))
		size += len(files[name].Content)
		if size > maxTreeBytes {
			return fmt.Errorf("the limit is %d MiB in a source or template: name a directory inside it", maxTreeBytes>>20)
		}
		return err
	})
}
