// Package loader turns configurations into initialized workdirs, and gives the evaluator its dependencies' outputs.
//
// The two belong together: reading a dependency's state takes a workdir, and making a workdir takes an evaluation.
// The apply stage uses neither, since it evaluates nothing.
package loader

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// Options say how units are evaluated, and where their workdirs are made.
type Options struct {
	Host *workdir.Host
	// Evaluation lacks only Outputs, which the loader gives.
	Evaluation terragrunt.Options
	// CheckExternal, if set, can refuse reading the outputs of a unit outside the server root.
	CheckExternal func(unitDir string) error
	// Detached keeps workdirs out of the units' directories, where a run may be at work.
	Detached bool
}

func (o Options) newEvaluator(outputs terragrunt.OutputReader) *terragrunt.Evaluator {
	o.Evaluation.Outputs = outputs
	return terragrunt.NewEvaluator(o.Evaluation)
}

// admitOutputsOf returns an error unless the outputs of the unit may be read.
func (o Options) admitOutputsOf(configPath string) error {
	dir := filepath.Dir(configPath)
	if o.CheckExternal == nil || capability.Within(o.Host.Root, dir) {
		return nil
	}
	return o.CheckExternal(dir)
}

// Loader reads states through OpenTofu, each once.
type Loader struct {
	// Evaluator gets dependencies' outputs from the loader.
	Evaluator *terragrunt.Evaluator

	options Options
	// units holds an *openUnit for each configuration file.
	units sync.Map
}

// openUnit is what a loader has made for one unit.
type openUnit struct {
	// mu is held while programs run for the unit. Nothing is evaluated meanwhile, so a cycle cannot deadlock it.
	mu sync.Mutex
	// module has all of the unit's code, and backend only its backend block. Either may be nil.
	module, backend *workdir.Workdir
	reading         atomic.Pointer[Reading]
}

// New returns a loader that has made nothing yet.
func New(options Options) *Loader {
	l := &Loader{options: options}
	l.Evaluator = options.newEvaluator(l)
	return l
}

func (l *Loader) open(configPath string) *openUnit {
	unit, _ := l.units.LoadOrStore(configPath, &openUnit{})
	return unit.(*openUnit)
}

// WithModule calls use with a workdir that is made afresh from the configuration, and initialized for the command.
func (l *Loader) WithModule(ctx context.Context, cfg *terragrunt.Config, command string, use func(*workdir.Workdir) error) error {
	unit := l.open(cfg.Path)
	unit.mu.Lock()
	defer unit.mu.Unlock()
	w, err := l.prepare(ctx, cfg, command)
	if err != nil {
		unit.module = nil
		return err
	}
	if unit.module != nil {
		w.Replace(unit.module)
	}
	unit.module = w
	return use(w)
}

// ForgetModule keeps the workdir that WithModule made from being used to read the unit's state.
func (l *Loader) ForgetModule(configPath string) {
	unit := l.open(configPath)
	unit.mu.Lock()
	defer unit.mu.Unlock()
	unit.module = nil
}

func (l *Loader) prepare(ctx context.Context, cfg *terragrunt.Config, command string) (*workdir.Workdir, error) {
	return l.options.Host.Prepare(ctx, cfg, workdir.Purpose{Command: command, Detached: l.options.Detached})
}

// Admit returns an error unless the unit's state may be read. A filter can select a unit outside the server root.
func (l *Loader) Admit(configPath string) error { return l.options.admitOutputsOf(configPath) }
