package auditlog

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Kinds lists those that Collect returns.
func Kinds() []Kind { return append(slices.Clone(causalOrder), Damage) }

// Filter selects the records that meet all of its fields that are set.
type Filter struct {
	User string
	// Unit is a unit or a directory above it, relative to the server root.
	Unit  string
	Run   string
	Kinds []Kind
}

// Validate refuses a filter that could select nothing, since that would pass for an empty log.
func (f Filter) Validate() error {
	for _, kind := range f.Kinds {
		if !slices.Contains(Kinds(), kind) {
			return fmt.Errorf("--kind=%q: use one of %v", kind, Kinds())
		}
	}
	if unit := path.Clean(f.Unit); path.IsAbs(unit) || isWithin(unit, "..") {
		return fmt.Errorf("--unit=%q: give a path under the environment's spec.source.path, such as vpc", f.Unit)
	}
	return nil
}

// Select returns the records that the filter selects. A Damage record stands for
// records of any user, unit and run, so only Kinds leaves it out.
func (f Filter) Select(records []Record) []Record {
	runsOnUnit := map[string]bool{}
	for _, r := range records {
		if f.Unit != "" && r.Run != "" && r.namesUnit(f.Unit) {
			runsOnUnit[r.Run] = true
		}
	}
	selected := []Record{}
	for _, r := range records {
		ofKind := len(f.Kinds) == 0 || slices.Contains(f.Kinds, r.Kind)
		ofUser := f.User == "" || r.User == f.User
		ofRun := f.Run == "" || r.subjectRun() == f.Run || r.Arguments["run"] == f.Run
		// A record that lists its units goes by those alone: another round of its run may have had others.
		listsUnits := len(r.Units) > 0 && r.UnitsMissing == ""
		ofUnit := f.Unit == "" || r.namesUnit(f.Unit) || !listsUnits && runsOnUnit[r.subjectRun()]
		if ofKind && (r.Kind == Damage || ofUser && ofRun && ofUnit) {
			selected = append(selected, r)
		}
	}
	return selected
}

// subjectRun is the run that the record is of, or that its call started or asked about.
func (r Record) subjectRun() string {
	switch {
	case r.Kind != Call:
		return r.Run
	case r.Outcome != nil && r.Outcome.Run != "":
		return r.Outcome.Run
	}
	return r.Arguments["run"]
}

// namesUnit reports whether one of the record's units, or its working directory, is dir or lies under it.
func (r Record) namesUnit(dir string) bool {
	if workingDir, given := r.Arguments["working_dir"]; given && isWithin(workingDir, dir) {
		return true
	}
	return slices.ContainsFunc(r.Units, func(u Unit) bool { return isWithin(u.Path, dir) })
}

func isWithin(name, dir string) bool {
	dir = path.Clean(dir)
	return dir == "." || strings.HasPrefix(path.Clean(name)+"/", dir+"/")
}
