package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/git/repository"
)

// ResolveOutput returns folder, relative to workingDir unless absolute, as an absolute
// path free of symlinks. It must lie under root, and be empty or absent.
func ResolveOutput(root, workingDir, folder string) (string, error) {
	dir, err := resolveExisting(fspath.Absolute(workingDir, folder))
	if err != nil || !capability.Within(root, dir) {
		return "", fmt.Errorf("output_folder %q is outside the server root: give a directory under it", folder)
	}
	if fspath.PassesThroughGit(dir[len(root):]) {
		return "", fmt.Errorf("output_folder %q is in .git: give a directory of the work tree", folder)
	}
	entries, err := os.ReadDir(dir)
	switch {
	case len(entries) > 0:
		return "", fmt.Errorf("%s is not empty, and scaffold overwrites nothing: name a new directory in output_folder", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("output_folder %q must be an empty directory or a new one: %w", folder, err)
	}
	return dir, nil
}

// resolveExisting follows the symlinks in as much of the absolute path as exists. A link to nothing is an error.
func resolveExisting(path string) (string, error) {
	existing, rest := path, ""
	for {
		if _, err := os.Lstat(existing); err == nil {
			break
		}
		rest = filepath.Join(filepath.Base(existing), rest)
		existing = filepath.Dir(existing)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	return filepath.Join(resolved, rest), err
}

// Write creates the files in outputDir, under root. It replaces none, and after an error it removes all that it made.
func (r *Result) Write(root, outputDir string) error {
	top, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer top.Close()
	dir, err := filepath.Rel(root, outputDir)
	if err != nil {
		return fmt.Errorf("write to %s: %w", outputDir, err)
	}
	w := &writer{root: top}
	for _, name := range r.Names() {
		if err := w.create(filepath.Join(dir, name), r.Files[name]); err != nil {
			return fmt.Errorf("write to %s: %w", outputDir, errors.Join(err, w.undo()))
		}
	}
	return nil
}

// writer remembers what it made, parents first.
type writer struct {
	root *os.Root
	made []string
}

func (w *writer) create(name string, file repository.File) error {
	if err := w.mkdirAll(filepath.Dir(name)); err != nil {
		return err
	}
	f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode)
	if err != nil {
		return err
	}
	w.made = append(w.made, name)
	_, err = f.Write(file.Content)
	return errors.Join(err, f.Close())
}

func (w *writer) mkdirAll(dir string) error {
	if dir == "." {
		return nil
	}
	if err := w.mkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	err := w.root.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	w.made = append(w.made, dir)
	return nil
}

// undo removes all that the writer has made.
func (w *writer) undo() error {
	var errs []error
	for _, name := range slices.Backward(w.made) {
		errs = append(errs, w.root.Remove(name))
	}
	return errors.Join(errs...)
}
