package terragrunt

import (
	"fmt"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// pathFunctions answer for the configuration's directory, in an included file too.
func (s *scope) pathFunctions() map[string]function.Function {
	fromUnit := func(dir string) (string, error) { return filepath.Rel(s.dir, dir) }
	toUnit := func(dir string) (string, error) { return filepath.Rel(dir, s.dir) }
	itself := func(dir string) (string, error) { return dir, nil }
	return map[string]function.Function{
		"find_in_parent_folders":      textFunc(0, 2, s.findInParentFolders),
		"get_terragrunt_dir":          textFunc(0, 0, func([]string) (string, error) { return s.dir, nil }),
		"get_original_terragrunt_dir": textFunc(0, 0, func([]string) (string, error) { return filepath.Dir(s.unit), nil }),
		"get_parent_terragrunt_dir":   s.includeDirFunc(itself),
		"path_relative_to_include":    s.includeDirFunc(toUnit),
		"path_relative_from_include":  s.includeDirFunc(fromUnit),
		"get_working_dir":             newFunc(cty.String, 0, 0, s.workingDir),
		"get_repo_root":               s.repoRootFunc(itself),
		"get_path_from_repo_root":     s.repoRootFunc(toUnit),
		"get_path_to_repo_root":       s.repoRootFunc(fromUnit),
	}
}

func (s *scope) includeDirFunc(answer func(dir string) (string, error)) function.Function {
	return textFunc(0, 1, func(label []string) (string, error) {
		included, err := s.includedFile(label)
		switch {
		case err != nil:
			return "", err
		case included == nil:
			return answer(s.dir)
		}
		return answer(filepath.Dir(included.path))
	})
}

func (s *scope) repoRootFunc(answer func(dir string) (string, error)) function.Function {
	return textFunc(0, 0, func([]string) (string, error) {
		root := capability.WorkTree(s.dir)
		if root == "" {
			return "", fmt.Errorf("%s is not in a git repository", s.dir)
		}
		return answer(root)
	})
}

// workingDir evaluates the configuration once more, for its source.
func (s *scope) workingDir([]string) (cty.Value, error) {
	if s.findingSource {
		return emptyString, nil
	}
	if s.cachedWorkingDir != cty.NilVal {
		return s.cachedWorkingDir, nil
	}
	early := *s.evaluation
	early.mode, early.findingSource, early.reads = max(s.mode, withoutOutputs), true, map[string]readResult{}
	early.reading = []string{s.own.file.path}
	// Mistakes that do not touch the source are reported by the evaluation proper.
	doc, diags := early.evaluate(s.own.file, outlineOnly)
	switch {
	case early.fatal != nil:
		return cty.NilVal, s.fail(early.fatal)
	case doc == nil:
		return cty.NilVal, diags
	}
	b, _ := doc.single(terraformBlock)
	if b.unknown("source") != nil {
		return cty.UnknownVal(cty.String), nil
	}
	tree, subdir, err := CacheLayout(s.dir, b.text("source"))
	if err != nil {
		return cty.NilVal, err
	}
	s.cachedWorkingDir = cty.StringVal(filepath.Join(s.dir, tree, subdir))
	return s.cachedWorkingDir, nil
}

// maySearch remembers the gate's answer, since every unit asks of the same few directories.
func (e *Evaluator) maySearch(dir string) bool {
	allowed, _ := e.searchable.get(dir, func() (bool, error) { return e.opts.Gate.CheckRead(dir) == nil, nil })
	return allowed
}

func (s *scope) findInParentFolders(args []string) (string, error) {
	name := UnitFile
	if len(args) > 0 && args[0] != "" {
		name = args[0]
	}
	top := s.dir
	if s.file == s.asIncluded {
		top = s.file.path
	}
	// The search ends where reading does, so it tells nothing of files beyond.
	for dir := filepath.Dir(top); dir != top && s.maySearch(dir); top, dir = dir, filepath.Dir(dir) {
		path := filepath.Join(dir, name)
		if name == UnitFile {
			path = s.view.configFile(dir)
		}
		// Only the directory is checked, so that the usual search for ".git" works.
		if s.view.exists(path) && s.maySearch(filepath.Dir(path)) {
			return path, nil
		}
	}
	if len(args) > 1 {
		return args[1], nil
	}
	return "", fmt.Errorf("no directory above %s holds %s; the search ended at %s", s.dir, name, top)
}
