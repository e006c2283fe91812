// Package terragrunt evaluates Terragrunt configuration files. Whatever a
// configuration reads or runs passes through a capability.Gate.
package terragrunt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/once"
	"github.com/mcpenv/mcpenv/internal/terragrunt/disk"
	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

// OutputReader reads the outputs in a dependency's state.
type OutputReader interface {
	// Outputs takes the absolute path of the dependency's file. An empty map
	// means that its state has no outputs, and an unknown value that it is withheld. It is called concurrently, and again
	// for each Load: caching is the reader's to do. It may call back into the
	// Evaluator with the ctx that it was given.
	Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error)
}

// Options configure an Evaluator.
type Options struct {
	Gate *capability.Gate
	// Command is what the user asked for: plan, apply, destroy, render or
	// validate. It decides which mocks are allowed; render may use any. In apply
	// and destroy, a refused run_cmd is an error.
	Command string
	// Outputs is nil if state is not read. Mocks then stand in.
	Outputs OutputReader
	// Cache, if set, shares work with other evaluators.
	Cache *Cache
	// Snapshot promises that only run_cmd changes files during the evaluator's life, so that it need ask about each only once.
	Snapshot bool
	// Features override the defaults of feature blocks.
	Features map[string]string
	// PlainModules makes a directory of .tf files with a backend block a unit with an empty configuration.
	PlainModules bool
	// OnDiskOnly generates no stack, as `terragrunt find` does not.
	OnDiskOnly bool
}

// Evaluator serves one tool call or run: it reads each configuration file and
// runs each run_cmd once. It is safe for concurrent use.
type Evaluator struct {
	*memory
	view view
}

// memory is what an evaluator has found out.
type memory struct {
	opts     Options
	files    once.Map[string, *file]
	pieces   once.Map[string, *hclsyntax.Body]
	outlines once.Map[string, *Outline]
	programs once.Map[string, string]
	// acyclic holds the files from which no dependency cycle can be reached.
	acyclic  sync.Map
	overruns overruns
	// sharedReads holds, by sharedKey, the readResults that are the same for every unit.
	sharedReads sync.Map
	// searchable holds whether find_in_parent_folders may look in a directory.
	searchable once.Map[string, bool]
	modules    once.Map[string, []string]

	stacks  once.Map[string, *stack]
	sources once.Map[string, map[string]*generatedFile]
	// searched holds the directories whose stack, and all above it, are generated.
	searched                       sync.Map
	componentCount, generatedCount atomic.Int64
}

// NewEvaluator returns an evaluator with nothing cached but opts.Cache.
func NewEvaluator(opts Options) *Evaluator {
	e := &Evaluator{memory: &memory{opts: opts}, view: view{layer: &layer{}}}
	if opts.Snapshot {
		e.view.disk = disk.NewSnapshot()
	}
	return e
}

// GeneratesStacks is the opposite of Options.OnDiskOnly.
func (e *Evaluator) GeneratesStacks() bool {
	return !e.opts.OnDiskOnly
}

// Gate returns the gate that the evaluator passes through.
func (e *Evaluator) Gate() *capability.Gate {
	return e.opts.Gate
}

// Load evaluates all of the unit whose file is at the absolute configPath.
// Mistakes in the configuration come as hcl.Diagnostics.
func (e *Evaluator) Load(ctx context.Context, configPath string) (*Config, error) {
	if err := e.checkCycles(ctx, configPath, nil); err != nil {
		return nil, err
	}
	ev := e.begin(ctx, configPath, resolved)
	config, err := ev.load()
	if err != nil || !ev.filledIn || e.opts.Command == "render" {
		return config, err
	}
	if consumed, same := e.withoutFilling(ctx, configPath); same {
		config.Consumed = consumed
	}
	return config, nil
}

func (ev *evaluation) load() (*Config, error) {
	doc, err := ev.run(everything)
	if err != nil && ev.absentOutput != nil {
		return nil, errors.Join(err, ev.absentOutput)
	}
	if err != nil {
		return nil, err
	}
	if ev.missingOutputs != nil {
		// A local often holds a whole file that was read, of which the unit uses little.
		for name, local := range doc.locals {
			if !local.value.IsWhollyKnown() {
				ev.opts.Gate.Degrade("parts of local.%s show as null: %v", name, ev.missingOutputs)
				doc.locals[name] = setting{value: cty.UnknownAsNull(local.value), origin: local.origin}
			}
		}
	}
	if ev.withheld && ev.missingOutputs == nil {
		doc.maskUnknown()
	}
	if diags := doc.requireKnown(); diags != nil {
		if ev.missingOutputs != nil {
			return nil, ev.missingOutputs
		}
		if ev.withheld {
			return nil, ErrWithheld
		}
		return nil, diags
	}
	return ev.configOf(doc), nil
}

func (ev *evaluation) configOf(doc *document) *Config {
	config := doc.config(ev.unit)
	config.Consumed, config.ReadsCommand = ev.consumed, ev.readCommand
	config.ReadsFiles, config.RunsPrograms = ev.readData, ev.ranProgram
	if config.Role = ev.roleOf(doc); config.RemoteState != nil {
		config.RemoteState.Role = config.Role
	}
	config.EnvDefaults = sortedKeys(ev.envDefaults)
	config.RefusedPrograms = sortedKeys(ev.refusedPrograms)
	return config
}

// Validate checks all of a unit without reading state. What it cannot or may
// not find out counts as unknown. A stack is generated for this,
// and its units are then checked like any others.
func (e *Evaluator) Validate(ctx context.Context, configPath string) error {
	var err error
	if isStackFile(configPath) {
		_, err = e.generate(ctx, configPath)
	} else {
		_, err = e.begin(ctx, configPath, tolerant).run(everything)
	}
	diags, ok := errors.AsType[hcl.Diagnostics](err)
	if !ok {
		return err
	}
	if diags = slices.DeleteFunc(slices.Clone(diags), isRefusal); len(diags) > 0 {
		return diags
	}
	return nil
}

