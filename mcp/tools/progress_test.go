package tools

import (
	"math"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestProgressCountsOnThroughTheStepsAndAlwaysGrows(t *testing.T) {
	var n notifier
	var last float64
	now := time.Now()
	for i, c := range []struct {
		after              time.Duration
		phase              run.Phase
		steps, done, total int
		// whole is -1 where no notification is due.
		whole, of float64
	}{
		{0, run.Queued, 0, 0, 0, 0, 0},
		{0, run.Planning, 0, 0, 3, 0, 3},
		{0, run.Planning, 0, 2, 3, 2, 3},
		{time.Second, run.Planning, 0, 2, 3, -1, 0},
		{reminderInterval, run.Planning, 0, 2, 3, 2, 3},
		{0, run.Planning, 0, 3, 3, 3, 3},
		{reminderInterval, run.Planning, 0, 3, 3, 3, 0},
		{0, run.Applying, 1, 1, 2, 5, 6},
	} {
		now = now.Add(c.after)
		got := n.next(run.State{Phase: c.phase, Steps: make([]run.Step, c.steps), Progress: run.Progress{Done: c.done, Total: c.total}}, now)
		if got == nil && c.whole == -1 {
			continue
		}
		if got == nil || got.Progress <= last || math.Floor(got.Progress) != c.whole || got.Total != c.of {
			t.Fatalf("case %d: got %+v after %v, want %v of %v", i, got, last, c.whole, c.of)
		}
		last = got.Progress
	}
}
