package local

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestAWaitEndsWithAChangeOfItsOwnRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := &localRun{state: run.State{Name: "own", Phase: run.Planning}, decision: make(chan bool, 1)}
		other := &localRun{state: run.State{Name: "other", Phase: run.Planning}}
		h := &Host{runs: []*localRun{own, other}, changed: make(chan struct{})}
		ask := func(r *localRun) func() {
			return func() {
				(&execution{Host: h, run: r}).update(func(s *run.State) { s.Phase = run.AwaitingApproval })
			}
		}
		expect := func(claim string, afterASecond func(), want time.Duration) {
			known, _ := h.Run(t.Context(), "own")
			began := time.Now()
			time.AfterFunc(time.Second, afterASecond)
			if err := h.WaitForChange(t.Context(), known, time.Minute); err != nil || time.Since(began) != want {
				t.Errorf("%s: got %v after %v, want %v", claim, err, time.Since(began), want)
			}
		}
		expect("another run's change", ask(other), time.Minute)
		expect("its own", ask(own), time.Second)
		expect("a decision", func() { _ = h.Decide("own", "", true) }, time.Second)
	})
}
