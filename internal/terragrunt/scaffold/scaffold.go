// Package scaffold lists the components that new units can be made from, and makes their files.
package scaffold

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

// Scaffolder serves one call.
type Scaffolder struct {
	// Evaluator reads the root configuration. Its gate is asked for all else.
	Evaluator *terragrunt.Evaluator
	// WorkingDir is what the caller's paths are relative to.
	WorkingDir string
	// Confined keeps local sources to what configurations may read, for a machine that is not the caller's.
	Confined bool
}

// Request says what to make.
type Request struct {
	Source, Template string
	// OutputDir comes from ResolveOutput.
	OutputDir string
	// Values are HCL expressions, by name.
	Values map[string]string
	// Vars and VarFiles set a template's variables.
	Vars     map[string]any
	VarFiles []string
}

// Result is what belongs in the output directory.
type Result struct {
	// Kind is Module for all that a template made.
	Kind Kind
	// Files are keyed by slash path.
	Files map[string]repository.File
	// Todo names the placeholders, sorted.
	Todo []string
}

// Scaffold makes the files in memory.
func (s *Scaffolder) Scaffold(ctx context.Context, req Request) (*Result, error) {
	values, err := parseValues(req.Values)
	if err != nil {
		return nil, err
	}
	vars, err := s.readVars(req)
	if err != nil {
		return nil, err
	}
	opts, err := s.readOptions(vars, req.OutputDir)
	if err != nil {
		return nil, err
	}
	t, err := s.openNamed(ctx, s.WorkingDir, req.Source, opts.ref)
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	defer t.root.Close()
	entries, err := t.entries(t.dir)
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	kind := kindOf(entries)
	switch {
	case req.Template == "" && (kind == Unit || kind == Stack):
		return copyComponent(ctx, t, kind, values)
	case req.Template == "" && kind == "":
		return nil, fmt.Errorf("%s holds no module, unit, stack or template: catalog lists them, or name a directory after //", t.address)
	}

	if has(entries, boilerplate.ConfigFile) && req.Template == "" && !has(entries, templateDir) {
		// The source is the template, so its .tf files are no module's yet.
		entries = nil
	}
	u := &newUnit{options: opts, source: s.writtenSource(t, req, opts)}
	if u.variables, err = readVariables(ctx, t, entries, values); err != nil {
		return nil, err
	}
	template, err := s.chooseTemplate(ctx, req.Template, t, kind)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the template: %w", err)
	case template == nil:
		if opts.includeRoot && opts.rootMissing {
			s.Evaluator.Gate().Degrade("the unit includes %s, and none lies above it: add one, or set RootFileName or EnableRootInclude in vars", opts.rootFile)
		}
		return u.builtIn()
	}
	result, err := s.render(ctx, template, u, vars, req.OutputDir)
	if err != nil {
		return nil, fmt.Errorf("render the template: %w", err)
	}
	return result, nil
}

// chooseTemplate returns the files of the template to use, or nil for the built-in one.
func (s *Scaffolder) chooseTemplate(ctx context.Context, named string, t *tree, kind Kind) (map[string]repository.File, error) {
	if named == "" && kind == Template {
		return loadTemplate(t)
	}
	base := s.WorkingDir
	if named == "" {
		catalog, err := s.Evaluator.Catalog(ctx, s.WorkingDir)
		if err != nil || catalog.DefaultTemplate == "" {
			return nil, err
		}
		base, named = catalog.Dir, catalog.DefaultTemplate
	}
	t, err := s.openNamed(ctx, base, named, "")
	if err != nil {
		return nil, err
	}
	defer t.root.Close()
	return loadTemplate(t)
}

func loadTemplate(t *tree) (map[string]repository.File, error) {
	dir := t.dir
	entries, err := t.entries(dir)
	switch {
	case err != nil:
		return nil, err
	case has(entries, templateDir):
		dir = path.Join(dir, templateDir)
	case !has(entries, boilerplate.ConfigFile):
		return nil, fmt.Errorf("%s holds neither %s nor %s: name a template's directory", t.address, boilerplate.ConfigFile, templateDir)
	}
	return t.load(dir, refuseTemplatedName)
}

// Names lists the files, sorted.
func (r *Result) Names() []string {
	return slices.Sorted(maps.Keys(r.Files))
}
