package footprint

import (
	"fmt"
	"slices"
)

// Changes are the files that were edited, added or deleted. They are safe for concurrent use.
type Changes struct{ files []string }

// NewChanges takes the paths as `git diff-tree -r --name-only --no-renames` gives them.
func NewChanges(files []string) Changes {
	return Changes{slices.Compact(slices.Sorted(slices.Values(files)))}
}

// Touches returns a reason for each entry that the changes reach. No file is given twice.
func (f Footprint) Touches(changes Changes) []string {
	var reasons []string
	explained := map[int]bool{}
	for _, e := range f {
		found := slices.DeleteFunc(e.among(changes.files), func(i int) bool { return explained[i] })
		if len(found) == 0 {
			continue
		}
		for _, i := range found {
			explained[i] = true
		}
		subject := changes.files[found[0]]
		if len(found) > 1 {
			subject += fmt.Sprintf(" and %d more", len(found)-1)
		}
		reasons = append(reasons, e.Role.explain(subject))
	}
	return reasons
}

// Outside returns the sorted files that touch none of the footprints.
func (c Changes) Outside(footprints []Footprint) []string { return c.where(false, footprints...) }

// Within returns the sorted files that touch the footprint.
func (c Changes) Within(f Footprint) []string { return c.where(true, f) }

func (c Changes) where(touches bool, footprints ...Footprint) []string {
	touching := make([]bool, len(c.files))
	seen := map[extent]bool{}
	for _, e := range slices.Concat(footprints...) {
		if seen[e.extent()] {
			continue
		}
		seen[e.extent()] = true
		for _, i := range e.among(c.files) {
			touching[i] = true
		}
	}
	var found []string
	for i, file := range c.files {
		if touching[i] == touches {
			found = append(found, file)
		}
	}
	return found
}
