package remote

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestEachCallerHasItsOwnRate(t *testing.T) {
	l, start := &limits{environment: "staging", byUser: map[string]*allowance{}}, time.Now()
	for _, c := range []struct {
		claim, user string
		rate        int
		at          time.Duration
		refusal     string
	}{
		{"the first of a burst", "eager", 2, 0, ""},
		{"the last of it", "eager", 2, 0, ""},
		{"one more", "eager", 2, 0, "eager is over the limit of 2 calls a minute; nothing was done, call again in 30 s"},
		{"another caller", "calm", 2, 0, ""},
		{"too early", "eager", 2, 20 * time.Second, "call again in 10 s"},
		{"in time, since refusals do not count", "eager", 2, 31 * time.Second, ""},
		{"under a raised limit", "eager", 3, 31 * time.Second, ""},
		{"under an operator that names none", "late", 0, time.Hour, ""},
	} {
		done, err := l.admit(protocol.Caller{User: c.user, CallsPerMinute: c.rate}, start.Add(c.at))
		if (err == nil) != (c.refusal == "") {
			t.Fatalf("%s: got %v", c.claim, err)
		}
		if mcptest.Says(t, fmt.Sprint(err), c.refusal); err == nil {
			done()
		}
	}
	if len(l.byUser) != 1 {
		t.Errorf("%d callers are remembered, want only the last", len(l.byUser))
	}
}

func TestACallersCallsUnderWayAreBounded(t *testing.T) {
	l, caller := &limits{byUser: map[string]*allowance{}}, protocol.Caller{User: "eager", CallsPerMinute: 1000}
	var done func()
	var err error
	for range maxCallsAtOnce {
		if done, err = l.admit(caller, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	_, err = l.admit(caller, time.Now())
	mcptest.Says(t, fmt.Sprint(err), "eager has 64 calls under way")
	done()
	if _, err := l.admit(caller, time.Now()); err != nil {
		t.Error(err)
	}
}
