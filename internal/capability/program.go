package capability

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpenv/mcpenv/internal/git"
)

// Tool prepares OpenTofu, Terraform or git for our own work. program is a name
// on the server's PATH or a file, and never comes from a configuration.
func (g *Gate) Tool(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	if err := g.Require(Exec, "running "+program); err != nil {
		return nil, err
	}
	if err := g.Authenticate(ctx); err != nil {
		return nil, err
	}
	return g.command(ctx, program, args)
}

// Git returns a runner for git in dir, which starts it as a Tool.
func (g *Gate) Git(dir string) git.Runner {
	return git.Runner{Prepare: g.Tool, Dir: dir}
}

// Program prepares a command line that a configuration names, to run in dir.
// The error is a *Refusal unless Admit allows it.
func (g *Gate) Program(ctx context.Context, dir string, argv []string) (*exec.Cmd, error) {
	if err := g.Admit(dir, argv); err != nil {
		return nil, err
	}
	if err := g.Authenticate(ctx); err != nil {
		return nil, err
	}
	cmd, err := g.command(ctx, locateProgram(dir, argv[0]), argv[1:])
	if err != nil {
		return nil, err
	}
	cmd.Dir = dir
	return cmd, g.confine(cmd)
}

// locateProgram makes a path absolute and leaves a bare name alone. What runs is
// the cleaned path that was matched: ".." after a symlink would lead to another file.
func locateProgram(dir, program string) string {
	switch {
	case filepath.IsAbs(program):
		return filepath.Clean(program)
	case isPath(program):
		return filepath.Join(dir, program)
	}
	return program
}

// MaxOutputBytes bounds what Output takes from a program.
const MaxOutputBytes = 16 << 20

// Output runs a Program and returns what it printed.
func (g *Gate) Output(ctx context.Context, dir string, argv []string) (string, error) {
	cmd, err := g.Program(ctx, dir, argv)
	if err != nil {
		return "", err
	}
	stdout, stderr := &cappedBuffer{limit: MaxOutputBytes}, &cappedBuffer{limit: 4 << 10}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// A child that outlives the program would otherwise hold the pipes open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("run %s: %w: %s", argv[0], err, strings.TrimSpace(stderr.kept.String()))
	}
	if stdout.overflowed {
		return "", fmt.Errorf("%s printed more than the limit of %d MiB", argv[0], MaxOutputBytes>>20)
	}
	return stdout.kept.String(), nil
}

// cappedBuffer keeps the start of what is written to it.
type cappedBuffer struct {
	kept       bytes.Buffer
	limit      int
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := b.limit - b.kept.Len()
	b.overflowed = b.overflowed || len(p) > room
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}

// CheckProgram returns a *Refusal unless a pattern allows argv.
func (g *Gate) CheckProgram(argv []string) error {
	if len(argv) == 0 || argv[0] == "" {
		return errors.New("the command line names no program")
	}
	if g.Has(Exec) && slices.ContainsFunc(g.patterns, func(p pattern) bool { return p.matches(argv) }) {
		return g.checkSandbox(argv)
	}
	refusal := &Refusal{Action: "running `" + g.commandLine(argv...) + "`"}
	example := g.commandLine(argv[0]) + " **"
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

// commandLine spells argv for people. Masking comes first, since quoting changes how a secret is spelled.
func (g *Gate) commandLine(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = quote(g.Mask(arg))
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return strconv.Quote(word)
	}
	return quoted
}
