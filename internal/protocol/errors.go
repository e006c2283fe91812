package protocol

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// Error is an answer other than success.
type Error struct {
	// Status is the HTTP status code.
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// IsOverLimit reports whether an upload was refused for its size, or for the run's budget in the store.
func IsOverLimit(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusRequestEntityTooLarge
}

// Retry calls attempt until it succeeds, the broker refuses, or ctx ends.
// It lets a pod outlast a restart of the operator.
func Retry(ctx context.Context, attempt func(context.Context) error) error {
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		err := attempt(ctx)
		if answer, ok := errors.AsType[*Error](err); err == nil || ok && answer.Status < http.StatusInternalServerError {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}
