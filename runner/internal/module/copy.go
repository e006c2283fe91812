package module

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

const (
	maxFiles = 100_000
	maxDepth = 64
)

// fileLister finds the files that Terragrunt would copy.
type fileLister struct {
	gate *capability.Gate
	// include and exclude are the globs of include_in_copy and exclude_from_copy.
	include, exclude []string

	files map[string]File
	dirs  []string
}

func (l *fileLister) listSource(ctx context.Context, unitDir, source string) error {
	address, err := terragrunt.UnitSource(unitDir, source)
	if err != nil {
		return err
	}
	if !address.Local() {
		return l.listRemote(ctx, address)
	}
	dir := filepath.Join(address.Root, address.Subdir)
	if err := l.gate.CheckRead(dir); err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no directory %s", dir)
	}
	return l.list(address.Root, ".", ".")
}

// listRemote adds all files of a download: Terragrunt filters only what it copies from this machine.
func (l *fileLister) listRemote(ctx context.Context, address download.Address) error {
	top, err := download.Fetch(ctx, l.gate, address)
	if err != nil {
		return err
	}
	if strings.ContainsAny(address.Subdir, "*?[") {
		return errors.New("the part after // may not be a glob in a unit's source; name the directory")
	}
	if _, err := download.Subdir(top, address.Subdir); err != nil {
		return err
	}
	files, err := download.Files(top, top, address.Subdir)
	for name, file := range files {
		l.files[name] = OnDisk(file.Path)
	}
	return err
}

// list adds the file or directory root/name under the prefix dest.
func (l *fileLister) list(root, name, dest string) error {
	file := filepath.Join(root, name)
	if len(l.files)+len(l.dirs) >= maxFiles {
		return fmt.Errorf("it has more than %d files; narrow the part before // or set exclude_from_copy", maxFiles)
	}
	if strings.Count(name, "/") > maxDepth {
		return fmt.Errorf("%s is nested more than %d deep; look for a symlink loop", file, maxDepth)
	}

	info, err := l.stat(file)
	if name != "." && !l.wanted(name) {
		// A hidden directory is looked at only for what include_in_copy may name in it.
		if err == nil && info.IsDir() {
			return l.listEntries(root, name, dest)
		}
		return nil
	}
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		l.files[path.Join(dest, name)] = OnDisk(file)
	case info.IsDir():
		l.dirs = append(l.dirs, path.Join(dest, name))
		return l.listEntries(root, name, dest)
	}
	return nil
}

func (l *fileLister) stat(file string) (fs.FileInfo, error) {
	if err := l.gate.CheckRead(file); err != nil {
		return nil, err
	}
	return os.Stat(file)
}

func (l *fileLister) listEntries(root, dir, dest string) error {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if !l.mayHoldWanted(name) {
			continue
		}
		if err := l.list(root, name, dest); err != nil {
			return err
		}
	}
	return nil
}

func (l *fileLister) mayHoldWanted(name string) bool {
	base := path.Base(name)
	if base == terragrunt.CacheDir || base == ".git" || matchesAny(l.exclude, name) {
		return false
	}
	return len(l.include) > 0 || l.wanted(name)
}

// wanted leaves out hidden files, unless include_in_copy names them.
func (l *fileLister) wanted(name string) bool {
	hidden := strings.Contains("/"+strings.TrimSuffix(name, LockFile), "/.")
	return !hidden || matchesAny(l.include, name)
}

// matchesAny reports whether a glob matches the path or a directory above it.
func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
