package broker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// waitingRun is a run that awaits approval, as a user's server knows it.
type waitingRun struct {
	*operatortest.Site
	server operatortest.Pod
	user   context.Context
	object *v1alpha1.McpRun
	known  run.State
}

func newWaitingRun(t *testing.T) *waitingRun {
	s := operatortest.NewSite(t)
	w := &waitingRun{Site: s, server: s.ServerPod("staging"), user: s.OpenSession("user", "staging", "use", time.Hour)}
	w.object = s.PlannedRun("r", "staging")
	mcptest.Eventually(t, func() (err error) {
		if w.known, err = w.server.Run(w.user, "r"); err == nil && w.known.Phase != run.AwaitingApproval {
			err = errors.New("the broker's cache is behind")
		}
		return err
	})
	return w
}

// waitForChange gives up before the broker would, so only a change or a refusal ends it well.
func (w *waitingRun) waitForChange() error {
	ctx, cancel := context.WithTimeout(w.user, 20*time.Second)
	defer cancel()
	return w.server.WaitForChange(ctx, w.known, time.Hour)
}

// wait begins a wait, and requires that the broker holds it.
func (w *waitingRun) wait() <-chan error {
	w.T.Helper()
	ended := make(chan error, 1)
	go func() { ended <- w.waitForChange() }()
	// This is the time that a second, short wait takes to run out.
	w.Must(w.server.WaitForChange(w.user, w.known, 300*time.Millisecond))
	select {
	case err := <-ended:
		w.T.Fatalf("the wait ended without a change: %v", err)
	default:
	}
	return ended
}

func TestAWaitEndsWhenItsRunChanges(t *testing.T) {
	w := newWaitingRun(t)
	ended := w.wait()
	w.Approve(w.object)
	w.Must(<-ended)
	if state, err := w.server.Run(w.user, "r"); err != nil || state.Message == w.known.Message {
		t.Errorf("after the wait the run is %+v, %v", state, err)
	}
	w.Refuses("a state that is already out of date", w.waitForChange(), "")
}

func TestAWaitEndsWhenItsSessionIsRevoked(t *testing.T) {
	w := newWaitingRun(t)
	ended := w.wait()
	w.Must(w.As("").DeleteAllOf(t.Context(), &v1alpha1.McpSession{}, client.InNamespace(w.Namespace)))
	w.Refuses("a revoked session", <-ended, "no live session")
}

func TestAServerWaitsOnlyForRunsOfItsOwnEnvironment(t *testing.T) {
	w := newWaitingRun(t)
	w.PlannedRun("foreign", "prod")
	w.Refuses("another environment's run", w.server.WaitForChange(w.user, run.State{Name: "foreign"}, time.Hour), "has no run")
	w.Refuses("no caller", w.server.WaitForChange(t.Context(), w.known, time.Hour), "no live session")
}
