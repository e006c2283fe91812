package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

// localRun is a run of this process. The host's mutex guards its state.
type localRun struct {
	state run.State
	// decision gets one value each time that the run awaits approval.
	decision chan bool
	cancel   context.CancelCauseFunc
	// reading is what a Plan run hands on with its saved plans.
	reading reading
}

// Start implements tools.Executor.
func (h *Host) Start(ctx context.Context, request run.Request) (string, error) {
	checker, err := h.runner(nil)
	if err != nil {
		return "", err
	}
	if err := checker.Check(ctx, request); err != nil {
		return "", err
	}
	name := request.Operation.Command() + "-" + strings.ToLower(rand.Text()[:8])
	r := &localRun{
		state:    run.State{Name: name, Request: request, Created: time.Now(), Phase: run.Queued, Round: 1},
		decision: make(chan bool, 1),
	}
	e := &execution{Host: h, run: r, name: name, request: request}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return "", errors.New("the server is stopping")
	}
	if request.PlanRun != "" {
		if err := e.reservePlans(); err != nil {
			return "", err
		}
	}
	e.ctx, r.cancel = context.WithCancelCause(h.ctx)
	h.runs = append(h.runs, r)
	h.running.Go(e.execute)
	return name, nil
}

// Cancel implements tools.Executor.
func (h *Host) Cancel(_ context.Context, name string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, err := h.find(name)
	if err == nil {
		r.cancel(errCancelled)
	}
	return err
}

// Run implements tools.Executor.
func (h *Host) Run(_ context.Context, name string) (run.State, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, err := h.find(name)
	if err != nil {
		return run.State{}, err
	}
	return r.state, nil
}

// WaitForChange implements tools.Watcher.
func (h *Host) WaitForChange(ctx context.Context, known run.State, timeout time.Duration) error {
	expired := time.After(timeout)
	for {
		// The channel is taken before the state is read, so that no change falls between them.
		changed := h.nextChange()
		state, err := h.Run(ctx, known.Name)
		if err != nil || !reflect.DeepEqual(state, known) {
			return err
		}
		select {
		case <-changed:
		case <-expired:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *Host) nextChange() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed
}

// wakeWatchers must follow each change of a run's state. The caller holds the mutex.
func (h *Host) wakeWatchers() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// Runs implements tools.Executor.
func (h *Host) Runs(context.Context) ([]run.State, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var states []run.State
	for _, r := range slices.Backward(h.runs) {
		states = append(states, r.state)
	}
	return states, nil
}

// Artifact implements tools.Executor.
func (h *Host) Artifact(_ context.Context, name string, step run.Step, artifact string) ([]byte, error) {
	path := h.Locate(name, step, artifact)
	if data, ok := h.unwritten.Load(path); ok {
		return data.([]byte), nil
	}
	return os.ReadFile(path)
}

// Locate implements tools.Executor.
func (h *Host) Locate(name string, step run.Step, artifact string) string {
	return filepath.Join(h.dir, name, fmt.Sprintf("%d-%s", step.Round, step.Stage), artifact)
}

// Decide implements tools.Decider.
func (h *Host) Decide(name, digest string, approved bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, err := h.find(name)
	if err != nil {
		return err
	}
	if r.state.Phase != run.AwaitingApproval || r.state.Digest != digest {
		return fmt.Errorf("run %s no longer waits on that plan: it is %s", name, r.state.Phase)
	}
	r.state.Phase = run.Queued
	h.wakeWatchers()
	r.decision <- approved
	return nil
}

func (h *Host) find(name string) (*localRun, error) {
	for _, r := range h.runs {
		if r.state.Name == name {
			return r, nil
		}
	}
	return nil, fmt.Errorf("this server has no run %q; local runs end with their server, and get_run without arguments lists them", name)
}
