package protocol

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// Error is an answer other than success.
type Error struct {
	// Status is the HTTP status code.
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// HasStatus reports whether err is an answer with one of the HTTP status codes.
func HasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, answer.Status)
}

// IsOverLimit reports whether an upload was refused for its size, or for the run's budget in the store.
func IsOverLimit(err error) bool { return HasStatus(err, http.StatusRequestEntityTooLarge) }

// isRefusal reports whether err is an answer that another attempt would get too.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Status < http.StatusInternalServerError
}

// The delay between attempts doubles from the first of these to the second.
const (
	minRetryDelay = 100 * time.Millisecond
	maxRetryDelay = 5 * time.Second
)

// Retry calls attempt until it succeeds, the broker refuses, or ctx ends.
// It lets a pod outlast a restart of the operator.
func Retry(ctx context.Context, attempt func(context.Context) error) error {
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := attempt(ctx)
		if err == nil || isRefusal(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}

// RetryFor is Retry that starts no attempt after the period. One that has begun is not cut short.
func RetryFor(ctx context.Context, period time.Duration, attempt func() error) error {
	ctx, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	return Retry(ctx, func(context.Context) error { return attempt() })
}
