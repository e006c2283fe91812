package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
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
		"lock-timeout", "state", "state-out", "backup", "backend-config", "from-module", "plugin-dir", "lockfile", "json-into", "deprecation",
	}
	// fixed options are the runner's to set.
	fixed = []string{"input", "no-color", "json", "auto-approve", "detailed-exitcode", "out", "json-into", "show-sensitive"}
	// applying options say how a plan is applied. All others say what is planned, and are in the saved plan.
	applying = []string{"parallelism", "lock", "lock-timeout", "compact-warnings"}
	// migrating options make init write state, which no one has approved.
	migrating = []string{"migrate-state", "force-copy"}
)

func argumentsOf(blocks []terragrunt.ExtraArguments) []extraArguments {
	var all []extraArguments
	for _, b := range blocks {
		a := extraArguments{Commands: b.Commands, Options: joinValues(b.Arguments), OptionalVarFiles: b.OptionalVarFiles, Variables: b.EnvVars}
		for _, file := range b.RequiredVarFiles {
			a.Options = append(a.Options, "-var-file="+file)
		}
		all = append(all, a)
	}
	return all
}

// joinValues makes one word of each option and its value.
func joinValues(words []string) []string {
	var options []string
	for i := 0; i < len(words); i++ {
		option := words[i]
		if option == "" {
			continue // It is how a configuration leaves an argument out.
		}
		if named(valued...)(option) && !strings.Contains(option, "=") && i+1 < len(words) {
			i++
			option += "=" + words[i]
		}
		options = append(options, option)
	}
	return options
}

// isOperand is true of a word that is no option, such as the file of a saved plan.
func isOperand(word string) bool { return !strings.HasPrefix(word, "-") }

func valueOf(option string) string {
	_, value, _ := strings.Cut(option, "=")
	return value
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

// variables returns the command's env_vars. Reading outputs gets those of plan and apply too, since they can say where the state is.
func (r rules) variables(command string) map[string]string {
	merged := map[string]string{}
	if command == "output" {
		maps.Copy(merged, r.variables("apply"))
		maps.Copy(merged, r.variables("plan"))
	}
	for _, a := range r.Arguments {
		if slices.Contains(a.Commands, command) {
			maps.Copy(merged, a.Variables)
		}
	}
	if command == "output" {
		if workspace, ok := r.variables("apply")[tofu.WorkspaceVariable]; ok {
			merged[tofu.WorkspaceVariable] = workspace
		}
	}
	return merged
}

// environ spells variables as NAME=value.
func environ(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

// argumentsVariable adds to the arguments of every command or, with "_" and its name, of one.
const argumentsVariable = "TF_CLI_ARGS"

// optionsOf returns all that the command would be given: by its environment, which is cli's, and by extra_arguments.
func (r rules) optionsOf(ctx context.Context, cli tofu.CLI, command string) ([]string, error) {
	variables, err := cli.Variables(ctx)
	if err != nil {
		return nil, err
	}
	var options []string
	for _, name := range []string{argumentsVariable + "_" + command, argumentsVariable} {
		words, err := splitArguments(name, variables[name])
		if err != nil {
			return nil, err
		}
		options = append(options, words...)
	}
	return append(options, r.options(command, cli.Dir)...), nil
}

func splitArguments(name, value string) ([]string, error) {
	words, err := shlex.Split(value)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be split into arguments: %w; close its quotes", name, err)
	}
	return joinValues(words), nil
}

// initOptions leaves out -upgrade for an apply, which must have the providers and modules of its plan.
func (r rules) initOptions(ctx context.Context, cli tofu.CLI, stageApply bool) ([]string, error) {
	options, err := r.optionsOf(ctx, cli, "init")
	if err != nil {
		return nil, err
	}
	options = slices.DeleteFunc(options, named(fixed...))
	if i := slices.IndexFunc(options, named(migrating...)); i >= 0 {
		return nil, fmt.Errorf("init is given %s, which would move state with no approval; migrate it by hand, then remove the argument", options[i])
	}
	if stageApply {
		options = slices.DeleteFunc(options, named("upgrade"))
	}
	return options, nil
}

// planning is how to plan what a command would do.
type planning struct {
	// command is the one whose arguments and env_vars these are.
	command string
	options []string
}

// planningOf takes the command's own arguments. If they name a saved plan to apply, it takes those that made that plan.
func (s *step) planningOf(ctx context.Context, cli tofu.CLI, w *workdir, command string) (planning, error) {
	cli.Overrides = environ(w.Rules.variables(command))
	options, err := w.Rules.optionsOf(ctx, cli, command)
	if err != nil {
		return planning{}, err
	}
	if command != "plan" {
		if slices.ContainsFunc(options, isOperand) {
			return s.planningOf(ctx, cli, w, "plan")
		}
		// In the server's own environment, this variable is about every plan that the server makes.
		value, _ := cli.Gate.LookupEnv(argumentsVariable + "_plan")
		always, err := splitArguments(argumentsVariable+"_plan", value)
		if err != nil {
			return planning{}, err
		}
		options = append(always, options...)
	}
	return planning{command, slices.DeleteFunc(options, named(append([]string{"state-out", "backup"}, fixed...)...))}, nil
}

// shape returns all of a planning that can change the plan.
func (p planning) shape(r rules) []string {
	variables := r.variables(p.command)
	maps.DeleteFunc(variables, func(name, _ string) bool {
		return strings.HasPrefix(name, argumentsVariable) && name != argumentsVariable+"_init"
	})
	options := slices.DeleteFunc(slices.Clone(p.options), named(applying...))
	return append(options, environ(variables)...)
}

// filesOf returns the absolute paths that options with the name have as their values.
func filesOf(options []string, name, dir string) []string {
	var files []string
	for _, option := range options {
		if named(name)(option) {
			files = append(files, absolute(dir, valueOf(option)))
		}
	}
	return files
}

// plansAlike reports whether two commands are told to make the same plan.
func (s *step) plansAlike(ctx context.Context, w *workdir, command, other string) bool {
	cli := s.cli(w)
	first, firstErr := s.planningOf(ctx, cli, w, command)
	second, secondErr := s.planningOf(ctx, cli, w, other)
	return firstErr == nil && secondErr == nil && slices.Equal(first.shape(w.Rules), second.shape(w.Rules))
}
