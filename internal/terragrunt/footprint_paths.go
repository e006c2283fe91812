package terragrunt

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/footprint"
)

// maxLinks is how many symlinks and generated copies a path is followed through, as many as Linux allows.
const maxLinks = 40

// surveyor gathers the footprint of one unit. It takes absolute paths as an evaluation sees them, and finds what they are in git.
type surveyor struct {
	*Evaluator
	top, unit string
	drafts    map[position]string
	entries   []footprint.Entry

	// workdir is where OpenTofu runs, and source the local directory that is copied there, if any.
	workdir, source string
	hasCode         bool

	// values holds what the modules' variables and locals may be, and spellings what has been worked out of them.
	values    map[moduleName][]moduleText
	spellings map[moduleText][]string
	// variablesUnknown means that the root module may be given other values too.
	variablesUnknown bool
	openPaths        []openPath

	// These hold what has been added already.
	added   map[addition]bool
	traces  map[*trace]bool
	modules map[string]bool
}

type addition struct {
	role       footprint.Role
	path, glob string
}

func (e *Evaluator) newSurveyor(top, configPath string) *surveyor {
	return &surveyor{
		Evaluator: e, top: top, unit: configPath,
		values: map[moduleName][]moduleText{}, spellings: map[moduleText][]string{},
		added: map[addition]bool{}, traces: map[*trace]bool{}, modules: map[string]bool{},
	}
}

func (s *surveyor) reportGap(cause string) {
	dir, _ := filepath.Rel(s.top, filepath.Dir(s.unit)) // both are absolute
	s.opts.Gate.Degrade("a change may reach %q without selecting it: %s", dir, cause)
	s.entries = append(s.entries, footprint.Entry{Role: footprint.Gap})
}

// add takes a file, or the directory in which a glob starts.
func (s *surveyor) add(role footprint.Role, path, glob string) {
	s.follow(addition{role, path, glob}, maxLinks)
}

func (s *surveyor) follow(a addition, links int) {
	if s.added[a] || links == 0 {
		return
	}
	s.added[a] = true
	if c := s.view.componentAt(a.path); c != nil {
		s.followCopy(c, a, links)
	}
	name, inside := s.nameOf(a.path)
	if !inside {
		if resolved := s.view.resolve(a.path); capability.Within(s.top, resolved) {
			s.follow(addition{a.role, resolved, a.glob}, links-1)
		}
		return
	}
	if s.isOutsideGit(name) {
		return
	}
	entry := footprint.Entry{Role: a.role, Path: name, Glob: a.glob}
	if target := s.throughFirstLink(a.path); target != "" {
		s.follow(addition{a.role, target, a.glob}, links-1)
	} else if s.view.isDir(a.path) {
		entry.Except = s.followInside(a, links)
	}
	s.entries = append(s.entries, entry)
}

// followCopy adds the stack that generates a path, and what it copies there.
func (s *surveyor) followCopy(c *component, a addition, links int) {
	s.addStack(c.stack)
	if c.localSource == "" {
		return
	}
	if a.role == footprint.Directory {
		a.role = footprint.StackSource
	}
	rel, _ := filepath.Rel(c.dir, a.path) // both are absolute
	s.follow(addition{a.role, filepath.Join(c.localSource, rel), a.glob}, links-1)
}

// followInside adds where the links in a directory lead, and returns what its entry leaves out.
func (s *surveyor) followInside(a addition, links int) (except []string) {
	found := s.surveyOf(a.path, a.glob)
	if found.cut {
		s.reportGap(fmt.Sprintf("links under %s were not all followed: the limit is %d files", a.path, maxSourceFiles))
	}
	// A unit below has a footprint of its own. A search that the configuration asks for does not stop there.
	stopsAtUnits := slices.Contains([]footprint.Role{footprint.Directory, footprint.StackSource, footprint.Module, footprint.CalledModule}, a.role)
	if stopsAtUnits {
		except = slices.Clone(found.units)
	}
	for _, name := range found.links {
		inUnit := slices.ContainsFunc(except, func(unit string) bool { return strings.HasPrefix(name, unit+"/") })
		if !inUnit {
			s.follow(addition{a.role, filepath.Join(a.path, name), ""}, links-1)
		}
	}
	if a.role == footprint.Directory || a.role == footprint.StackSource {
		// The configuration has its own entry, and one reason is enough.
		except = append(except, filepath.Base(s.unit))
	}
	slices.Sort(except)
	return except
}

