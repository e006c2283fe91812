package workdir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/disk"
	"github.com/mcpenv/mcpenv/runner/internal/module"
)

// This file has what a run writes in the repository, outside a working directory.

// IsWrittenByRuns reports whether runs themselves write the file.
func IsWrittenByRuns(file string) bool {
	base := filepath.Base(file)
	if isState(base) || base == module.LockFile || base == signalsFile {
		return true
	}
	return strings.Contains(file, "/"+terragrunt.GeneratedDir+"/") || strings.Contains(file, "/"+terragrunt.CacheDir+"/")
}

// generateOutside carries out a block whose path lies in the repository, but not in the unit's working directory.
func (w *Workdir) generateOutside(block terragrunt.Generate) error {
	file := filepath.Clean(block.Path)
	if err := w.host.CheckWrite(file); err != nil {
		return err
	}
	var existing module.File
	if fspath.Exists(file) {
		existing = module.OnDisk(file)
	}
	due, err := module.IsDue(block, existing)
	if err != nil || !due {
		return err
	}
	if block.Disable {
		if existing == nil {
			return nil
		}
		return os.Remove(file)
	}
	content := module.ContentOf(block)
	w.outside[file] = content
	return w.host.WriteInRepository(file, content)
}

// keepLockFile gives the unit the lock file that init wrote, as Terragrunt does.
func (w *Workdir) keepLockFile(cfg *terragrunt.Config) error {
	optedOut := cfg.Terraform != nil && !cfg.Terraform.CopyLockFile
	if optedOut || w.detached || w.host.EphemeralDisk || w.host.Upgrade {
		return nil
	}
	made, err := os.ReadFile(filepath.Join(w.Dir(), module.LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	own := filepath.Join(w.UnitDir, module.LockFile)
	if old, _ := os.ReadFile(own); bytes.Equal(old, made) {
		return nil
	}
	return w.host.replaceFile(own, made, 0o644)
}

// CheckWrite admits the repository's own files. What --allow-read adds is only for reading.
func (h *Host) CheckWrite(file string) error {
	if err := h.Gate.CheckRead(file); err != nil {
		return err
	}
	var live *disk.Snapshot // A nil snapshot asks the file system itself.
	if !capability.Within(h.workTree(), live.Resolve(file, nil)) {
		return fmt.Errorf("%s lies outside %s; generate the file in the repository", file, h.workTree())
	}
	return nil
}

// WriteInRepository leaves a file alone that has this content already.
func (h *Host) WriteInRepository(file string, content []byte) error {
	if old, err := os.ReadFile(file); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	return h.replaceFile(file, content, 0o644)
}

// replaceFile atomically writes a file that a configuration asks for, if it lies where that may read.
func (h *Host) replaceFile(file string, content []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	if err := h.Gate.CheckRead(file); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".mcpenv-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Chmod(mode), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), file); err != nil {
		return err
	}
	if h.OnWrite != nil {
		h.OnWrite(file)
	}
	return nil
}
