package terragrunt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

// This file follows the paths that a module makes from variables and locals.

const (
	// maxSpellings bounds the strings that one expression is taken to have. More count as unknown.
	maxSpellings = 2000
	maxPathBytes = 4096
	// numberMark stands for a number, which unlike draftMark leads out of no directory.
	numberMark = "\x00"
)

// moduleName is a name, such as var.x, in the module that OpenTofu finds in dir.
type moduleName struct{ dir, name string }

// moduleText is a text whose references are to the module in dir.
type moduleText struct {
	dir  string
	text *module.Text
}

// openPath is a path in the module in dir that is not wholly written out.
type openPath struct {
	dir string
	module.Path
}

// define adds a value that a name may have. Which of several wins is not worked out.
func (s *surveyor) define(name moduleName, value moduleText) {
	s.values[name] = append(s.values[name], value)
}

func (s *surveyor) setVariable(name string, text *module.Text) {
	s.define(moduleName{".", "var." + name}, moduleText{".", text})
}

// handOn sets a variable of the root module, and adds the paths in its value, since a provider or a remote module may read them.
func (s *surveyor) handOn(name string, text *module.Text) {
	s.setVariable(name, text)
	s.addWrittenPaths(text)
}

func (s *surveyor) addWrittenPaths(text *module.Text) {
	if text.Kind == module.Choice {
		for _, part := range text.Parts {
			s.addWrittenPaths(part)
		}
		return
	}
	for _, spelling := range s.spell(moduleText{".", text}) {
		if isWrittenAsPath(spelling) {
			s.addWord(footprint.Named, strings.ReplaceAll(spelling, numberMark, draftMark), s.origins)
		}
	}
}

// addAutoVarFiles takes in the variable files that OpenTofu loads unasked.
func (s *surveyor) addAutoVarFiles() {
	for _, dir := range s.origins(".") {
		if !capability.Within(s.top, dir) {
			continue
		}
		names, _ := s.ReadDir(dir) // What cannot be listed holds none.
		for _, name := range names {
			if module.IsAutoVarFile(name) {
				s.readVarFile(filepath.Join(dir, name))
			}
		}
	}
}

func (s *surveyor) readVarFile(path string) {
	if !s.isFileInTree(path) {
		return
	}
	src, err := s.ReadFile(path)
	s.variablesUnknown = s.variablesUnknown || err != nil
	s.addVariables(path, src)
}

func (s *surveyor) addVariables(name string, src []byte) {
	parsed, diags := Parse(name, src)
	if diags != nil {
		s.variablesUnknown = true
		return
	}
	attributes, _ := parsed.Body.JustAttributes()
	for variable, attribute := range attributes {
		s.handOn(variable, module.TextOf(attribute.Expr))
	}
}

// spell returns the strings that a text may be, with draftMark for what is unknown.
func (s *surveyor) spell(of moduleText) []string {
	if spellings, done := s.spellings[of]; done {
		return spellings
	}
	// A text that refers to itself adds nothing.
	s.spellings[of] = nil
	var spellings []string
	switch of.text.Kind {
	case module.Unknown:
		spellings = []string{draftMark}
	case module.Number:
		spellings = []string{numberMark}
	case module.Literal:
		spellings = []string{of.text.Value}
	case module.Reference:
		spellings = s.spellName(moduleName{of.dir, of.text.Value})
	case module.Choice:
		for _, part := range of.text.Parts {
			spellings = append(spellings, s.spell(moduleText{of.dir, part})...)
		}
	case module.Joined:
		spellings = []string{""}
		for _, part := range of.text.Parts {
			spellings = joinEach(spellings, s.spell(moduleText{of.dir, part}))
		}
	}
	slices.Sort(spellings)
	if spellings = slices.Compact(spellings); len(spellings) > maxSpellings {
		spellings = []string{draftMark}
	}
	s.spellings[of] = spellings
	return spellings
}

func (s *surveyor) spellName(of moduleName) []string {
	if of.name == "path.module" {
		return []string{of.dir}
	}
	var spellings []string
	for _, value := range s.values[of] {
		spellings = append(spellings, s.spell(value)...)
	}
	isRootVariable := of.dir == "." && strings.HasPrefix(of.name, "var.")
	if len(s.values[of]) == 0 || isRootVariable && s.variablesUnknown {
		spellings = append(spellings, draftMark)
	}
	return spellings
}

// joinEach returns each start with each end, unless that is too long for a path.
func joinEach(starts, ends []string) []string {
	if len(starts)*len(ends) > maxSpellings {
		ends = []string{draftMark}
	}
	var all []string
	for _, start := range starts {
		for _, end := range ends {
			if len(start)+len(end) <= maxPathBytes {
				all = append(all, start+end)
			}
		}
	}
	return all
}

// addOpenPaths comes last, when all values are defined.
func (s *surveyor) addOpenPaths() {
	// What was spelt before may have lacked some.
	clear(s.spellings)
	for _, p := range s.openPaths {
		spellings := s.spell(moduleText{p.dir, p.Whole})
		for _, spelling := range spellings {
			s.addSpelling(p, spelling, len(spellings) == 1)
		}
	}
}

func (s *surveyor) addSpelling(p openPath, spelling string, isOnly bool) {
	known, rest, isDraft := strings.Cut(spelling, draftMark)
	mayBeAnywhere := isDraft && (known == "" || known == p.dir+"/" || slices.Contains(strings.Split(rest, "/"), ".."))
	known, _, hasNumber := strings.Cut(known, numberMark)
	switch {
	case mayBeAnywhere && p.Read:
		s.addBeginning("", "its module reads a path that is not written out")
	case mayBeAnywhere || known == "" || filepath.IsLocal(known) || p.staysUnderBeginning(known):
	case s.opts.Gate.Mask(known) != known:
		// Footprints are stored.
		s.addBeginning("", "its module may read a path that holds a secret")
	case isDraft || hasNumber:
		s.addModulePath(".", module.Path{Text: known, Partial: true})
	case p.Search:
		dir, glob := doublestar.SplitPattern(spelling)
		s.addModulePath(".", module.Path{Text: dir, Glob: glob})
	default:
		// One of several may be made from any string of a collection, so it must be there or look like a file.
		for _, origin := range s.origins(spelling) {
			isThere := s.isFileInTree(origin) || capability.Within(s.top, origin) && s.view.isDir(origin)
			if (isOnly || isThere || fileName.MatchString(filepath.Base(origin))) && !capability.Within(origin, s.unit) {
				s.add(footprint.ModuleRead, origin, "")
			}
		}
	}
}

// staysUnderBeginning reports whether the part of the path that is written out already covers a spelling.
func (p openPath) staysUnderBeginning(spelling string) bool {
	beginning := p.Text
	if p.InModule {
		beginning = p.dir + strings.TrimPrefix(beginning, ".")
	}
	rest, begins := strings.CutPrefix(spelling, beginning)
	return p.Text != "" && begins && !slices.Contains(strings.Split(rest, "/"), "..")
}
