package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// loader turns configurations into initialized workdirs, and gives the
// evaluator its dependencies' outputs. Nothing is evaluated while a key of one
// of its maps is being computed, so a cycle cannot deadlock it.
type loader struct {
	*step
	evaluator *terragrunt.Evaluator
	// previewer evaluates as for a plan, where mocks are usually allowed.
	previewer *terragrunt.Evaluator

	// detached keeps workdirs out of the units' directories, where a run may be at work.
	detached bool

	// The maps are keyed by configuration file.
	modules  onceMap[*workdir]
	backends onceMap[*workdir]
	states   onceMap[state]
}

// state is a unit's outputs, and the workdir that they were read in.
type state struct {
	workdir *workdir
	outputs map[string]tofu.Output
}

func newLoader(s *step, command string) *loader {
	l := &loader{step: s}
	l.evaluator, l.previewer = s.newEvaluator(command, l), s.newEvaluator("plan", l)
	return l
}

func (r *Runner) newEvaluator(command string, outputs terragrunt.OutputReader) *terragrunt.Evaluator {
	return terragrunt.NewEvaluator(terragrunt.Options{Gate: r.Gate, Command: command, Outputs: outputs, Features: r.Features, PlainModules: r.PlainModules})
}

// OutputReader reads dependencies' outputs for an evaluation that is no run.
func (r *Runner) OutputReader(command string) terragrunt.OutputReader {
	return oneShotReader{r, command}
}

// oneShotReader cleans up after each read.
type oneShotReader struct {
	*Runner
	command string
}

func (r oneShotReader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	s, err := r.newStep("")
	if err != nil {
		return nil, err
	}
	defer s.close()
	l := newLoader(s, r.command)
	l.detached = true
	return l.Outputs(ctx, configPath)
}

// Outputs implements terragrunt.OutputReader.
func (l *loader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	if dir := filepath.Dir(configPath); l.CheckExternal != nil && !capability.Within(l.Root, dir) {
		if err := l.CheckExternal(dir); err != nil {
			return nil, err
		}
	}
	w, err := l.stateWorkdir(ctx, configPath)
	if err != nil {
		return nil, err
	}
	st, err := l.states.get(configPath, func() (state, error) {
		outputs, err := l.readOutputs(ctx, w)
		return state{w, outputs}, err
	})
	if err != nil {
		return nil, err
	}
	return outputValues(st.outputs)
}

// stateWorkdir returns the cheapest workdir in which the unit's state can be read.
func (l *loader) stateWorkdir(ctx context.Context, configPath string) (*workdir, error) {
	if w, ok := l.modules.lookup(configPath); ok {
		return w, nil
	}
	rs, err := l.evaluator.LoadRemoteState(ctx, configPath)
	if err != nil {
		return nil, err
	}
	if rs != nil && len(rs.Encryption) == 0 && locatesState(rs) {
		return l.backends.get(configPath, func() (*workdir, error) {
			block, err := backendBlock(rs)
			if err != nil {
				return nil, err
			}
			w := &workdir{UnitDir: filepath.Dir(configPath), Subdir: ".", Backend: rs.Backend}
			if err := populate(l.step, w, map[string]moduleFile{"backend.tf": {content: block}}); err != nil {
				return nil, err
			}
			return w, l.initialize(ctx, w)
		})
	}
	cfg, err := l.evaluator.Load(ctx, configPath)
	if _, missing := errors.AsType[*terragrunt.MissingOutputsError](err); missing {
		cfg, err = l.previewer.Load(ctx, configPath)
	}
	if err == nil {
		err = checkSupported(cfg, readsState)
	}
	if err != nil {
		return nil, err
	}
	return l.moduleWorkdir(ctx, cfg)
}

// locatesState reports whether remote_state finds the state from any directory.
// Without generate, the module's own backend block may hold further settings.
func locatesState(rs *terragrunt.RemoteState) bool {
	if rs.Backend != "local" {
		return rs.Generate != nil
	}
	path, ok := rs.Config["path"]
	return ok && path.Type() == cty.String && !path.IsNull() && filepath.IsAbs(path.AsString())
}

// moduleWorkdir writes the unit's module and initializes it.
func (l *loader) moduleWorkdir(ctx context.Context, cfg *terragrunt.Config) (*workdir, error) {
	return l.modules.get(cfg.Path, func() (*workdir, error) {
		m, err := l.assemble(ctx, l.Gate, cfg)
		if err != nil {
			return nil, err
		}
		w := &workdir{UnitDir: filepath.Dir(cfg.Path), Tree: m.tree, Subdir: m.subdir}
		if l.detached {
			if err := m.addLocalState(w.UnitDir); err != nil {
				return nil, err
			}
			w.Tree = ""
		}
		if w.Inputs, err = inputVariables(cfg.Inputs); err != nil {
			return nil, err
		}
		if rs := cfg.RemoteState; rs != nil {
			w.Backend = rs.Backend
			if rs.Generate == nil {
				settings, err := backendSettings(rs)
				if err != nil {
					return nil, err
				}
				w.BackendSettings = string(settings)
			}
		}
		if err := populate(l.step, w, m.files); err != nil {
			return nil, err
		}
		if err := checkVersion(ctx, l.cli(w), cfg.TerraformVersionConstraint); err != nil {
			return nil, err
		}
		return w, l.initialize(ctx, w)
	})
}

// anyCommand and readsState say which commands' hooks and arguments matter.
func anyCommand(string) bool { return true }

func readsState(command string) bool {
	return slices.Contains([]string{"init", "init-from-module", "terragrunt-read-config", "output", "state"}, command)
}

// checkSupported refuses what would make a run differ from Terragrunt's if it were ignored.
func checkSupported(cfg *terragrunt.Config, matters func(command string) bool) error {
	var used []string
	note := func(name string, isUsed bool) {
		if isUsed {
			used = append(used, name)
		}
	}
	if tf := cfg.Terraform; tf != nil {
		note("extra_arguments", slices.ContainsFunc(tf.ExtraArguments, func(a terragrunt.ExtraArguments) bool {
			return slices.ContainsFunc(a.Commands, matters)
		}))
		note("hooks", slices.ContainsFunc(slices.Concat(tf.BeforeHooks, tf.AfterHooks, tf.ErrorHooks), func(h terragrunt.Hook) bool {
			return slices.ContainsFunc(h.Commands, matters)
		}))
	}
	note("iam_role", cfg.Role.ARN != "")
	note("download_dir", cfg.DownloadDir != "")
	note("remote_state.encryption", cfg.RemoteState != nil && len(cfg.RemoteState.Encryption) > 0)
	if len(used) == 0 {
		return nil
	}
	return fmt.Errorf("this version of mcpenv cannot run a unit that uses %s; run it with Terragrunt, or leave it out with a filter", strings.Join(used, ", "))
}

func checkVersion(ctx context.Context, cli tofu.CLI, constraint string) error {
	if constraint == "" {
		return nil
	}
	allowed, err := version.NewConstraint(constraint)
	if err != nil {
		return fmt.Errorf("terraform_version_constraint: %w", err)
	}
	printed, err := cli.Version(ctx)
	if err != nil {
		return err
	}
	if actual, err := version.NewVersion(printed); err != nil || !allowed.Check(actual) {
		return fmt.Errorf("terraform_version_constraint is %q, but %s has version %s", constraint, cli.Program, printed)
	}
	return nil
}
