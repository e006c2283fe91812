package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// stateReadTimeout bounds the reading of a state after its apply, which goes on when the run is cancelled.
const stateReadTimeout = 2 * time.Minute

// applyUnit makes one attempt: after a failed one, the saved plan no longer says what would happen.
func (a *applier) applyUnit(ctx context.Context, n *node, unit savedUnit) error {
	for _, c := range unit.Consumed {
		if err := a.checkConsumed(ctx, c); err != nil {
			return err
		}
	}
	w, err := a.restore(ctx, unit.ConfigPath)
	if err != nil {
		return err
	}
	// No errors block may ignore this one.
	var grave error
	before := a.varFileValues(w)
	err = a.withHooks(ctx, w, a.command, func(cli tofu.CLI) (err error) {
		if grave = errors.Join(checkPlace(ctx, cli, w), a.checkVariables(w, before)); grave != nil {
			return errNotApplied
		}
		grave, err = a.applyPlan(ctx, cli, n, w)
		return err
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNotApplied):
		return grave
	case grave != nil || n.Killed:
		return errors.Join(grave, err)
	case n.Applied:
		err = fmt.Errorf("the changes were applied, but then: %w", err)
	}
	return a.ignoring(ctx, w, err)
}

var errNotApplied = errors.New("the unit was not applied")

// applyPlan runs the apply. What OpenTofu prints at its end is passed on only once the secrets that it has made are known.
func (a *applier) applyPlan(ctx context.Context, cli tofu.CLI, n *node, w *workdir) (unpushed, err error) {
	if cli.StateOptions, err = a.stateOptions(ctx, cli, w); err != nil {
		return nil, err
	}
	began := false
	spool := &unitlog.Spool{Clean: tofu.WithoutStates, Passes: func(line []byte) bool {
		began = began || tofu.BeginsChange(line)
		return tofu.IsProgress(line) || !w.createsSecrets && !tofu.BeginsClosing(line)
	}}
	applying := cli
	if applying.Options, err = a.applyOptions(ctx, cli, w); err != nil {
		return nil, err
	}
	applying.OnlyOptions, applying.Log.Spool = true, spool
	err = applying.Apply(ctx, a.scratchFile(n.Path, ".tfplan"))

	var state []byte
	if n.Applied = err == nil; !n.Applied {
		n.Lock, n.Killed = tofu.LockIn(err), tofu.Killed(err)
		file, printed := filepath.Join(cli.Dir, erroredState), tofu.DumpedState(spool.Held())
		if state, unpushed = unpushedState(file, printed); state != nil {
			unpushed = a.rescue(n.Path, file, state, printed == nil)
		}
	}
	if a.concealCreated(ctx, cli, w, state) || !began || !w.createsSecrets {
		spool.Release(cli.Log)
		return unpushed, err
	}
	const withheld = "the rest of its output is withheld, because the state cannot be read to tell which secrets the apply has made"
	cli.Log.Note(withheld)
	if failure, ok := errors.AsType[*unitlog.ProgramError](err); ok {
		failure.Withhold()
		err = fmt.Errorf("%w; %s", err, withheld)
	}
	return unpushed, err
}

// concealCreated masks the secrets in the state that an apply has left, or could not push. It reports whether it could.
func (a *applier) concealCreated(ctx context.Context, cli tofu.CLI, w *workdir, unpushed []byte) bool {
	if unpushed != nil {
		state, err := tofu.ParseState(unpushed)
		if err == nil {
			secrets.ConcealState(a.Gate, a.nameOf(w), state)
		}
		return err == nil && state.Ciphertext == ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateReadTimeout)
	defer cancel()
	return a.concealState(ctx, cli, w) == nil
}

func (a *applier) checkConsumed(ctx context.Context, c consumption) error {
	w, err := a.restore(ctx, c.ConfigPath)
	if err != nil {
		return fmt.Errorf("dependency %q: %w", c.Name, err)
	}
	reading, _ := a.readers.LoadOrStore(w, &sync.Mutex{})
	reading.(*sync.Mutex).Lock()
	outputs, err := a.readOutputs(ctx, w)
	reading.(*sync.Mutex).Unlock()
	if err != nil {
		return fmt.Errorf("dependency %q: %w", c.Name, err)
	}
	hash, err := hashOutputs(outputs, c.Outputs)
	if err == nil && hash != c.Hash {
		err = fmt.Errorf("the outputs of dependency %q have changed since this unit was planned; it was not applied, plan again", c.Name)
	}
	return err
}
