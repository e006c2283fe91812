// Package runwatch follows a run from one state to the next.
package runwatch

import (
	"context"
	"reflect"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

// pollInterval is how often a run is read when its executor cannot say that it has changed.
const pollInterval = 100 * time.Millisecond

// Reader is an executor of runs.
type Reader interface {
	Run(ctx context.Context, name string) (run.State, error)
}

// watcher is tools.Watcher, which this package cannot import.
type watcher interface {
	WaitForChange(ctx context.Context, known run.State, timeout time.Duration) error
}

// Next returns the run's state once that may differ from known, or after the timeout. Call it in a loop.
//
// The state and any refusal come from Run alone. So a wait that fails, as with an
// operator that is restarting or is of an earlier release, only makes this a poll.
func Next(ctx context.Context, runs Reader, known run.State, timeout time.Duration) (run.State, error) {
	pause, cancel := context.WithTimeout(ctx, min(pollInterval, timeout))
	defer cancel()

	waited := false
	if w, ok := runs.(watcher); ok {
		waited = w.WaitForChange(ctx, known, timeout) == nil
	}
	if !waited {
		<-pause.Done()
	}
	if ctx.Err() != nil {
		return known, ctx.Err()
	}
	state, err := runs.Run(ctx, known.Name)
	if err == nil && reflect.DeepEqual(state, known) {
		// A wait that returns too soon must not make the caller's loop spin.
		<-pause.Done()
	}
	return state, err
}
