package tofu

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
	"github.com/mcpenv/mcpenv/runner/internal/option"
)

// Environ returns the variables that the program gets, given the gate's.
func (c CLI) Environ(granted []string) []string {
	granted = slices.DeleteFunc(slices.Clone(granted), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Unset, name)
	})
	return slices.Concat(c.Defaults, granted, c.Overrides, []string{"TF_DATA_DIR=" + DataDir, "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1"})
}

// Variables returns the program's environment by name.
func (c CLI) Variables(ctx context.Context) (map[string]string, error) {
	if err := c.Gate.Authenticate(ctx); err != nil {
		return nil, err
	}
	return byName(c.Environ(c.Gate.Environ())), nil
}

// byName lets the later of two variables with one name count, as os/exec does.
func byName(environ []string) map[string]string {
	variables := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}

// reading returns the CLI for a command that only reads, and takes the StateOptions with these names.
func (c CLI) reading(names ...string) CLI {
	c.Options = option.Only(c.StateOptions, names...)
	c.OnlyOptions = true
	return c
}

// output returns what a command printed.
func (c CLI) output(ctx context.Context, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := c.run(ctx, &out, args...)
	return out.Bytes(), err
}

// run starts the program and waits for it, however long an interrupt takes. With a nil stdout, that goes to the log.
func (c CLI) run(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd, err := c.command(ctx, args)
	if err != nil {
		return err
	}
	cmd.Stdout = stdout
	return c.Log.Run(c.nameOf(args[0]), cmd)
}

// command has the gate check the grant and locate the program, and adds to the gate's environment.
func (c CLI) command(ctx context.Context, args []string) (*exec.Cmd, error) {
	cmd, err := c.Gate.Tool(ctx, c.Program, args...)
	if err != nil {
		return nil, err
	}
	// Only init fetches modules, so providers never see the logins in their environment.
	if args[0] == "init" {
		logins, err := download.InitVariables(c.Gate)
		if err != nil {
			return nil, fmt.Errorf("prepare the credentials for modules: %w", err)
		}
		cmd.Env = append(cmd.Env, logins...)
	}
	cmd.Dir = c.Dir
	cmd.Env = c.Environ(cmd.Env)
	command := commandOf(args)
	if c.OnlyOptions {
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS=", "TF_CLI_ARGS_"+command+"=")
	}
	if len(c.Options) > 0 {
		cmd.Env = withOptions(cmd.Env, command, c.Options)
	}
	return cmd, nil
}

// nameOf is how errors name a command.
func (c CLI) nameOf(command string) string { return filepath.Base(c.Program) + " " + command }

// commandOf spells a command as the name of its TF_CLI_ARGS variable does.
func commandOf(args []string) string {
	if slices.Contains([]string{"state", "workspace", "providers"}, args[0]) {
		return args[0] + "_" + args[1]
	}
	return strings.ReplaceAll(args[0], "-", "_")
}

// withOptions adds to a command's TF_CLI_ARGS variable. In argv, a secret in a -var would be there for every user to see.
func withOptions(environ []string, command string, options []string) []string {
	prefix := "TF_CLI_ARGS_" + command + "="
	variable := prefix
	for _, set := range environ {
		if strings.HasPrefix(set, prefix) {
			variable = set
		}
	}
	for _, word := range options {
		variable += " '" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	return append(environ, variable)
}
