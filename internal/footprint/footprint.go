// Package footprint holds the files that a unit's result rests on, and tells whether a change reaches them.
// It opens no file. Every path has slashes and starts at the repository's top, which is ".".
package footprint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Everything is the glob of a whole directory.
const Everything = "**"

// Entry stands for files, whether they exist or not. Its JSON is stored in unit records.
type Entry struct {
	Role Role `json:"role"`
	// Path is a file, or the directory in which Glob starts. Without a Glob, all that lies under it counts too.
	Path string `json:"path"`
	Glob string `json:"glob,omitempty"`
	// Except holds the files and directories under Path that do not count, relative to it and sorted.
	Except []string `json:"except,omitempty"`
}

// Footprint is all that one unit's result rests on in its repository.
type Footprint []Entry

// New puts entries in a stable order, and leaves out those that add nothing to another.
func New(entries []Entry) Footprint {
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Role.rank(), b.Role.rank()), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Glob, b.Glob), slices.Compare(a.Except, b.Except))
	})
	globs := map[string][]Entry{}
	seen := map[extent]bool{}
	var distinct Footprint
	for _, e := range sorted {
		if seen[e.extent()] {
			continue
		}
		seen[e.extent()] = true
		distinct = append(distinct, e)
		if e.Glob == Everything {
			globs[e.Path] = append(globs[e.Path], e)
		}
	}
	return slices.DeleteFunc(distinct, func(e Entry) bool { return e.Role != Configuration && e.liesInOneOf(globs) })
}

// liesInOneOf reports whether e is a file in one of the whole directories, which are keyed by path.
func (e Entry) liesInOneOf(directories map[string][]Entry) bool {
	if e.Glob != "" || e.Role == Gap {
		return false
	}
	for dir := e.Path; dir != path.Dir(dir); dir = path.Dir(dir) {
		for _, outer := range directories[path.Dir(dir)] {
			name := strings.TrimPrefix(e.Path, outer.prefix())
			holdsException := slices.ContainsFunc(outer.Except, func(excepted string) bool { return strings.HasPrefix(excepted, name+"/") })
			if outer.matches(name) && !holdsException {
				return true
			}
		}
	}
	return false
}

// extent is the same for entries that stand for the same files.
type extent struct{ path, glob, except string }

func (e Entry) extent() extent {
	return extent{e.Path, e.Glob, strings.Join(e.Except, "\x00")}
}

// prefix is how the paths under the entry's own begin.
func (e Entry) prefix() string {
	if e.Path == "." {
		return ""
	}
	return e.Path + "/"
}

// matches reports whether a file counts, by its path relative to the entry's.
func (e Entry) matches(name string) bool {
	for dir := name; len(e.Except) > 0 && dir != path.Dir(dir); dir = path.Dir(dir) {
		if _, excepted := slices.BinarySearch(e.Except, dir); excepted {
			return false
		}
	}
	return e.Glob == "" || e.Glob == Everything || doublestar.MatchUnvalidated(e.Glob, name)
}

// among returns the positions of the sorted files that the entry stands for.
// A file in the place of a directory above it counts: that is a submodule or a link.
func (e Entry) among(files []string) []int {
	var found []int
	for above := e.Path; above != path.Dir(above); above = path.Dir(above) {
		if i, ok := slices.BinarySearch(files, above); ok {
			found = append(found, i)
		}
	}
	prefix := e.prefix()
	first, _ := slices.BinarySearch(files, prefix)
	for i := first; i < len(files) && strings.HasPrefix(files[i], prefix); i++ {
		if e.matches(files[i][len(prefix):]) {
			found = append(found, i)
		}
	}
	return found
}
