package rules

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/shlex"

	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

const (
	// InputPrefix makes the name of an environment variable of that of a module's variable.
	InputPrefix = "TF_VAR_"
	// ArgumentsVariable adds to the arguments of every command or, with "_" and its name, of one.
	ArgumentsVariable = "TF_CLI_ARGS"
)

var (
	// fixedOptions are the runner's to set.
	fixedOptions = []string{"input", "no-color", "json", "auto-approve", "detailed-exitcode", "out", "json-into", "show-sensitive"}
	// migratingOptions make init write state, which no one has approved.
	migratingOptions = []string{"migrate-state", "force-copy"}
	// ApplyingOptions say how a plan is applied. All others say what is planned, and are in the saved plan.
	ApplyingOptions = []string{"parallelism", "lock", "lock-timeout", "compact-warnings"}
)

// ExtraArguments is an extra_arguments block.
type ExtraArguments struct {
	Commands []string `json:"commands"`
	// Options are each one word: "-name" or "-name=value".
	Options          []string          `json:"options,omitempty"`
	OptionalVarFiles []string          `json:"optional_var_files,omitempty"`
	Variables        map[string]string `json:"variables,omitempty"`
}

func argumentsOf(blocks []terragrunt.ExtraArguments) []ExtraArguments {
	var all []ExtraArguments
	for _, b := range blocks {
		options := option.Join(b.Arguments)
		for _, file := range b.RequiredVarFiles {
			options = append(options, "-var-file="+file)
		}
		all = append(all, ExtraArguments{
			Commands:         b.Commands,
			Options:          options,
			OptionalVarFiles: b.OptionalVarFiles,
			Variables:        b.EnvVars,
		})
	}
	return all
}

// Options returns those that Terragrunt would give the command in dir.
func (r Rules) Options(command, dir string) []string {
	var options []string
	for _, block := range r.Arguments {
		if !slices.Contains(block.Commands, command) {
			continue
		}
		options = append(options, block.Options...)
		for _, file := range block.OptionalVarFiles {
			if fspath.Exists(fspath.Absolute(dir, file)) {
				options = append(options, "-var-file="+file)
			}
		}
	}
	return options
}

// AllOptions returns all that the command would be given: by cli's environment, and by extra_arguments.
func (r Rules) AllOptions(ctx context.Context, cli tofu.CLI, command string) ([]string, error) {
	variables, err := cli.Variables(ctx)
	if err != nil {
		return nil, err
	}
	var options []string
	for _, name := range []string{ArgumentsVariable + "_" + command, ArgumentsVariable} {
		words, err := splitArguments(name, variables[name])
		if err != nil {
			return nil, err
		}
		options = append(options, words...)
	}
	return append(options, r.Options(command, cli.Dir)...), nil
}

func splitArguments(name, value string) ([]string, error) {
	words, err := shlex.Split(value)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be split into arguments: %w; close its quotes", name, err)
	}
	return option.Join(words), nil
}

// InitOptions returns the options for init, and refuses those that would move a state.
func (r Rules) InitOptions(ctx context.Context, cli tofu.CLI) ([]string, error) {
	options, err := r.AllOptions(ctx, cli, "init")
	if err != nil {
		return nil, err
	}
	if migrating := option.Only(options, migratingOptions...); len(migrating) > 0 {
		return nil, fmt.Errorf("init is given %s, which would move state with no approval; "+
			"migrate it by hand, then remove the argument", migrating[0])
	}
	return option.Without(options, fixedOptions...), nil
}

// Variables returns the command's env_vars.
// Reading outputs gets those of plan and apply too, since they can say where the state is.
func (r Rules) Variables(command string) map[string]string {
	if command != "output" {
		return r.ownVariables(command)
	}
	merged := r.ownVariables("apply")
	workspace, hasWorkspace := merged[tofu.WorkspaceVariable]
	maps.Copy(merged, r.ownVariables("plan"))
	maps.Copy(merged, r.ownVariables("output"))
	if hasWorkspace {
		// The state to read is the one that the apply writes.
		merged[tofu.WorkspaceVariable] = workspace
	}
	return merged
}

func (r Rules) ownVariables(command string) map[string]string {
	merged := map[string]string{}
	for _, block := range r.Arguments {
		if slices.Contains(block.Commands, command) {
			maps.Copy(merged, block.Variables)
		}
	}
	return merged
}

// Environ returns the command's Variables as NAME=value.
func (r Rules) Environ(command string) []string { return Environ(r.Variables(command)) }

// Environ spells variables as NAME=value, sorted by name.
func Environ(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}
