package mcp

import (
	"context"
	"math"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"
)

// answerTimeout is how long a server that has ended its runs waits for calls to be answered.
const answerTimeout = 5 * time.Second

// StopInOrder returns the context to serve under. When ctx ends it calls endRuns,
// lets the calls that wait on those runs answer, and only then ends too: the SDK
// sends nothing once it is closing.
func StopInOrder(ctx context.Context, server *sdk.Server, endRuns func()) context.Context {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	unanswered := semaphore.NewWeighted(math.MaxInt64)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(request context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "tools/call" && unanswered.TryAcquire(1) {
				// The SDK ends a request's context once it has written the answer.
				context.AfterFunc(request, func() { unanswered.Release(1) })
			}
			// Closing waits for every handler, also one whose question is never answered.
			handling, abandon := context.WithCancel(request)
			defer abandon()
			defer context.AfterFunc(serving, abandon)()
			return next(handling, method, req)
		}
	})
	context.AfterFunc(ctx, func() {
		defer stop()
		endRuns()
		answering, cancel := context.WithTimeout(serving, answerTimeout)
		defer cancel()
		_ = unanswered.Acquire(answering, math.MaxInt64)
	})
	return serving
}
