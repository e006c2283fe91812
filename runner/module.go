package runner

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
	lockFile = ".terraform.lock.hcl"

	maxModuleFiles = 100_000
	maxModuleDepth = 64
)

// module is what a unit runs: its source with its own and its generated files on top.
type module struct {
	// home is the absolute path of the tree that the files are for.
	home string
	// subdir is where in that tree OpenTofu runs.
	subdir string
	// files are keyed by slash path within the tree.
	files map[string]moduleFile
	// dirs are copied even if none of their files is.
	dirs []string
	// outside are the generate blocks that write elsewhere.
	outside []terragrunt.Generate
}

// moduleFile is a file to copy from source, or else one with the given content.
type moduleFile struct {
	source  string
	content []byte
}

func (f moduleFile) read() ([]byte, fs.FileMode, error) {
	if f.source == "" {
		return f.content, 0o644, nil
	}
	info, err := os.Stat(f.source)
	if err != nil {
		return nil, 0, err
	}
	content, err := os.ReadFile(f.source)
	return content, info.Mode().Perm() | 0o600, err
}

// assemble works out the module of a unit, and downloads its source if need be. It writes nothing to the unit.
func (s *step) assemble(ctx context.Context, gate *capability.Gate, cfg *terragrunt.Config, w *workdir) (*module, error) {
	unitDir := filepath.Dir(cfg.Path)
	lister := fileLister{gate: gate, files: map[string]moduleFile{}}
	if tf := cfg.Terraform; tf != nil {
		lister.include, lister.exclude = tf.IncludeInCopy, tf.ExcludeFromCopy
	}
	if source := sourceOf(cfg); source != "" {
		if err := lister.listSource(ctx, unitDir, source); err != nil {
			return nil, fmt.Errorf("terraform.source: %w", err)
		}
	}
	if err := lister.list(unitDir, ".", w.Subdir); err != nil {
		return nil, fmt.Errorf("read the unit's files: %w", err)
	}
	m := &module{home: s.treeOf(w), subdir: w.Subdir, files: lister.files, dirs: lister.dirs}
	return m, m.generate(cfg)
}

func sourceOf(cfg *terragrunt.Config) string {
	if cfg.Terraform == nil {
		return ""
	}
	return cfg.Terraform.Source
}

// fileLister finds the files that Terragrunt would copy.
type fileLister struct {
	gate             *capability.Gate
	include, exclude []string
	files            map[string]moduleFile
	dirs             []string
}

func (l *fileLister) listSource(ctx context.Context, unitDir, source string) error {
	a, err := terragrunt.UnitSource(unitDir, source)
	if err != nil {
		return err
	}
	if !a.Local() {
		return l.listRemote(ctx, a)
	}
	dir := filepath.Join(a.Root, a.Subdir)
	if err := l.gate.CheckRead(dir); err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no directory %s", dir)
	}
	return l.list(a.Root, ".", ".")
}

// listRemote adds all files of a download: Terragrunt filters only what it copies from this machine.
func (l *fileLister) listRemote(ctx context.Context, a download.Address) error {
	top, err := download.Fetch(ctx, l.gate, a)
	if err != nil {
		return err
	}
	if strings.ContainsAny(a.Subdir, "*?[") {
		return errors.New("the part after // may not be a glob in a unit's source; name the directory")
	}
	if _, err := download.Subdir(top, a.Subdir); err != nil {
		return err
	}
	files, err := download.Files(top, top, a.Subdir)
	for name, file := range files {
		l.files[name] = moduleFile{source: file.Path}
	}
	return err
}

// list adds the file or directory root/name under the prefix dest.
func (l *fileLister) list(root, name, dest string) error {
	file := filepath.Join(root, name)
	switch {
	case len(l.files)+len(l.dirs) >= maxModuleFiles:
		return fmt.Errorf("it has more than %d files; narrow the part before // or set exclude_from_copy", maxModuleFiles)
	case strings.Count(name, "/") > maxModuleDepth:
		return fmt.Errorf("%s is nested more than %d deep; look for a symlink loop", file, maxModuleDepth)
	}
	refusal := l.gate.CheckRead(file)
	info, err := os.Stat(file)
	switch wanted := name == "." || l.wanted(name); {
	case !wanted && (refusal != nil || err != nil || !info.IsDir()):
		return nil //nolint:nilerr // It was only looked at for what it might hold.
	case refusal != nil:
		return refusal
	case err != nil:
		return err
	case info.Mode().IsRegular():
		l.files[path.Join(dest, name)] = moduleFile{source: file}
		return nil
	case !info.IsDir():
		return nil
	case wanted:
		l.dirs = append(l.dirs, path.Join(dest, name))
	}
	entries, err := os.ReadDir(file)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if child := path.Join(name, entry.Name()); l.mayHoldWanted(child) {
			if err := l.list(root, child, dest); err != nil {
				return err
			}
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
	hidden := strings.Contains("/"+strings.TrimSuffix(name, lockFile), "/.")
	return !hidden || matchesAny(l.include, name)
}

// matchesAny reports whether a glob matches the path or a directory above it.
func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
