package runwatch

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

// timedRun plans until its end, and counts how often it is read.
type timedRun struct {
	end   time.Time
	reads int
}

func (r *timedRun) Run(_ context.Context, name string) (run.State, error) {
	r.reads++
	if time.Now().Before(r.end) {
		return run.State{Name: name, Phase: run.Planning}, nil
	}
	return run.State{Name: name, Phase: run.Succeeded}, nil
}

type watchedRun struct {
	*timedRun
	wait func(*timedRun) error
}

func (r watchedRun) WaitForChange(context.Context, run.State, time.Duration) error {
	return r.wait(r.timedRun)
}

func TestARunIsPolledOnlyIfItCannotBeWaitedFor(t *testing.T) {
	const lasts = 950 * time.Millisecond
	for claim, c := range map[string]struct {
		wait  func(*timedRun) error
		reads int
		takes time.Duration
	}{
		"a wait ends with the change": {func(r *timedRun) error { time.Sleep(time.Until(r.end)); return nil }, 1, lasts},
		"no Watcher":                  {nil, 10, time.Second},
		"a wait that fails":           {func(*timedRun) error { return errors.New("404") }, 10, time.Second},
		"a wait that ends too soon":   {func(*timedRun) error { return nil }, 11, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			timed := &timedRun{end: began.Add(lasts)}
			var runs Reader = timed
			if c.wait != nil {
				runs = watchedRun{timed, c.wait}
			}
			state := run.State{Name: "r", Phase: run.Planning}
			for !state.Phase.Ended() && timed.reads < 100 {
				state, _ = Next(t.Context(), runs, state, time.Minute)
			}
			if took := time.Since(began); timed.reads != c.reads || took != c.takes {
				t.Errorf("%s: %d reads in %v, want %d in %v", claim, timed.reads, took, c.reads, c.takes)
			}
		})
	}
}

func TestACallerWhoGivesUpGetsNoFurtherRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	timed := &timedRun{}
	if _, err := Next(ctx, timed, run.State{}, time.Hour); !errors.Is(err, context.Canceled) || timed.reads > 0 {
		t.Errorf("got %v after %d reads", err, timed.reads)
	}
}
