package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const ignoreFile = ".terragrunt-catalog-ignore"

// ignoreRules are globs of directories, relative to the top of the tree.
type ignoreRules []ignoreRule

type ignoreRule struct {
	glob    string
	negated bool
}

func readIgnoreRules(t *tree) (ignoreRules, error) {
	f, err := t.read(ignoreFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var rules ignoreRules
	for i, line := range strings.Split(plainText(f.Content), "\n") {
		glob, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
		if glob == "" || glob[0] == '#' {
			continue
		}
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%s:%d: %q is not a glob: close its brackets", ignoreFile, i+1, glob)
		}
		rules = append(rules, ignoreRule{glob: path.Clean(strings.TrimPrefix(glob, "/")), negated: negated})
	}
	return rules, err
}

// ignores goes by the last rule that matches dir or a directory above it.
func (rules ignoreRules) ignores(dir string) bool {
	for _, rule := range slices.Backward(rules) {
		for above := dir; above != "."; above = path.Dir(above) {
			if doublestar.MatchUnvalidated(rule.glob, above) {
				return !rule.negated
			}
		}
	}
	return false
}
