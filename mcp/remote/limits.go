package remote

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpenv/mcpenv/internal/protocol"
)

const (
	// maxCallsAtOnce bounds the memory that one caller's burst can take.
	maxCallsAtOnce = 64
	// defaultCallsPerMinute is the API's default, for an operator that names no rate.
	defaultCallsPerMinute = 1200
)

// limits keeps each caller within the environment's rate. It goes by name, so a new session is no new allowance.
type limits struct {
	environment string

	mu     sync.Mutex
	byUser map[string]*allowance
}

type allowance struct {
	calls    *rate.Limiter
	underWay int
}

// admit counts a call, whose end the caller must tell with done.
func (l *limits) admit(caller protocol.Caller, now time.Time) (done func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	caller.CallsPerMinute = cmp.Or(caller.CallsPerMinute, defaultCallsPerMinute)
	a := l.allowanceOf(caller, now)
	if a.underWay >= maxCallsAtOnce {
		return nil, tooMany("%s has %d calls under way, which is the limit; nothing was done, call again when some have answered",
			caller.User, a.underWay)
	}
	if !a.calls.AllowN(now, 1) {
		return nil, tooMany("%s is over the limit of %d calls a minute; nothing was done, call again in %.0f s. "+
			"The limit is spec.callers.callsPerMinute of McpEnvironment %q",
			caller.User, caller.CallsPerMinute, a.secondsToNextCall(now), l.environment)
	}
	a.underWay++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		a.underWay--
	}, nil
}

func (a *allowance) secondsToNextCall(now time.Time) float64 {
	missing := 1 - a.calls.TokensAt(now)
	seconds := missing / float64(a.calls.Limit())
	// The division is not exact, and a whole second must not become the next.
	return math.Ceil(seconds - 1e-6)
}

func (l *limits) allowanceOf(caller protocol.Caller, now time.Time) *allowance {
	a := l.byUser[caller.User]
	if a == nil {
		// A full allowance is as good as none.
		maps.DeleteFunc(l.byUser, func(_ string, a *allowance) bool {
			return a.underWay == 0 && a.calls.TokensAt(now) >= float64(a.calls.Burst())
		})
		a = &allowance{}
		l.byUser[caller.User] = a
	}
	if n := caller.CallsPerMinute; a.calls == nil || a.calls.Burst() != n {
		a.calls = rate.NewLimiter(rate.Limit(n)/60, n)
	}
	return a
}

func tooMany(format string, args ...any) error {
	return &protocol.Error{Status: http.StatusTooManyRequests, Message: fmt.Sprintf(format, args...)}
}
