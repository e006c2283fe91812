package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// A unit's state is the one that its apply writes. Outputs, locks and the check
// for emptiness all reach it through withState and inState.

// withState calls use with a workdir in which the unit's state can be read. The error is
// terragrunt.ErrUnplaced if only outputs that do not exist could tell where that state is.
func (l *loader) withState(ctx context.Context, configPath string, use func(*workdir) error) error {
	unit := l.opened(configPath)
	unit.mu.Lock()
	if unit.module != nil {
		defer unit.mu.Unlock()
		return use(unit.module)
	}
	unit.mu.Unlock()

	if cfg := l.shortCut(ctx, configPath); cfg != nil {
		// The key may be in code that the short cut leaves out.
		if err := l.withBackend(ctx, cfg, use); !tofu.IsEncrypted(err) {
			return err
		}
	}
	cfg, failure := l.loadForState(ctx, configPath)
	if cfg == nil {
		return failure
	}
	unit.mu.Lock()
	defer unit.mu.Unlock()
	if unit.module == nil {
		var err error
		if unit.module, err = l.prepareForState(ctx, cfg); err != nil {
			return cmp.Or(failure, err)
		}
	}
	return use(unit.module)
}

// loadForState evaluates the unit with no mock in the place of state: one could lead to another unit's.
// With an error it may still return a part of the configuration, which may be enough.
func (l *loader) loadForState(ctx context.Context, configPath string) (*terragrunt.Config, error) {
	cfg, err := l.evaluator.Load(ctx, configPath)
	_, missing := errors.AsType[*terragrunt.MissingOutputsError](err)
	if missing || err == nil && slices.ContainsFunc(cfg.Consumed, func(c terragrunt.Consumption) bool { return c.Mocked && !c.Skipped }) {
		return l.evaluator.LoadPartly(ctx, configPath)
	}
	if err != nil && ctx.Err() == nil {
		// Its inputs may need what only its own runs are given.
		return l.evaluator.LoadTolerantly(ctx, configPath), err
	}
	return cfg, err
}

func (l *loader) prepareForState(ctx context.Context, cfg *terragrunt.Config) (*workdir, error) {
	gaps, err := leaveOutUnknown(cfg)
	if err != nil {
		return nil, err
	}
	w, err := l.prepare(ctx, cfg, "output")
	if err != nil || !gaps.variables {
		return w, err
	}
	backend := declared.BackendOf(l.dirOf(w))
	hookReadsInputs := slices.ContainsFunc(l.hooks(w, "init", "output", "apply"), func(h boundHook) bool {
		return h.Kind == beforeHook && strings.Contains(l.textOfHook(h), inputPrefix)
	})
	if backend.Variable || hookReadsInputs || gaps.code && !backend.Declared {
		return nil, terragrunt.ErrUnplaced
	}
	return w, nil
}

// gaps say what a configuration lacks because outputs are absent.
type gaps struct{ variables, code bool }

func isUnknown(text string) bool { return strings.Contains(text, terragrunt.Unknown) }

func isUnknownProgram(execute []string, workingDir string) bool {
	return slices.ContainsFunc(execute, isUnknown) || isUnknown(workingDir)
}

// leaveOutUnknown removes from a partial configuration what reading a state can do without.
func leaveOutUnknown(cfg *terragrunt.Config) (gaps, error) {
	lacking := gaps{variables: cfg.LacksInputs}
	unplaced := false
	cfg.Generate = slices.DeleteFunc(cfg.Generate, func(block terragrunt.Generate) bool {
		unknown := isUnknown(block.Path + block.Contents)
		unplaced = unplaced || isUnknown(block.Path) || unknown && declared.IsOverride(block.Path)
		lacking.code = lacking.code || unknown && declared.IsCode(block.Path)
		lacking.variables = lacking.variables || unknown
		return unknown
	})
	tf := cmp.Or(cfg.Terraform, &terragrunt.Terraform{})
	isUnknownHook := func(h terragrunt.Hook) bool { return isUnknownProgram(h.Execute, h.WorkingDir) }
	unplaced = unplaced || slices.ContainsFunc(tf.BeforeHooks, isUnknownHook)
	tf.AfterHooks, tf.ErrorHooks = slices.DeleteFunc(tf.AfterHooks, isUnknownHook), slices.DeleteFunc(tf.ErrorHooks, isUnknownHook)
	for i := range tf.ExtraArguments {
		block := &tf.ExtraArguments[i]
		block.Arguments = slices.DeleteFunc(joinValues(block.Arguments), func(option string) bool {
			lacking.variables = lacking.variables || isUnknown(option)
			unplaced = unplaced || isUnknown(option) && !named("var")(option)
			return isUnknown(option)
		})
		maps.DeleteFunc(block.EnvVars, func(name, value string) bool {
			lacking.variables = lacking.variables || isUnknown(value)
			unplaced = unplaced || isUnknown(value) && !strings.HasPrefix(name, inputPrefix)
			return isUnknown(value)
		})
	}
	if unplaced {
		return lacking, terragrunt.ErrUnplaced
	}
	return lacking, nil
}

// inState calls action with a CLI that opens the unit's state, between the hooks for output.
func (s *step) inState(ctx context.Context, w *workdir, action func(tofu.CLI) error) error {
	return s.retrying(ctx, w, func() error {
		return s.withHooks(ctx, w, "output", func(cli tofu.CLI) error {
			cli, err := s.enterState(ctx, cli, w)
			if err != nil {
				return err
			}
			return action(cli)
		})
	})
}

func (s *step) enterState(ctx context.Context, cli tofu.CLI, w *workdir) (_ tofu.CLI, err error) {
	if s.applying {
		err = s.enterAsPlanned(ctx, cli, w)
	} else {
		err = s.findWorkspace(ctx, cli, w)
	}
	if err == nil {
		cli.StateOptions, err = s.stateOptions(ctx, cli, w)
	}
	return cli, err
}

// stateOptions are those with which a command that only reads opens the state.
func (s *step) stateOptions(ctx context.Context, cli tofu.CLI, w *workdir) ([]string, error) {
	var options []string
	if file := stateFileOf(w, cmp.Or(w.Workspace, tofu.DefaultWorkspace)); file != "" {
		options = append(options, "-state="+file)
	}
	if len(w.given) == 0 {
		return options, nil
	}
	if release, err := s.release(ctx, cli); err != nil || !release.ReadsWithVariables() {
		return options, err
	}
	variables, err := s.variableOptions(w)
	return append(options, variables...), err
}