// nameOf returns the path from the top.
func (s *surveyor) nameOf(path string) (name string, inside bool) {
	if path == s.top {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(s.top, "/")+"/")
}

// isOutsideGit reports whether the path is in a directory that tools write.
// A unit that lies in GeneratedDir without being generated may well be committed.
func (s *surveyor) isOutsideGit(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == GeneratedDir && s.view.hasComponents() || part == CacheDir || part == ".git" {
			return true
		}
	}
	return false
}

// throughFirstLink returns path with its first symlink replaced by the target, which need not exist. It is "" if there is none.
func (s *surveyor) throughFirstLink(path string) string {
	if path == s.top {
		return ""
	}
	parent := filepath.Dir(path)
	if above := s.throughFirstLink(parent); above != "" {
		return filepath.Join(above, filepath.Base(path))
	}
	target, err := s.links.Get(path, func() (string, error) { return os.Readlink(path) })
	if err != nil {
		return ""
	}
	return absolute(parent, target)
}

// survey is what lies under a directory, by paths relative to it.
type survey struct {
	// units are the outermost directories of units and stacks.
	units []string
	// links are the symlinks and submodules through which a glob may reach further.
	links []string
	// cut means that there were too many files to look at all.
	cut bool
}

func (e *Evaluator) surveyOf(dir, glob string) survey {
	found, _ := e.surveys.Get(dir+"\x00"+glob, func() (survey, error) {
		var found survey
		if err := e.checkRead(dir); err != nil {
			return found, err
		}
		visited := 0
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			visited++
			switch {
			case visited > maxSourceFiles:
				found.cut = true
				return fs.SkipAll
			case err != nil || name == ".":
				return nil //nolint:nilerr // What cannot be listed still counts, as part of the directory.
			}
			return found.visit(e, dir, glob, name, entry)
		})
		return found, err
	})
	return found
}

func (found *survey) visit(e *Evaluator, dir, glob, name string, entry fs.DirEntry) error {
	path := filepath.Join(dir, name)
	matches, mayHoldMatches := reachOfGlob(glob, name)
	switch {
	case entry.Type()&fs.ModeSymlink != 0 && (matches || mayHoldMatches && e.view.isDir(path)):
		found.links = append(found.links, name)
	case !entry.IsDir():
	case !mayHoldMatches || isNotCopied(entry.Name()):
		return fs.SkipDir
	case glob != "" && glob != footprint.Everything && exists(filepath.Join(path, ".git")):
		// Git names only the submodule, which the glob would not match.
		found.links = append(found.links, name)
		return fs.SkipDir
	case glob == footprint.Everything:
		unitFile, stackFile := e.Locate(path)
		inLast := len(found.units) > 0 && strings.HasPrefix(name, found.units[len(found.units)-1]+"/")
		if unitFile+stackFile != "" && !inLast {
			found.units = append(found.units, name)
		}
	}
	return nil
}

// reachOfGlob reports whether the glob matches name, and whether it may match something under it.
func reachOfGlob(glob, name string) (matches, mayHoldMatches bool) {
	if glob == "" {
		return true, true
	}
	isDeeper := strings.Contains(glob, "**") || strings.Count(glob, "/") > strings.Count(name, "/")
	return doublestar.MatchUnvalidated(glob, name), isDeeper
}

var globSyntax = regexp.MustCompile(`[*?\[\]{},\\]`)

// addBeginning adds all paths that begin so. If that says nothing about the work tree, it reports the gap.
func (s *surveyor) addBeginning(beginning, gap string) {
	dir, start := filepath.Split(beginning)
	dir = filepath.Clean(dir)
	if beginning == "" || capability.Within(dir, s.top) && dir != s.top {
		s.reportGap(gap + "; name it with mark_as_read or mark_glob_as_read")
		return
	}
	glob := footprint.Everything
	if start != "" {
		start = globSyntax.ReplaceAllString(start, `\$0`)
		glob = "{" + start + "*," + start + "*/**}"
	}
	s.add(footprint.Possible, dir, glob)
}

// beginningAt resolves the beginning of a path, and keeps its last part as it is. An empty one stays so.
func beginningAt(dir, beginning string) string {
	if beginning == "" {
		return ""
	}
	parent, start := filepath.Split(beginning)
	return absolute(dir, parent) + "/" + start
}
