// Package module works out which files a unit runs: its source, with its own and its generated files on top.
// It follows Terragrunt, and writes nothing to the unit.
package module

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// LockFile is the name of a dependency lock file.
const LockFile = ".terraform.lock.hcl"

// Module is what a unit runs.
type Module struct {
	// Files are keyed by slash path within the tree.
	Files map[string]File
	// Dirs are copied even if none of their files is.
	Dirs []string
	// Outside are the generate blocks that write outside the tree.
	Outside []terragrunt.Generate

	// tree is the absolute path of the directory that the files are for.
	tree string
	// subdir is where in that tree OpenTofu runs.
	subdir string
}

// File gives a file's bytes and permissions.
type File interface {
	Read() ([]byte, fs.FileMode, error)
}

// OnDisk is the File at a path.
type OnDisk string

// Read makes the file writable for its owner, since a copy of it may be replaced.
func (path OnDisk) Read() ([]byte, fs.FileMode, error) {
	info, err := os.Stat(string(path))
	if err != nil {
		return nil, 0, err
	}
	content, err := os.ReadFile(string(path))
	return content, info.Mode().Perm() | 0o600, err
}

// Generated is a File whose content a configuration gives.
type Generated []byte

// Read implements File.
func (content Generated) Read() ([]byte, fs.FileMode, error) { return content, 0o644, nil }

// Assemble works out the module of a unit that runs in tree/subdir. It downloads the source if need be.
func Assemble(ctx context.Context, gate *capability.Gate, cfg *terragrunt.Config, tree, subdir string) (*Module, error) {
	unitDir := filepath.Dir(cfg.Path)
	lister := fileLister{gate: gate, files: map[string]File{}}
	if tf := cfg.Terraform; tf != nil {
		lister.include = tf.IncludeInCopy
		lister.exclude = tf.ExcludeFromCopy
	}
	if source := SourceOf(cfg); source != "" {
		if err := lister.listSource(ctx, unitDir, source); err != nil {
			return nil, fmt.Errorf("terraform.source: %w", err)
		}
	}
	if err := lister.list(unitDir, ".", subdir); err != nil {
		return nil, fmt.Errorf("read the unit's files: %w", err)
	}
	m := &Module{Files: lister.files, Dirs: lister.dirs, tree: tree, subdir: subdir}
	return m, m.generate(cfg)
}

// SourceOf returns terraform.source, which is empty for a unit that holds its own code.
func SourceOf(cfg *terragrunt.Config) string {
	if cfg.Terraform == nil {
		return ""
	}
	return cfg.Terraform.Source
}
