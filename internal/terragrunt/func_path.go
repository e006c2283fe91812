package terragrunt

import (
	"fmt"
	"path/filepath"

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

func (s *scope) findInParentFolders(args []string) (string, error) {
	name := UnitFile
	if len(args) > 0 && args[0] != "" {
		name = args[0]
	}
	top := s.dir
	// The search ends where reading does, so it tells nothing of files beyond.
	for dir := filepath.Dir(top); dir != top && s.opts.Gate.CheckRead(dir) == nil; top, dir = dir, filepath.Dir(dir) {
		path := filepath.Join(dir, name)
		if name == UnitFile {
			path = ConfigFile(dir)
		}
		// Only the directory is checked, so that the usual search for ".git" works.
		if exists(path) && s.opts.Gate.CheckRead(filepath.Dir(path)) == nil {
			return path, nil
		}
	}
	if len(args) > 1 {
		return args[1], nil
	}
	return "", fmt.Errorf("no directory above %s holds %s; the search ended at %s", s.dir, name, top)
}
