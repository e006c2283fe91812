package terragrunt

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

const (
	maxSourceFiles  = 100_000
	maxSourceDepth  = 32
	maxFetchedBytes = 64 << 20
)

// listSource returns the files that a component gets from its source, by relative path.
func (ev *evaluation) listSource(a download.Address, dir string) (map[string]*generatedFile, error) {
	if !a.Local() {
		return ev.listRemote(a)
	}
	if err := ev.checkRead(dir); err == nil && !ev.view.isDir(dir) {
		return nil, fmt.Errorf("there is no directory %s.%s", dir, ev.nearPath(dir))
	}
	return ev.listLocal(dir)
}

// notCopied are what tools keep in a directory for themselves.
var notCopied = []string{".git", ".terraform", CacheDir, GeneratedDir, manifestFile}

func isNotCopied(name string) bool { return slices.Contains(notCopied, name) }

// listLocal follows symlinks, as Terragrunt's copy does.
func (e *Evaluator) listLocal(top string) (map[string]*generatedFile, error) {
	files, visited := map[string]*generatedFile{}, 0
	var visit func(name string, depth int) error
	visit = func(name string, depth int) error {
		visited++
		if visited > maxSourceFiles {
			return fmt.Errorf("the limit is %d files in the source %s", maxSourceFiles, top)
		}
		if depth > maxSourceDepth {
			return fmt.Errorf("%s is more than %d directories deep: look for a symlink loop", filepath.Join(top, name), maxSourceDepth)
		}
		f, children, err := e.openLocal(filepath.Join(top, name))
		if err != nil {
			return err
		}
		if f != nil {
			files[name] = f
		}
		for _, child := range children {
			if isNotCopied(child) {
				continue
			}
			if err := visit(filepath.Join(name, child), depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return files, visit(".", 0)
}

// openLocal returns the file at path, or else the names in that directory.
func (e *Evaluator) openLocal(path string) (*generatedFile, []string, error) {
	if err := e.checkRead(path); err != nil {
		return nil, nil, err
	}
	if f, _ := e.view.file(path); f != nil {
		return f, nil, nil
	}
	mode, err := e.view.stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case mode.IsDir():
		names, err := e.view.readDir(path)
		return nil, names, err
	case mode.IsRegular():
		return &generatedFile{source: path, mode: mode.Perm()}, nil, nil
	}
	return nil, nil, fmt.Errorf("%s is not a regular file", path)
}

// listRemote reads the files into memory: the download lies where configurations may not read.
func (ev *evaluation) listRemote(a download.Address) (map[string]*generatedFile, error) {
	top, err := download.Fetch(ev.ctx, ev.opts.Gate, a)
	if err != nil {
		return nil, err
	}
	dir, err := download.Subdir(top, a.Subdir)
	if err != nil {
		return nil, err
	}
	fetched, err := download.Files(top, dir, ".")
	if err != nil {
		return nil, err
	}
	files, bytes := map[string]*generatedFile{}, int64(0)
	for name, file := range fetched {
		if slices.ContainsFunc(strings.Split(name, "/"), isNotCopied) {
			continue
		}
		bytes += file.Size()
		if bytes > maxFetchedBytes {
			return nil, fmt.Errorf("the limit is %d MiB in the remote source of a unit or stack block: name a directory after //", maxFetchedBytes>>20)
		}
		content, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, err
		}
		files[name] = &generatedFile{content: content, mode: file.Mode().Perm()}
	}
	return files, nil
}
