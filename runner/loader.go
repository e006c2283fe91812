package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// loader turns configurations into initialized workdirs, and gives the evaluator its dependencies' outputs.
type loader struct {
	*step
	evaluator *terragrunt.Evaluator
	// previewer evaluates as for a plan, where mocks are usually allowed.
	previewer *terragrunt.Evaluator
	// openUnits holds an *openUnit for each configuration file.
	openUnits sync.Map
}

// openUnit is what a loader has made for one unit.
type openUnit struct {
	// mu is held while programs run for the unit. Nothing is evaluated meanwhile, so a cycle cannot deadlock it.
	mu sync.Mutex
	// module has all of the unit's code, and backend only its backend block. Either may be nil.
	module, backend *workdir
	state           atomic.Pointer[state]
}

// state is a unit's outputs and the workdir that they were read in, or why they could not be.
type state struct {
	// workdir is nil if the state could not be placed.
	workdir *workdir
	outputs map[string]tofu.Output
	err     error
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

func (l *loader) opened(configPath string) *openUnit {
	unit, _ := l.openUnits.LoadOrStore(configPath, &openUnit{})
	return unit.(*openUnit)
}

// Outputs implements terragrunt.OutputReader.
func (l *loader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	outputs, err := l.rawOutputs(ctx, configPath)
	if err != nil {
		return nil, err
	}
	return outputValues(outputs)
}

// rawOutputs are the outputs as the state has them, with their sensitivity. Each state is read once.
func (l *loader) rawOutputs(ctx context.Context, configPath string) (map[string]tofu.Output, error) {
	dir := filepath.Dir(configPath)
	if l.CheckExternal != nil && !capability.Within(l.Root, dir) {
		if err := l.CheckExternal(dir); err != nil {
			return nil, err
		}
	}
	unit := l.opened(configPath)
	if unit.state.Load() == nil {
		err := l.withState(ctx, configPath, func(w *workdir) error {
			if unit.state.Load() != nil {
				return nil
			}
			outputs, err := l.readOutputs(ctx, w)
			if err == nil {
				unit.state.Store(&state{workdir: w, outputs: outputs})
			}
			return err
		})
		if errors.Is(err, terragrunt.ErrUnplaced) {
			l.Gate.Degrade("the unit in %s counts as having no outputs: %v", dir, err)
			err = nil
		}
		unit.state.CompareAndSwap(nil, &state{err: err})
	}
	read := unit.state.Load()
	return read.outputs, read.err
}

// withModule calls use with a workdir that is made afresh from the configuration, and initialized for the command.
func (l *loader) withModule(ctx context.Context, cfg *terragrunt.Config, command string, use func(*workdir) error) error {
	unit := l.opened(cfg.Path)
	unit.mu.Lock()
	defer unit.mu.Unlock()
	w, err := l.prepare(ctx, cfg, command)
	if err != nil {
		unit.module = nil
		return err
	}
	if unit.module != nil {
		// The earlier one's hooks may have connected a backend, which this init has kept.
		w.initialized = unit.module.initialized
	}
	unit.module = w
	return use(w)
}

// prepare writes the unit's module and initializes it for the command.
func (l *loader) prepare(ctx context.Context, cfg *terragrunt.Config, command string) (*workdir, error) {
	w, err := l.describeWorkdir(cfg)
	if err != nil {
		return nil, err
	}
	w.command = command
	if err := l.checkVersions(ctx, cfg, w); err != nil {
		return nil, err
	}
	if err = l.afterReading(ctx, w); err == nil {
		err = l.retrying(ctx, w, func() error {
			return l.withHooks(ctx, w, initFromModule, func(cli tofu.CLI) error { return l.writeModule(ctx, cli.Gate, cfg, w) })
		})
	}
	if err != nil && exists(l.logOf(w.UnitDir).Path) {
		// A hook has had the inputs, and the module that says which are secret is not in place.
		for _, dir := range l.codeDirs(ctx, cfg, w) {
			l.concealVariablesOf(ctx, l.cli(w), w, dir)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := l.initialize(ctx, w); err != nil {
		return nil, err
	}
	return w, l.keepLockFile(cfg, w)
}

// describeWorkdir takes from the configuration all that a workdir needs but its files.
func (s *step) describeWorkdir(cfg *terragrunt.Config) (w *workdir, err error) {
	w = &workdir{UnitDir: filepath.Dir(cfg.Path), outside: map[string][]byte{}}
	if w.Tree, w.Subdir, err = terragrunt.CacheLayout(w.UnitDir, sourceOf(cfg)); err != nil {
		return nil, err
	}
	if w.Rules, err = rulesOf(cfg); err != nil {
		return nil, err
	}
	if w.Inputs, err = inputVariables(cfg.Inputs); err != nil {
		return nil, err
	}
	switch {
	case s.EphemeralDisk:
		// A pod's disk holds no state to find, and little of it is writable.
	case s.DownloadDir != "":
		w.DownloadDir = s.DownloadDir
	case cfg.DownloadDir != "":
		w.DownloadDir = absolute(w.UnitDir, cfg.DownloadDir)
		if err := s.Gate.CheckRead(w.DownloadDir); err != nil {
			return nil, fmt.Errorf("download_dir: %w", err)
		}
	}
	if rs := cfg.RemoteState; rs != nil {
		concealSettings(s.Gate, rs)
		if w.Backend = rs.Backend; rs.Generate == nil {
			w.BackendSettings, err = backendSettings(rs)
		}
	}
	return w, err
}

func (l *loader) writeModule(ctx context.Context, gate *capability.Gate, cfg *terragrunt.Config, w *workdir) error {
	m, err := l.assemble(ctx, gate, cfg, w)
	if err != nil {
		return err
	}
	tree, err := l.findLocalState(w, sourceOf(cfg))
	if err != nil {
		return err
	}
	if l.detached {
		if err := l.detach(w, m, tree); err != nil {
			return err
		}
	}
	for _, block := range m.outside {
		if err := l.generateOutside(w, block); err != nil {
			return fmt.Errorf("generate %q: %w", block.Name, err)
		}
	}
	for _, file := range m.files {
		w.generated = append(w.generated, string(file.content))
	}
	return populate(l.step, w, m.files, m.dirs)
}
