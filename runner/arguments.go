package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// extraArguments is an extra_arguments block.
type extraArguments struct {
	Commands []string `json:"commands"`
	// Options are each one word: "-name" or "-name=value".
	Options          []string          `json:"options,omitempty"`
	OptionalVarFiles []string          `json:"optional_var_files,omitempty"`
	Variables        map[string]string `json:"variables,omitempty"`
}

var (
	// valued options may have their value in the next word.
	valued = []string{
		"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "out", "generate-config-out", "parallelism",
		"lock-timeout", "state", "state-out", "backup", "backend-config", "from-module", "plugin-dir", "lockfile",
	}
	// fixed options are the runner's to set.
	fixed = []string{"input", "no-color", "json", "auto-approve", "detailed-exitcode", "out"}
	// applying options say how a plan is applied. All others say what is planned, and are in the saved plan.
	applying = []string{"parallelism", "lock", "lock-timeout", "compact-warnings", "state", "state-out", "backup"}
	// migrating options make init write state, which no one has approved.
	migrating = []string{"migrate-state", "force-copy"}
)

func argumentsOf(blocks []terragrunt.ExtraArguments) []extraArguments {
	var all []extraArguments
	for _, b := range blocks {
		a := extraArguments{Commands: b.Commands, OptionalVarFiles: b.OptionalVarFiles, Variables: b.EnvVars}
		for i := 0; i < len(b.Arguments); i++ {
			option := b.Arguments[i]
			if named(valued...)(option) && !strings.Contains(option, "=") && i+1 < len(b.Arguments) {
				i++
				option += "=" + b.Arguments[i]
			}
			a.Options = append(a.Options, option)
		}
		for _, file := range b.RequiredVarFiles {
			a.Options = append(a.Options, "-var-file="+file)
		}
		all = append(all, a)
	}
	return all
}

// named returns a test for options with one of the names.
func named(names ...string) func(option string) bool {
	return func(option string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
		return strings.HasPrefix(option, "-") && slices.Contains(names, name)
	}
}

// options returns those that Terragrunt would give the command in dir.
func (r rules) options(command, dir string) []string {
	var options []string
	for _, a := range r.Arguments {
		if !slices.Contains(a.Commands, command) {
			continue
		}
		options = append(options, a.Options...)
		for _, file := range a.OptionalVarFiles {
			if exists(absolute(dir, file)) {
				options = append(options, "-var-file="+file)
			}
		}
	}
	return options
}

// variables returns the command's env_vars, as NAME=value.
func (r rules) variables(command string) []string {
	merged := map[string]string{}
	for _, a := range r.Arguments {
		if slices.Contains(a.Commands, command) {
			maps.Copy(merged, a.Variables)
		}
	}
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		variables = append(variables, name+"="+merged[name])
	}
	return variables
}

// initOptions leaves out -upgrade for an apply, which must have the providers and modules of its plan.
func (r rules) initOptions(dir string, stageApply bool) ([]string, error) {
	options := slices.DeleteFunc(r.options("init", dir), named(fixed...))
	if i := slices.IndexFunc(options, named(migrating...)); i >= 0 {
		return nil, fmt.Errorf("extra_arguments give init %s, which would move state with no approval; migrate it by hand, then remove the argument", options[i])
	}
	if stageApply {
		options = slices.DeleteFunc(options, named("upgrade"))
	}
	return options, nil
}

// planOptions are those with which to plan what the command would do.
func (r rules) planOptions(command, dir string) []string {
	return slices.DeleteFunc(slices.DeleteFunc(r.options(command, dir), named(fixed...)), named("state-out", "backup"))
}

// applyOptions are those of the command that a saved plan takes.
func (r rules) applyOptions(command, dir string) []string {
	return slices.DeleteFunc(r.options(command, dir), func(option string) bool { return !named(applying...)(option) })
}

// plansAsApply reports whether plan and apply are told to make the same plan.
func (r rules) plansAsApply(dir string) bool {
	shaping := func(command string) []string {
		return append(slices.DeleteFunc(r.planOptions(command, dir), named("parallelism", "lock", "lock-timeout", "compact-warnings")), r.variables(command)...)
	}
	return slices.Equal(shaping("plan"), shaping("apply"))
}

// filesOf returns the absolute paths that options with the name have as their values.
func filesOf(options []string, name, dir string) []string {
	var files []string
	for _, option := range options {
		if _, value, _ := strings.Cut(option, "="); named(name)(option) {
			files = append(files, absolute(dir, value))
		}
	}
	return files
}
