package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

const (
	beforeHook = "before_hook"
	afterHook  = "after_hook"
	errorHook  = "error_hook"

	// These are no commands of OpenTofu's, and their hooks run in the unit's directory.
	readConfig     = "terragrunt-read-config"
	initFromModule = "init-from-module"

	// hookGrace is how long an interrupted hook has to end.
	hookGrace = 30 * time.Second
)

// hook is a before_hook, after_hook or error_hook block whose condition holds.
type hook struct {
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	Commands []string `json:"commands"`
	Execute  []string `json:"execute"`
	// WorkingDir is absolute, or empty for the command's own.
	WorkingDir     string   `json:"working_dir,omitempty"`
	OnErrors       []string `json:"on_errors,omitempty"`
	RunOnError     bool     `json:"run_on_error,omitempty"`
	SuppressStdout bool     `json:"suppress_stdout,omitempty"`
}

func (h hook) title() string { return fmt.Sprintf("%s %q", h.Kind, h.Name) }

func hooksOf(unitDir, kind string, blocks []terragrunt.Hook) []hook {
	var hooks []hook
	for _, b := range blocks {
		h := hook{Kind: kind, Name: b.Name, Commands: b.Commands, Execute: b.Execute, OnErrors: b.OnErrors, RunOnError: b.RunOnError, SuppressStdout: b.SuppressStdout}
		if b.WorkingDir != "" {
			h.WorkingDir = absolute(unitDir, b.WorkingDir)
		}
		if b.If {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

// boundHook is a hook as it runs for one command.
type boundHook struct {
	hook
	command, dir string
}

// hooks lists the workdir's hooks for the commands, in the order in which they run.
func (s *step) hooks(w *workdir, commands ...string) []boundHook {
	var bound []boundHook
	for _, command := range commands {
		dir := s.dirOf(w)
		if command == readConfig || command == initFromModule {
			dir = w.UnitDir
		}
		for _, h := range w.Rules.Hooks {
			if slices.Contains(h.Commands, command) && (command != readConfig || h.Kind == afterHook) {
				bound = append(bound, boundHook{h, command, cmp.Or(h.WorkingDir, dir)})
			}
		}
	}
	return bound
}

// withHooks runs action between the command's hooks. After a failure, only those that ask for it run.
func (s *step) withHooks(ctx context.Context, w *workdir, command string, action func(tofu.CLI) error) (err error) {
	cli := s.cli(w)
	cli.Overrides = w.overrides(command)
	if command == "init" {
		// As in Terragrunt: the backend needs the profile or workspace that its command has.
		cli.Overrides = append(w.overrides(w.command), cli.Overrides...)
	}
	runAll := func(kind string, due func(hook) bool) {
		for _, h := range s.hooks(w, command) {
			if h.Kind == kind && due(h.hook) {
				err = errors.Join(err, s.runHook(ctx, cli, w, h))
			}
		}
	}
	wanted := func(h hook) bool { return err == nil || h.RunOnError && ctx.Err() == nil }
	if runAll(beforeHook, wanted); err == nil {
		err = action(cli)
	}
	runAll(afterHook, wanted)
	if failure := err; failure != nil && ctx.Err() == nil {
		runAll(errorHook, func(h hook) bool { return matches(h.OnErrors, failure) })
	}
	return err
}

// afterReading runs the hooks with which Terragrunt begins a unit.
func (s *step) afterReading(ctx context.Context, w *workdir) error {
	return s.retrying(ctx, w, func() error {
		return s.withHooks(ctx, w, readConfig, func(tofu.CLI) error { return nil })
	})
}

func (s *step) runHook(ctx context.Context, cli tofu.CLI, w *workdir, h boundHook) error {
	if err := s.admit(h); err != nil {
		if _, refused := errors.AsType[*capability.Refusal](err); !refused || s.changing {
			return err
		}
		s.Gate.Degrade("a hook did not run: %v", err)
		return nil
	}
	cmd, err := cli.Gate.Program(ctx, h.dir, h.Execute)
	if err != nil {
		return fmt.Errorf("%s: %w", h.title(), err)
	}
	cmd.Env = append(cli.Environ(cmd.Env), "TG_CTX_TF_PATH="+s.Program, "TG_CTX_COMMAND="+h.command, "TG_CTX_HOOK_NAME="+h.Name)
	cmd.WaitDelay = hookGrace
	if h.SuppressStdout {
		cmd.Stdout = io.Discard
	}
	cli.Log.Note("running %s", h.title())
	defer s.tally.enter(h.title() + " of " + s.nameOf(w))()
	// The hook may write a file of variables.
	defer s.concealVariables(ctx, cli, w)
	return cli.Log.Run(h.title(), cmd)
}

// admit returns a refusal unless the hook may run.
func (s *step) admit(h boundHook) error {
	err := s.Gate.Admit(h.dir, h.Execute)
	if err == nil && h.WorkingDir != "" {
		err = s.Gate.CheckRead(h.WorkingDir)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.title(), err)
	}
	return nil
}
