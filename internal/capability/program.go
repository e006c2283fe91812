package capability

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Tool prepares OpenTofu, Terraform or git for our own work. program is a name
// on the server's PATH or a file, and never comes from a configuration.
func (g *Gate) Tool(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	if err := g.Require(Exec, "running "+program); err != nil {
		return nil, err
	}
	return g.command(ctx, program, args)
}

// Program prepares a command line that a configuration names, to run in dir.
// The error is a *Refusal if no pattern allows it.
func (g *Gate) Program(ctx context.Context, dir string, argv []string) (*exec.Cmd, error) {
	if err := g.CheckProgram(argv); err != nil {
		return nil, err
	}
	program := argv[0]
	// What runs is the cleaned path that was matched: ".." after a symlink
	// would lead to another file.
	if filepath.IsAbs(program) {
		program = filepath.Clean(program)
	} else if isPath(program) {
		program = filepath.Join(dir, program)
	}
	cmd, err := g.command(ctx, program, argv[1:])
	if err != nil {
		return nil, err
	}
	cmd.Dir = dir
	return cmd, nil
}

// CheckProgram returns a *Refusal unless a configuration may run argv.
func (g *Gate) CheckProgram(argv []string) error {
	if len(argv) == 0 || argv[0] == "" {
		return errors.New("the command line names no program")
	}
	if g.Has(Exec) && slices.ContainsFunc(g.patterns, func(p pattern) bool { return p.matches(argv) }) {
		return nil
	}
	// Masking comes first, since quoting changes how a secret is spelled.
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = quote(g.Mask(arg))
	}
	refusal := &Refusal{Action: "running `" + strings.Join(words, " ") + "`"}
	example := words[0] + " **"
	if g.inCluster() {
		refusal.Remedy = fmt.Sprintf("add a pattern such as %q to spec.allowedCommands of McpEnvironment %q", example, g.opts.Environment)
	} else {
		refusal.Remedy = "start the server with a pattern such as --allow-cmd=" + quote(example)
	}
	if !g.Has(Exec) {
		refusal.Capability = Exec
		refusal.Remedy = g.Remedy(Exec) + ", and " + refusal.Remedy
	}
	return refusal
}

func (g *Gate) command(ctx context.Context, program string, args []string) (*exec.Cmd, error) {
	// The caller may set Dir, which must not change which file runs.
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("find program %q: %w", program, err)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = g.Environ()
	return cmd, nil
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return strconv.Quote(word)
	}
	return quoted
}
