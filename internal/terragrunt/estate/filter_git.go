package estate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// gitRange is the atom [from...to]. Git is asked only which files differ, and
// the units are judged as they are on disk, which is how they would run. So no
// commit is checked out, and nothing is written.
type gitRange struct {
	from, to string
	// changed holds the absolute paths that differ, once the range is resolved.
	changed map[string]bool
	// touched holds the directories in which those lie.
	touched map[string]bool
}

func (r *gitRange) String() string {
	return "[" + r.from + "..." + r.to + "]"
}

// resolveRanges asks git about every range in filters. It returns, for each
// filter, the units that its ranges select although they are not on disk.
func (idx *index) resolveRanges(ctx context.Context, filters []filter) ([]unitSet, error) {
	absent := make([]unitSet, len(filters))
	// Filters that select the same absent unit must get the same *Unit.
	byDir := map[string]*Unit{}
	for i, f := range filters {
		absent[i] = unitSet{}
		for _, t := range f {
			atom, negated := t.innermost()
			if atom.revisions == nil {
				continue
			}
			if err := atom.revisions.resolve(ctx, idx.ev.Gate(), idx.query.WorkingDir); err != nil {
				return nil, fmt.Errorf("filter %s: %w", atom.revisions, err)
			}
			for path := range atom.revisions.changed {
				u := idx.absentUnit(path)
				if u == nil || negated {
					continue
				}
				if byDir[u.Dir] == nil {
					byDir[u.Dir] = u
				}
				absent[i][byDir[u.Dir]] = true
			}
		}
	}
	return absent, nil
}

// absentUnit returns the unit or stack that configPath would make, if its directory now holds none.
func (idx *index) absentUnit(configPath string) *Unit {
	dir, name := filepath.Dir(configPath), filepath.Base(configPath)
	isConfig := name == terragrunt.UnitFile || name == terragrunt.UnitFileJSON || name == terragrunt.StackFile
	if !isConfig || !capability.Within(idx.query.WorkingDir, dir) || idx.at(dir) != nil {
		return nil
	}
	return &Unit{
		Path:       Relative(idx.query.WorkingDir, dir),
		Dir:        dir,
		ConfigPath: configPath,
		Outline:    &terragrunt.Outline{},
		stack:      name == terragrunt.StackFile,
		removed:    true,
	}
}

// IsRemoved reports whether the unit is known only from a git range.
func (u *Unit) IsRemoved() bool {
	return u.removed
}

// noteRemoved says that the removed units are only listed, so that nobody takes their resources to be gone.
func (idx *index) noteRemoved(selected unitSet) {
	for _, u := range slices.SortedFunc(maps.Keys(selected), byPath) {
		if u.removed {
			idx.ev.Gate().Degrade("%q is in the git range but not on disk, so it is neither evaluated nor run: "+
				"to destroy what a removed unit made, check out a commit that has it", u.Path)
		}
	}
}

func (r *gitRange) resolve(ctx context.Context, gate *capability.Gate, dir string) error {
	if err := gate.Require(capability.Exec, "comparing git refs"); err != nil {
		return err
	}
	repo := repository{gate: gate, top: capability.WorkTree(dir)}
	if repo.top == "" {
		return fmt.Errorf("%s is in no git work tree: select the units by path", dir)
	}
	history := gate.History()
	if history == nil {
		history = repo.changed
	}
	names, err := history(ctx, r.from, r.to)
	if err != nil {
		return err
	}
	r.changed, r.touched = map[string]bool{}, map[string]bool{}
	for _, name := range names {
		path := filepath.Join(repo.top, name)
		r.changed[path] = true
		r.touched[filepath.Dir(path)] = true
	}
	return nil
}

// moduleFile stands for its whole directory, so that a file removed from the module counts too.
var moduleFile = regexp.MustCompile(`\.(tf|tofu)(\.json)?$`)

// matcher selects the units in whose own directory a file differs, and those that read one that does.
func (r *gitRange) matcher(filesRead func(*Unit) []string) func(*Unit) bool {
	known := map[string]bool{}
	differs := func(path string) bool {
		if answer, ok := known[path]; ok {
			return answer
		}
		target, err := filepath.EvalSymlinks(path)
		targetDiffers := err == nil && r.covers(target)
		known[path] = targetDiffers || r.covers(path)
		return known[path]
	}
	return func(u *Unit) bool {
		return r.touched[u.Dir] || differs(u.ConfigPath) || slices.ContainsFunc(filesRead(u), differs)
	}
}

// covers reports whether path or its module differs, or a submodule or a link that it lies under.
func (r *gitRange) covers(path string) bool {
	if r.touched[filepath.Dir(path)] && moduleFile.MatchString(path) {
		return true
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if r.changed[path] {
			return true
		}
	}
	return false
}

// parseRange takes what stands between the brackets.
func parseRange(text string) (*gitRange, error) {
	from, to, both := strings.Cut(text, "...")
	if !both {
		to = "HEAD"
	}
	r := &gitRange{from: strings.TrimSpace(from), to: strings.TrimSpace(to)}
	for _, ref := range []string{r.from, r.to} {
		switch {
		case ref == "":
			return nil, errors.New("a git ref is missing: write [main] or [main...HEAD]")
		case strings.Contains(ref, ".."):
			return nil, errors.New("a git range has two refs with three dots between them, as in [main...HEAD]")
		case ref[0] == '-' || strings.ContainsFunc(ref, func(c rune) bool { return c < ' ' || c == '[' || c == ']' }):
			return nil, fmt.Errorf("%q is not a git ref", ref)
		}
	}
	return r, nil
}
