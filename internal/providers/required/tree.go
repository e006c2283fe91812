package required

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

const (
	// maxModules bounds the local modules that one calls, also where symlinks make a loop.
	maxModules   = 500
	maxFileBytes = 16 << 20
)

// files are those of the repository, or of a download.
type files interface {
	ReadDir(dir string) (names []string, err error)
	ReadFile(path string) ([]byte, error)
}

func (s *search) local(dir string) (*tree, error) { return readTree(s.ev, s.dirs, dir) }

func (s *search) download(ctx context.Context, address download.Address) (*tree, error) {
	top, err := download.Fetch(ctx, s.ev.Gate(), address)
	if err != nil {
		return &tree{root: newModule()}, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return &tree{root: newModule()}, err
	}
	defer root.Close()
	return readTree(downloaded{root}, map[string]*module{}, address.Subdir)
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

// readTree returns what it could read, also with an error. parsed holds the modules by directory.
func readTree(from files, parsed map[string]*module, dir string) (*tree, error) {
	var modules []*module
	var errs []error
	seen := map[string]bool{dir: true}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		if len(modules) == maxModules {
			errs = append(errs, fmt.Errorf("%s calls more than the limit of %d local modules; a lock file would name the providers of the rest", dir, maxModules))
			break
		}
		if parsed[queue[0]] == nil {
			m, err := readModule(from, queue[0])
			parsed[queue[0]], errs = m, append(errs, err)
		}
		modules = append(modules, parsed[queue[0]])
		for _, call := range parsed[queue[0]].calls {
			if called := filepath.Join(queue[0], call); !seen[called] {
				seen[called], queue = true, append(queue, called)
			}
		}
	}
	return &tree{modules[0], modules[1:]}, errors.Join(errs...)
}

func readModule(from files, dir string) (*module, error) {
	m := newModule()
	names, err := from.ReadDir(dir)
	for _, name := range names {
		if name != LockFile && !codeFile.MatchString(name) {
			continue
		}
		src, fileErr := from.ReadFile(filepath.Join(dir, name))
		if fileErr == nil {
			fileErr = m.read(filepath.Join(dir, name), src)
		}
		err = errors.Join(err, fileErr)
	}
	return m, err
}
