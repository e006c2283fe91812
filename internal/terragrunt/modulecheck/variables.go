package modulecheck

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

const variablePrefix = "TF_VAR_"

// givenValues collects the names of the variables that get a value from a unit's configuration and files.
type givenValues struct {
	*unit
	names map[string]bool
	// unknown means that others may get one too.
	unknown bool
}

// givenVariables returns those that get a value in a plan, and those that get one in a plan or an apply.
func (u *unit) givenVariables() (inPlan, inEither map[string]bool, allKnown bool) {
	g := &givenValues{unit: u, names: map[string]bool{}, unknown: u.ArgumentsUnknown}
	for _, name := range u.Inputs {
		g.names[name] = true
	}
	for name, f := range u.list(u.subdir) {
		if module.IsAutoVarFile(name) {
			g.addFile(f)
		}
	}
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_plan"} {
		value, _ := u.ev.Gate().LookupEnv(name)
		g.addEnv(name, value)
	}
	for _, block := range u.Arguments {
		if !block.ApplyOnly {
			g.addArguments(block)
		}
	}
	inPlan = maps.Clone(g.names)
	for _, block := range u.Arguments {
		if block.ApplyOnly {
			g.addArguments(block)
		}
	}
	for _, name := range u.ApplyInputs {
		g.names[name] = true
	}
	return inPlan, g.names, !g.unknown
}

func (g *givenValues) addEnv(name, value string) {
	if variable, ok := strings.CutPrefix(name, variablePrefix); ok {
		g.names[variable] = true
	}
	if strings.HasPrefix(name, "TF_CLI_ARGS") && (strings.Contains(value, "-var") || value == terragrunt.UnknownText) {
		g.unknown = true
	}
}

func (g *givenValues) addArguments(block terragrunt.PlacedArguments) {
	for name, value := range block.EnvVars {
		g.addEnv(name, value)
	}
	for _, assignment := range optionValues(block.Arguments, "var") {
		name, _, _ := strings.Cut(assignment, "=")
		g.names[name] = true
	}
	for _, name := range block.OptionalVarFiles {
		g.addNamedFile(name)
	}
	for _, name := range slices.Concat(block.RequiredVarFiles, optionValues(block.Arguments, "var-file")) {
		if g.addNamedFile(name) {
			continue
		}
		g.unknown = true
		if !g.HasEarlyHooks && g.unread == "" && !g.GeneratedUnknown {
			shown := name
			if filepath.IsAbs(name) {
				shown = g.relative(name)
			}
			g.report(hcl.DiagError, block.Origin, "Variable file not found",
				"There is no file %s. Correct the path, or move it to optional_var_files.", shown)
		}
	}
}

// optionValues returns what an option is given, as -name=value or as -name and the next word.
func optionValues(words []string, option string) []string {
	var values []string
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case name != "-"+option && name != "--"+option:
		case joined:
			values = append(values, value)
		case i+1 < len(words):
			values = append(values, words[i+1])
		}
	}
	return values
}

// addNamedFile adds a variable file, whose path is absolute or starts at the root module. It reports false if there is none.
func (g *givenValues) addNamedFile(name string) bool {
	inTree := path.Join(g.subdir, name)
	switch {
	case !filepath.IsAbs(name) && filepath.IsLocal(inTree):
		f, exists := g.list(path.Dir(inTree))[path.Base(inTree)]
		if exists {
			g.addFile(f)
		}
		return exists
	case !filepath.IsAbs(name) || g.ev.Gate().CheckRead(filepath.Dir(name)) != nil || g.isGenerated(name):
		g.unknown = true
		return true
	}
	exists := slices.Contains(g.namesIn(filepath.Dir(name)), filepath.Base(name))
	if exists {
		g.addFile(file{path: filepath.Clean(name)})
	}
	return exists
}

// isGenerated reports whether a generate block may write the file at an absolute path.
func (u *unit) isGenerated(name string) bool {
	inCache := strings.Contains(name, terragrunt.CacheDir)
	return inCache || slices.ContainsFunc(u.Generated, func(block terragrunt.GeneratedText) bool { return block.Path == name })
}

func (g *givenValues) addFile(f file) {
	parsed, mistakes := g.parse(f)
	g.reportMistakes(mistakes)
	if parsed == nil {
		g.unknown = true
		return
	}
	attributes, diags := parsed.Body.JustAttributes()
	g.unknown = g.unknown || diags.HasErrors()
	switch {
	case f.generated == nil:
		g.reportMistakes(diags)
	case !f.generated.Partial:
		g.reportMistakes(moveMistakes(diags, f.generated))
	}
	for name := range attributes {
		g.names[name] = true
		g.unknown = g.unknown || strings.Contains(name, terragrunt.UnknownText)
	}
}
