package remote

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
)

// callerLifetime is how long a request goes by what the broker said of its caller. It spans
// the steps that admit a call. A step that comes after a slow body or a fetch asks again,
// so that it runs under the grants of its own time.
const callerLifetime = 100 * time.Millisecond

// knownCaller is the broker's answer about the caller of one request.
type knownCaller struct {
	protocol.Caller
	expires time.Time
}

type knownCallerKey struct{}

// asCaller returns a context under which the broker judges calls by the request's bearer token.
func asCaller(r *http.Request) context.Context {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return protocol.WithCaller(r.Context(), token)
}

// requireUse asks the broker who is calling, and refuses a caller who may not call tools.
// The token and the answer go on in the request's context, which a stateless handler passes to the tools.
func (h *Host) requireUse(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := asCaller(r)
		caller, err := h.pod.Broker.Caller(ctx)
		if err != nil {
			writeError(w, err)
			return
		}
		if !caller.MayCallTools {
			message := fmt.Sprintf(`calling tools needs a session with the verb "use" on McpEnvironment %q`, h.env.Name)
			http.Error(w, message, http.StatusForbidden)
			return
		}
		known := knownCaller{Caller: caller, expires: h.now().Add(callerLifetime)}
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, knownCallerKey{}, known)))
	})
}

// caller returns who makes the call of ctx, and what is granted now.
func (h *Host) caller(ctx context.Context) (protocol.Caller, error) {
	known, ok := ctx.Value(knownCallerKey{}).(knownCaller)
	if ok && h.now().Before(known.expires) {
		return known.Caller, nil
	}
	return h.pod.Broker.Caller(ctx)
}
