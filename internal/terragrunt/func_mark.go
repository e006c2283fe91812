package terragrunt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

const boundaryFlag = "--terragrunt-boundary"

func (s *scope) markGlobAsRead(args []string) (cty.Value, error) {
	boundary := cmp.Or(capability.WorkTree(s.dir), string(filepath.Separator))
	if dir, ok := strings.CutPrefix(args[0], boundaryFlag+"="); ok {
		boundary, args = absolute(s.dir, dir), args[1:]
	} else if args[0] == boundaryFlag && len(args) > 1 {
		boundary, args = absolute(s.dir, args[1]), args[2:]
	}
	if len(args) != 1 {
		return cty.NilVal, errors.New("the function takes one glob, after an optional " + boundaryFlag)
	}
	prefix, pattern := doublestar.SplitPattern(args[0])
	dir := absolute(s.dir, prefix)
	if !capability.Within(boundary, dir) {
		return cty.NilVal, fmt.Errorf("the glob starts outside %s: narrow it, or pass %s", boundary, boundaryFlag)
	}
	// In this dialect, a/**/b does not match a/b.
	names, err := s.glob(dir, strings.ReplaceAll(pattern, "**/", "*/**/"))
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
		s.filesRead[names[i]] = true
	}
	return listOfStrings(names...), err
}

// ModuleFiles returns the configuration files of a local source, which count as read by the unit.
func (e *Evaluator) ModuleFiles(unitDir, source string) []string {
	a, err := UnitSource(unitDir, source)
	if source == "" || err != nil || !a.Local() {
		return nil
	}
	top := filepath.Join(a.Root, a.Subdir)
	files, _ := e.modules.Get(top, func() ([]string, error) {
		var files []string
		if err := e.opts.Gate.CheckRead(top); err != nil {
			return nil, err
		}
		// A source that is unreadable or too large fails the unit's run, not its discovery.
		visited := 0
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			visited++
			switch {
			case visited > maxSourceFiles:
				return filepath.SkipAll
			case err != nil:
				return err
			case entry.IsDir() && path != top && strings.HasPrefix(entry.Name(), "."):
				return filepath.SkipDir
			case !entry.IsDir() && module.IsCode(entry.Name()):
				files = append(files, path)
			}
			return nil
		})
		return files, err
	})
	return files
}
