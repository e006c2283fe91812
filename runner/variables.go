package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// An apply reads its variables again, and takes a new value for any that its plan left at the default.
// So it is given exactly those of its plan. Only ephemeral ones, which no plan holds, are its own.

// inputPrefix makes an environment variable of a module's.
const inputPrefix = "TF_VAR_"

// pins hold an apply to the variables of its plan.
type pins struct {
	// Pinned names the variables that the apply does not take from its own environment.
	Pinned []string `json:"pinned,omitempty"`
	// Automatic holds a hash of what terraform.tfvars and its kin gave each of those.
	Automatic map[string]string `json:"automatic,omitempty"`
	// PlannedAs is the command whose env_vars the plan had.
	PlannedAs string `json:"planned_as,omitempty"`
}

// givenVariables is a -var option, or the content of a -var-file.
type givenVariables struct {
	option  string
	content []byte
	isJSON  bool
}

func (v givenVariables) extension() string {
	if v.isJSON {
		return ".tfvars.json"
	}
	return ".tfvars"
}

// savedVariables is givenVariables in an archive.
type savedVariables struct {
	Option string    `json:"option,omitempty"`
	File   savedFile `json:"file,omitzero"`
	JSON   bool      `json:"json,omitempty"`
}

// takeOptions keeps those of a command's options that decide its variables and its state. A hook may soon remove a file.
func (s *step) takeOptions(w *workdir, options []string) error {
	w.given, w.StateFile = nil, ""
	for _, option := range options {
		switch {
		case named("state")(option):
			w.StateFile = valueOf(option)
		case named("var")(option):
			w.given = append(w.given, givenVariables{option: option})
		case named("var-file")(option):
			content, err := s.readVarFile(w, option)
			if err != nil {
				return fmt.Errorf("read the variables of extra_arguments: %w", err)
			}
			w.given = append(w.given, givenVariables{content: content, isJSON: filepath.Ext(option) == ".json"})
		}
	}
	return nil
}

func (s *step) readVarFile(w *workdir, option string) ([]byte, error) {
	file := absolute(s.dirOf(w), valueOf(option))
	if w.origin != "" && !capability.Within(s.treeOf(w), file) {
		file = absolute(w.origin, valueOf(option))
	}
	if !capability.Within(s.treeOf(w), file) {
		if err := s.Gate.CheckRead(file); err != nil {
			return nil, err
		}
	}
	return os.ReadFile(file)
}

// takeStateOptions is takeOptions for reading a state, which may need the variables of the apply to find or open it.
func (s *step) takeStateOptions(ctx context.Context, cli tofu.CLI, w *workdir) error {
	if w.command == "" {
		return nil // A backend block alone has no variables.
	}
	applied, err := s.planningOf(ctx, cli, w, "apply")
	if err != nil {
		return err
	}
	options := slices.DeleteFunc(append(applied.options, w.Rules.options("output", cli.Dir)...), func(option string) bool {
		if !named("var-file")(option) {
			return false
		}
		// A hook for apply may be what makes the file. If the state needs it, OpenTofu says so.
		_, err := s.readVarFile(w, option)
		return err != nil
	})
	return s.takeOptions(w, options)
}

// variableOptions gives a command the variables that takeOptions kept.
func (s *step) variableOptions(w *workdir) ([]string, error) {
	var options []string
	for _, v := range w.given {
		if v.option != "" {
			options = append(options, v.option)
			continue
		}
		file := s.scratchFile(string(v.content), v.extension())
		// Another command may be reading the same values.
		_, err := s.varFiles.Get(file, func() (struct{}, error) { return struct{}{}, os.WriteFile(file, v.content, 0o600) })
		if err != nil {
			return nil, err
		}
		options = append(options, "-var-file="+file)
	}
	return options, nil
}

// pin records where the plan got its variables, and makes inputs of those from the server's environment.
func pin(cli tofu.CLI, w *workdir, plan *tfjson.Plan, plannedAs string) {
	secrets := declared.Secrets(cli.Dir)
	w.pins = pins{PlannedAs: plannedAs}
	for _, name := range slices.Sorted(maps.Keys(plan.Variables)) {
		if secrets[name].Ephemeral {
			continue
		}
		w.Pinned = append(w.Pinned, name)
		if value, ok := cli.Gate.LookupEnv(inputPrefix + name); ok {
			w.Inputs[name] = value
		}
	}
	w.Automatic = hashValues(declared.AutomaticValues(cli.Dir), w.Pinned)
}

func hashValues(values map[string][]cty.Value, names []string) map[string]string {
	hashes := map[string]string{}
	for _, name := range names {
		if values[name] != nil {
			hashes[name] = run.Hash([]byte(cty.TupleVal(values[name]).GoString()))
		}
	}
	return hashes
}

