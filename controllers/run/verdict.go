package run

import (
	"fmt"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// verdict is the phase that a run is in after a pass, and why.
type verdict struct {
	phase   v1alpha1.RunPhase
	reason  string
	message string
	// wake is when to look again even if nothing changes, or zero.
	wake time.Duration
}

// check returns a verdict, or nil to leave the run to the next check.
type check func() *verdict

// firstVerdict asks the checks in order, and returns nil if none has a verdict.
func firstVerdict(checks ...check) *verdict {
	for _, check := range checks {
		if v := check(); v != nil {
			return v
		}
	}
	return nil
}

func enter(phase v1alpha1.RunPhase, reason, format string, args ...any) *verdict {
	return &verdict{phase: phase, reason: reason, message: fmt.Sprintf(format, args...)}
}

func succeed(reason, format string, args ...any) *verdict {
	return enter(v1alpha1.PhaseSucceeded, reason, format, args...)
}

func fail(reason, format string, args ...any) *verdict {
	return enter(v1alpha1.PhaseFailed, reason, format, args...)
}

func enqueue(format string, args ...any) *verdict {
	return enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, format, args...)
}

// endWith is the verdict for an ending that local runs have too.
func endWith(ending *runs.Ending) *verdict {
	return &verdict{phase: v1alpha1.RunPhase(ending.Phase), reason: ending.Reason, message: ending.Message}
}

func (v *verdict) wakeAfter(wait time.Duration) *verdict {
	v.wake = wait
	return v
}
