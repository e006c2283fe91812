package terragrunt

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

// This file finds the paths among what a configuration hands to programs: arguments, hooks and inputs.

// knownPrefix returns how an unknown string begins.
func knownPrefix(v cty.Value) string {
	if v.Type() != cty.String {
		return ""
	}
	return v.Range().StringPrefix()
}

// draftsIn returns the strings in v. Of one that is unknown, it has the beginning and then draftMark.
func draftsIn(v cty.Value) []string {
	if v == cty.NilVal {
		return nil
	}
	var texts []string
	for _, inner := range cty.DeepValues(v) {
		switch {
		case !inner.IsKnown():
			texts = append(texts, knownPrefix(inner)+draftMark)
		case !inner.IsNull() && inner.Type() == cty.String:
			texts = append(texts, inner.AsString())
		}
	}
	return texts
}

var (
	varFileOption = regexp.MustCompile(`^--?var-file(=|$)`)
	varOption     = regexp.MustCompile(`^--?var=`)
)

func (s *surveyor) addArguments(doc *document) {
	for _, b := range doc.blocks[extraArgumentsBlock] {
		varFiles := slices.Concat(draftsIn(b.settings["required_var_files"].value), draftsIn(b.settings["optional_var_files"].value))
		arguments := draftsIn(b.settings["arguments"].value)
		for i, argument := range arguments {
			option := varFileOption.FindString(argument)
			switch {
			case strings.HasSuffix(option, "="):
				varFiles = append(varFiles, argument[len(option):])
			case option != "" && i+1 < len(arguments):
				varFiles = append(varFiles, arguments[i+1])
			case varOption.MatchString(argument):
				s.addAssignment(varOption.ReplaceAllString(argument, ""))
			case i > 0 && strings.TrimLeft(arguments[i-1], "-") == "var":
				s.addAssignment(argument)
			case argument == draftMark:
				s.reportGap("one of its extra_arguments is not known, and may name a var file")
			}
		}
		for _, name := range varFiles {
			s.addVarFile(name)
		}
		s.addEnvVariables(b.settings["env_vars"].value)
		// TF_CLI_ARGS and -backend-config name files too.
		for _, text := range slices.Concat(arguments, draftsIn(b.settings["env_vars"].value)) {
			s.addCommand(footprint.Named, text, s.origins)
		}
	}
}

// addAssignment takes in the name=value of a -var.
func (s *surveyor) addAssignment(assignment string) {
	name, value, _ := strings.Cut(assignment, "=")
	s.variablesUnknown = s.variablesUnknown || strings.Contains(name, draftMark)
	if strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{") {
		s.addVariables("-var", []byte(assignment))
		return
	}
	s.setVariable(name, module.LiteralText(value))
}

func (s *surveyor) addEnvVariables(env cty.Value) {
	if env == cty.NilVal || !isMapping(env) {
		return
	}
	for name, value := range env.AsValueMap() {
		for _, text := range draftsIn(value) {
			if variable, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
				s.addAssignment(variable + "=" + text)
			}
			if strings.HasPrefix(name, "TF_CLI_ARGS") && strings.Contains(text, "-var") {
				s.variablesUnknown = true
			}
		}
	}
}

func (s *surveyor) addVarFile(name string) {
	const gap = "the path of a var file is not known"
	beginning, _, isDraft := strings.Cut(name, draftMark)
	parent, start := filepath.Split(beginning)
	s.variablesUnknown = s.variablesUnknown || isDraft
	switch {
	case !isDraft:
		for _, origin := range s.origins(name) {
			s.add(footprint.VarFile, origin, "")
			s.readVarFile(origin)
		}
	case beginning == "":
		s.addBeginning("", gap)
	default:
		for _, origin := range s.origins(parent) {
			s.addBeginning(origin+"/"+start, gap)
		}
	}
}

func (s *surveyor) addHooks(doc *document) {
	unitDir := filepath.Dir(s.unit)
	for _, b := range slices.Concat(doc.blocks[beforeHookBlock], doc.blocks[afterHookBlock], doc.blocks[errorHookBlock]) {
		commands := b.texts("commands")
		runsInUnitDir := slices.Contains(commands, "terragrunt-read-config") || slices.Contains(commands, "init-from-module")
		origins := func(name string) []string {
			switch dir := b.text("working_dir"); {
			case dir != "":
				return []string{absolute(absolute(unitDir, dir), name)}
			case runsInUnitDir:
				return append(s.origins(name), absolute(unitDir, name))
			}
			return s.origins(name)
		}
		s.addWorkingDir(b)
		for i, word := range draftsIn(b.settings["execute"].value) {
			if i == 0 && word == draftMark {
				s.reportGap("the program of hook " + b.label + " is not known")
			}
			s.addCommand(footprint.Hook, word, origins)
		}
	}
}

// addWorkingDir adds the directory of a hook, where a program such as make finds its files unasked.
func (s *surveyor) addWorkingDir(hook block) {
	unitDir := filepath.Dir(s.unit)
	for _, draft := range draftsIn(hook.settings["working_dir"].value) {
		if beginning, _, isDraft := strings.Cut(draft, draftMark); isDraft {
			s.addBeginning(beginningAt(unitDir, beginning), "the working_dir of hook "+hook.label+" is not known")
		} else if dir := absolute(unitDir, draft); !capability.Within(dir, s.unit) {
			s.add(footprint.Hook, dir, footprint.Everything)
		}
	}
}

// addInputs adds the paths that the module is given, since it may read them.
func (s *surveyor) addInputs(doc *document) {
	s.variablesUnknown = s.variablesUnknown || doc.attrs.unknown("inputs") != nil
	for name, input := range doc.inputs {
		s.handOn(name, module.TextOfValue(input.value))
	}
}

var wordBreak = regexp.MustCompile("[\\s=;&|<>()'\"`]+")

// addCommand adds the files that an argument names, as a whole or as a line for a shell.
func (s *surveyor) addCommand(role footprint.Role, argument string, origins func(string) []string) {
	words := wordBreak.Split(argument, -1)
	for _, word := range words {
		s.addWord(role, word, origins)
	}
	if len(words) > 1 && slices.ContainsFunc(origins(argument), s.isFileInTree) {
		s.addWord(role, argument, origins)
	}
}

func (s *surveyor) isFileInTree(path string) bool {
	return capability.Within(s.top, path) && s.view.isFile(path)
}

var fileName = regexp.MustCompile(`^[\w./-]+\.[a-z]{1,6}$`)

func isWrittenAsPath(word string) bool {
	return !strings.Contains(word, "\n") && (filepath.IsAbs(word) || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../"))
}

// addWord adds what a word names, if it is a file or looks like one that was deleted. Other words may be secrets, and footprints are stored.
// A directory above the unit is left out: it is given as a base for other paths, and would make every change count.
func (s *surveyor) addWord(role footprint.Role, word string, origins func(string) []string) {
	if beginning, _, isDraft := strings.Cut(word, draftMark); isDraft {
		parent, start := filepath.Split(beginning)
		for _, origin := range origins(parent) {
			if isWrittenAsPath(beginning) && capability.Within(s.top, origin) {
				s.addBeginning(origin+"/"+start, "a path that it hands on is not known")
			}
		}
		return
	}
	for _, origin := range origins(word) {
		namesPath := isWrittenAsPath(word) || fileName.MatchString(word) || s.isFileInTree(origin)
		if namesPath && !capability.Within(origin, s.unit) {
			s.add(role, origin, "")
		}
	}
}