// isRefusal reports whether a function failed only because the gate refused it.
func isRefusal(d *hcl.Diagnostic) bool {
	call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d)
	if !ok {
		return false
	}
	if nested, ok := errors.AsType[hcl.Diagnostics](call.FunctionCallError()); ok {
		return !slices.ContainsFunc(nested, func(d *hcl.Diagnostic) bool { return !isRefusal(d) })
	}
	_, refused := errors.AsType[*capability.Refusal](call.FunctionCallError())
	return refused
}

// mode says what an evaluation does about values that it cannot compute itself.
type mode int

const (
	// resolved reads dependency outputs, and fails on what is denied.
	resolved mode = iota
	// withoutOutputs leaves dependency outputs unknown.
	withoutOutputs
	// tolerant also leaves unknown what is denied or not supported.
	tolerant
)

// evaluation is one pass over a unit and everything that it includes or reads.
// One goroutine uses it.
type evaluation struct {
	*Evaluator
	ctx   context.Context //nolint:containedctx // HCL gives functions no other way to get it
	unit  string
	mode  mode
	meter *meter.Meter
	// base is the parent of every scope's context.
	base *hcl.EvalContext

	// reading is the chain of files that are being read within one another.
	reading []string
	// reads caches read_terragrunt_config. It is not shared between
	// evaluations, each of which must record for itself what a read consumed.
	reads map[string]readResult

	absence  absence
	consumed []Consumption
	// filledIn is set once a mock that is referred to has completed a state.
	filledIn bool
	*trace
	// pieced, if set, stands in for the unit's file.
	pieced *file
	// asIncluded is a root file that is evaluated without a unit. It finds the files beside it, as it would for one.
	asIncluded *file
	// findingSource is set while get_working_dir evaluates the source, which may call it too.
	findingSource bool
	// missingOutputs is why a rendering holds unknown values, if it does.
	missingOutputs error
	// withheld is set once an output that the reader kept back has come into it.
	withheld bool
	// absentOutput is one that is referred to and not in state. That is no error under try().
	absentOutput *MissingOutputsError
	identity     identity
	// fatal is the first failure that try() and can() must not hide.
	fatal error
}

func (e *Evaluator) begin(ctx context.Context, configPath string, m mode) *evaluation {
	e.generateAbove(ctx, filepath.Dir(configPath))
	spent := meter.New(ctx, unitLimits)
	if log := e.view.log; log != nil {
		spent.OnCall = func(function string) {
			if !isReplayable(function) {
				log.Spoil()
			}
		}
	}
	ev := &evaluation{
		meter:     spent,
		base:      spent.Attach(pureFunctions),
		Evaluator: e,
		ctx:       ctx,
		unit:      configPath,
		mode:      m,
		reading:   []string{configPath},
		reads:     map[string]readResult{},
		trace:     newTrace(),
	}
	// What a stack read, or was denied, is in the values of its units.
	if c := e.view.componentAt(configPath); c != nil {
		ev.absorb(c.stack.trace)
		ev.filesRead[c.stack.path] = true
		for _, f := range c.files {
			if f.source != "" {
				ev.filesRead[f.source] = true
			}
		}
	}
	return ev
}

// run evaluates the unit. With an error it may still return what it could evaluate.
func (ev *evaluation) run(part selection) (*document, error) {
	var doc *document
	err := ev.withFile(func(f *file) (diags hcl.Diagnostics) {
		doc, diags = ev.evaluate(f, part)
		return diags
	})
	return doc, err
}

// withFile calls evaluate with the file of the unit or stack, and returns what went wrong.
func (ev *evaluation) withFile(evaluate func(*file) hcl.Diagnostics) (err error) {
	// cty panics on some values, such as 0/0, and one unit must not end the server.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("evaluate %s: %v", ev.unit, r)
		}
	}()
	if err := ev.ctx.Err(); err != nil {
		return err
	}
	f := ev.pieced
	if f == nil {
		if f, err = ev.parse(ev.unit); err != nil {
			return err
		}
	}
	switch diags := evaluate(f); {
	case ev.fatal != nil:
		return ev.fatal
	case diags.HasErrors():
		return distinct(diags)
	}
	return nil
}

// fail makes err end the evaluation, whatever the expression does with it.
func (ev *evaluation) fail(err error) error {
	if ev.fatal == nil {
		ev.fatal = err
	}
	return err
}

// enter guards against a file that is read within itself, or within too many others.
func (ev *evaluation) enter(path string) (leave func(), err error) {
	switch {
	case ev.ctx.Err() != nil:
		return nil, ev.fail(ev.ctx.Err())
	case slices.Contains(ev.reading, path):
		return nil, ev.fail(fmt.Errorf("these files read one another: %s -> %s", strings.Join(ev.reading, " -> "), path))
	case len(ev.reading) > maxReadDepth:
		return nil, ev.fail(fmt.Errorf("read %s: the limit is %d files read within one another", path, maxReadDepth))
	}
	ev.reading = append(ev.reading, path)
	return func() { ev.reading = ev.reading[:len(ev.reading)-1] }, nil
}

// distinct drops the repeats that come of evaluating an expression twice.
func distinct(diags hcl.Diagnostics) hcl.Diagnostics {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(diags), func(d *hcl.Diagnostic) bool {
		text := d.Error()
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// ErrNotSupported is wrapped by the error for a part of the language that we lack.
var ErrNotSupported = errors.New("not supported")