// overrides returns the command's env_vars as NAME=value. A pinned variable is as the plan had it.
func (w *workdir) overrides(command string) []string {
	variables, planned := w.Rules.variables(command), w.Rules.variables(w.PlannedAs)
	if command != "apply" && command != "destroy" {
		return environ(variables)
	}
	for _, name := range w.Pinned {
		delete(variables, inputPrefix+name)
		if value, ok := planned[inputPrefix+name]; ok {
			variables[inputPrefix+name] = value
		}
	}
	return environ(variables)
}

// varFileValues hashes what the command's var files now give each pinned variable.
func (a *applier) varFileValues(w *workdir) map[string]string {
	var files []givenVariables
	for _, option := range w.Rules.options(a.command, a.dirOf(w)) {
		if named("var-file")(option) {
			content, _ := a.readVarFile(w, option) // A file that is not there gives no value.
			files = append(files, givenVariables{content: content, isJSON: filepath.Ext(option) == ".json"})
		}
	}
	return hashValues(valuesIn(files), w.Pinned)
}

func valuesIn(files []givenVariables) map[string][]cty.Value {
	values := map[string][]cty.Value{}
	for _, file := range files {
		for name, value := range declared.Assignments("values"+file.extension(), file.content) {
			values[name] = append(values[name], value)
		}
	}
	return values
}

// checkVariables refuses the apply if its hooks have given a variable another value than the plan had.
// before is varFileValues from before they ran: an edit since the plan is no doing of theirs, and is not applied.
func (a *applier) checkVariables(w *workdir, before map[string]string) error {
	automatic := hashValues(declared.AutomaticValues(a.dirOf(w)), w.Pinned)
	given, planned := a.varFileValues(w), hashValues(valuesIn(w.given), w.Pinned)
	for _, name := range w.Pinned {
		inAutomatic := automatic[name] != "" && automatic[name] != w.Automatic[name]
		inGiven := given[name] != "" && given[name] != before[name] && given[name] != planned[name]
		if inAutomatic || inGiven {
			return fmt.Errorf("a hook has set the variable %q to a value that the plan did not have; the unit was not applied, give plan the same hook", name)
		}
	}
	return nil
}

// unusedVariables warns of the values in the apply's environment that its plan did not have.
func (a *applier) unusedVariables(w *workdir) (warnings []string) {
	for _, name := range w.Pinned {
		if value, ok := a.Gate.LookupEnv(inputPrefix + name); ok && value != w.Inputs[name] {
			warnings = append(warnings, fmt.Sprintf("the apply's %s%s was not used, since the plan did not have it; give it to both, or make the variable ephemeral", inputPrefix, name))
		}
	}
	return warnings
}

// addVariables saves the variables as the plan got them.
func (a *archiveWriter) addVariables(w *workdir) (err error) {
	// The apply's environment may lack a variable that overrode an input here.
	maps.DeleteFunc(w.Inputs, func(name, _ string) bool {
		_, overridden := a.Gate.LookupEnv(inputPrefix + name)
		return overridden && !slices.Contains(w.Pinned, name)
	})
	w.Variables = make([]savedVariables, len(w.given))
	for i, v := range w.given {
		w.Variables[i] = savedVariables{Option: v.option, JSON: v.isJSON}
		if v.option == "" {
			if w.Variables[i].File, err = a.addContent(v.content, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *applier) restoreVariables(w *workdir) (err error) {
	w.given = make([]givenVariables, len(w.Variables))
	for i, v := range w.Variables {
		w.given[i] = givenVariables{option: v.Option, isJSON: v.JSON}
		if v.Option == "" {
			w.given[i].content, _, err = archivedFile{v.File, a.archive}.read()
		} else if !named("var")(v.Option) {
			err = errForged
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyOptions are the plan's variables and state, and those of the apply's own options that change neither.
func (a *applier) applyOptions(ctx context.Context, cli tofu.CLI, w *workdir) ([]string, error) {
	own, err := w.Rules.optionsOf(ctx, cli, a.command)
	if err != nil {
		return nil, err
	}
	options := slices.DeleteFunc(w.Rules.options(a.command, cli.Dir), func(option string) bool { return !named("state", "state-out", "backup")(option) })
	if w.StateFile != "" {
		options = append(options, "-state="+w.StateFile)
	}
	var ephemeral []string
	for _, option := range own {
		if named(applying...)(option) {
			options = append(options, option)
		}
		if name, _, _ := strings.Cut(valueOf(option), "="); named("var")(option) && w.Workspace != "" && !slices.Contains(w.Pinned, name) {
			ephemeral = append(ephemeral, option)
		}
	}
	if len(w.given)+len(ephemeral) == 0 {
		return options, nil
	}
	if release, err := a.release(ctx, cli); err != nil || !release.RechecksVariables() {
		return options, err
	}
	variables, err := a.variableOptions(w)
	return slices.Concat(variables, ephemeral, options), err
}
