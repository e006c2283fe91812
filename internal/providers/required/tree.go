package required

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

const (
	// maxModules bounds the local modules that one calls, also where symlinks make a loop.
	maxModules   = 500
	maxFileBytes = 16 << 20
)

// tree is a module with the local modules that it calls, at any depth.
type tree struct {
	root   *requirements
	called []*requirements
}

func emptyTree() *tree { return &tree{root: newRequirements()} }

// files are those of the repository, or of a download.
type files interface {
	// ReadDir returns the names sorted.
	ReadDir(dir string) (names []string, err error)
	ReadFile(path string) ([]byte, error)
}

func (s *search) local(dir string) (*tree, error) { return readTree(s.ev, s.dirs, dir) }

func (s *search) download(ctx context.Context, address download.Address) (*tree, error) {
	top, err := download.Fetch(ctx, s.ev.Gate(), address)
	if err != nil {
		return emptyTree(), err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return emptyTree(), err
	}
	defer root.Close()
	return readTree(downloaded{root}, map[string]*requirements{}, address.Subdir)
}

// downloaded are files whose symlinks cannot lead out of their download.
type downloaded struct{ root *os.Root }

func (d downloaded) ReadDir(dir string) (names []string, err error) {
	entries, err := fs.ReadDir(d.root.FS(), dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (d downloaded) ReadFile(path string) ([]byte, error) {
	if info, err := d.root.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return d.root.ReadFile(path)
}

// readTree returns what it could read, also with an error. parsed holds the modules by directory,
// and the error of one that is already there is not given again.
func readTree(from files, parsed map[string]*requirements, top string) (*tree, error) {
	var modules []*requirements
	var errs []error
	seen := map[string]bool{top: true}
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		if len(modules) == maxModules {
			errs = append(errs, fmt.Errorf("%s calls more than the limit of %d local modules; a lock file would name the providers of the rest", top, maxModules))
			break
		}
		dir := queue[0]
		if parsed[dir] == nil {
			found, err := readModule(from, dir)
			parsed[dir] = found
			errs = append(errs, err)
		}
		modules = append(modules, parsed[dir])
		for _, call := range parsed[dir].localCalls() {
			called := filepath.Join(dir, call)
			if !seen[called] {
				seen[called] = true
				queue = append(queue, called)
			}
		}
	}
	return &tree{root: modules[0], called: modules[1:]}, errors.Join(errs...)
}

// readModule goes on after a file that is unreadable or does not parse. OpenTofu judges all other mistakes.
func readModule(from files, dir string) (*requirements, error) {
	names, err := from.ReadDir(dir)
	errs := []error{err}
	found := newRequirements()
	if slices.Contains(names, LockFile) {
		lock, err := parseFile(from, filepath.Join(dir, LockFile))
		if err == nil {
			found.locked = lockedIn(lock)
		}
		errs = append(errs, err)
	}
	// A parsed file takes many times the memory of its text, so only one is held at a time.
	for _, name := range module.LoadOrder(names) {
		file, err := parseFile(from, filepath.Join(dir, name))
		if err != nil {
			errs = append(errs, err)
			continue
		}
		found.overlay(requirementsOf(module.Files{file}))
	}
	return found, errors.Join(errs...)
}

func parseFile(from files, path string) (*hcl.File, error) {
	src, err := from.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, diags := terragrunt.Parse(path, src)
	if diags != nil {
		return nil, diags
	}
	return file, nil
}
