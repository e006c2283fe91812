package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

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
	s.changing = command == "apply" || command == "destroy"
	l.evaluator, l.previewer = s.newEvaluator(command, l), s.newEvaluator("plan", l)
	return l
}

func (r *Runner) newEvaluator(command string, outputs terragrunt.OutputReader) *terragrunt.Evaluator {
	return terragrunt.NewEvaluator(terragrunt.Options{Gate: r.Gate, Command: command, Outputs: outputs, Features: r.Features, PlainModules: r.PlainModules})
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
	if rs != nil && locatesState(rs) {
		return l.backendWorkdir(ctx, configPath, rs)
	}
	cfg, err := l.evaluator.Load(ctx, configPath)
	if _, missing := errors.AsType[*terragrunt.MissingOutputsError](err); missing {
		cfg, err = l.previewer.Load(ctx, configPath)
	}
	if err != nil {
		return nil, err
	}
	return l.moduleWorkdir(ctx, cfg, "output")
}

// backendWorkdir holds only the unit's backend.
func (l *loader) backendWorkdir(ctx context.Context, configPath string, rs *terragrunt.RemoteState) (*workdir, error) {
	return l.backends.get(configPath, func() (*workdir, error) {
		concealSettings(l.Gate, rs)
		block, err := backendBlock(rs)
		if err != nil {
			return nil, err
		}
		w := &workdir{UnitDir: filepath.Dir(configPath), Subdir: ".", Backend: rs.Backend, Rules: rules{Role: rs.Role}, generated: []string{string(block)}}
		if err := populate(l.step, w, map[string]moduleFile{"backend.tf": {content: block}}); err != nil {
			return nil, err
		}
		return w, l.initialize(ctx, w)
	})
}

// moduleWorkdir writes the unit's module and initializes it for the command.
func (l *loader) moduleWorkdir(ctx context.Context, cfg *terragrunt.Config, command string) (*workdir, error) {
	return l.modules.get(cfg.Path, func() (*workdir, error) {
		w, err := l.describeWorkdir(cfg)
		if err != nil {
			return nil, err
		}
		w.command = command
		if err := l.checkVersions(ctx, cfg, w); err != nil {
			return nil, err
		}
		if err := l.afterReading(ctx, w); err != nil {
			return nil, err
		}
		err = l.retrying(ctx, w, func() error {
			return l.withHooks(ctx, w, initFromModule, func(cli tofu.CLI) error { return l.writeModule(ctx, cli.Gate, cfg, w) })
		})
		if err != nil {
			return nil, err
		}
		if err := l.initialize(ctx, w); err != nil {
			return nil, err
		}
		return w, l.keepLockFile(cfg, w)
	})
}

// describeWorkdir takes from the configuration all that a workdir needs but its files.
func (l *loader) describeWorkdir(cfg *terragrunt.Config) (w *workdir, err error) {
	w = &workdir{UnitDir: filepath.Dir(cfg.Path), Subdir: "."}
	if w.Rules, err = rulesOf(cfg); err != nil {
		return nil, err
	}
	if w.Inputs, err = inputVariables(cfg.Inputs); err != nil {
		return nil, err
	}
	switch {
	case l.EphemeralDisk:
		// A pod's disk holds no state to find, and little of it is writable.
	case l.DownloadDir != "":
		w.DownloadDir = l.DownloadDir
	case cfg.DownloadDir != "":
		w.DownloadDir = absolute(w.UnitDir, cfg.DownloadDir)
		if err := l.Gate.CheckRead(w.DownloadDir); err != nil {
			return nil, fmt.Errorf("download_dir: %w", err)
		}
	}
	if rs := cfg.RemoteState; rs != nil {
		concealSettings(l.Gate, rs)
		if w.Backend = rs.Backend; rs.Generate == nil {
			w.BackendSettings, err = backendSettings(rs)
		}
	}
	return w, err
}

func (l *loader) writeModule(ctx context.Context, gate *capability.Gate, cfg *terragrunt.Config, w *workdir) error {
	m, err := l.assemble(ctx, gate, cfg)
	if err != nil {
		return err
	}
	w.Tree, w.Subdir = m.tree, m.subdir
	if l.detached {
		if err := m.addLocalState(l.treeOf(w)); err != nil {
			return err
		}
		w.Tree = ""
	}
	for _, file := range m.files {
		w.generated = append(w.generated, string(file.content))
	}
	return populate(l.step, w, m.files)
}
