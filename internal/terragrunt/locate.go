package terragrunt

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

// Locate returns the files that make dir a unit or a stack; each is "" if there
// is none. A plain module's is the path that its terragrunt.hcl would have.
func (e *Evaluator) Locate(dir string) (unitFile, stackFile string) {
	if path := filepath.Join(dir, StackFile); e.view.isFile(path) {
		stackFile = path
	}
	for _, name := range []string{UnitFile, UnitFileJSON} {
		if path := filepath.Join(dir, name); e.view.isFile(path) {
			return path, stackFile
		}
	}
	if stackFile == "" && e.isPlainModule(dir) {
		unitFile = filepath.Join(dir, UnitFile)
	}
	return unitFile, stackFile
}

// MayMakeUnit reports whether a file of that name can make its directory a unit or a stack.
func (e *Evaluator) MayMakeUnit(name string) bool {
	if name == UnitFile || name == UnitFileJSON || name == StackFile {
		return true
	}
	return e.opts.PlainModules && module.IsCode(name)
}

// LookupDir generates the stacks above the absolute path, follows its symlinks, and reports whether it is then a directory.
func (e *Evaluator) LookupDir(ctx context.Context, path string) (resolved string, ok bool) {
	resolved = e.view.resolve(path)
	if e.opts.Gate.CheckRead(resolved) != nil {
		return "", false
	}
	e.generateAbove(ctx, resolved)
	return resolved, e.view.isDir(resolved)
}

// GeneratedFiles generates the stacks above dir, and returns the sorted paths of all that is generated under it so far.
func (e *Evaluator) GeneratedFiles(ctx context.Context, dir string) []string {
	e.generateAbove(ctx, dir)
	return slices.Sorted(slices.Values(e.view.generatedUnder(dir)))
}

// CopiedFrom returns the file on disk that a stack copies to path, or "".
func (e *Evaluator) CopiedFrom(path string) string {
	if f, _ := e.view.file(path); f != nil {
		return f.source
	}
	return ""
}

// isPlainModule reports whether dir is a unit for its backend block alone.
func (e *Evaluator) isPlainModule(dir string) bool {
	if !e.opts.PlainModules || e.opts.Gate.CheckRead(dir) != nil {
		return false
	}
	names, _ := e.view.readDir(dir) // what cannot be listed is no unit
	return slices.ContainsFunc(names, func(name string) bool {
		return module.IsCode(name) && e.declaresBackend(filepath.Join(dir, name))
	})
}

func (e *Evaluator) declaresBackend(path string) bool {
	src, err := e.ReadFile(path)
	if err != nil || !bytes.Contains(src, []byte("backend")) {
		return false
	}
	parsed, diags := Parse(path, src)
	if diags != nil {
		e.opts.Gate.Degrade("a file does not parse, so a plain module may be missing: %v", diags)
		return false
	}
	return slices.ContainsFunc(module.Files{parsed}.Backends(), func(b module.Backend) bool { return !b.IsCloud })
}

// locateUnit finds the directory and the file of the unit or stack that path
// names. It resolves the directory's symlinks, so that a unit has one identity.
func (e *Evaluator) locateUnit(ctx context.Context, path string) (dir, configPath string) {
	resolved := e.view.resolve(path)
	e.generateAbove(ctx, resolved)
	mode, err := e.view.stat(resolved)
	switch {
	case err != nil:
		return path, path
	case !mode.IsDir():
		dir = e.view.resolve(filepath.Dir(path))
		return dir, filepath.Join(dir, filepath.Base(path))
	}
	configPath = e.view.configFile(resolved)
	if stackFile := filepath.Join(resolved, StackFile); !e.view.exists(configPath) && e.view.exists(stackFile) {
		return resolved, stackFile
	}
	return resolved, configPath
}

func isStackFile(path string) bool {
	return filepath.Base(path) == StackFile
}
