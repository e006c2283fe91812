package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// stored is an answer that is streamed from the store.
type stored func(http.ResponseWriter) error

// route joins the check of who asks to what they ask for, so that no handler can run without one.
func route[Who any](identify func(*http.Request) (Who, error), handle func(*http.Request, Who) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := identify(r)
		var answer any
		if err == nil {
			answer, err = handle(r, who)
		}
		if stream, ok := answer.(stored); ok && err == nil {
			if err := stream(w); err != nil {
				log.FromContext(r.Context()).Error(err, "Broker answer broke off", "route", r.Pattern)
				panic(http.ErrAbortHandler) // the only way to fail a response that has begun
			}
			return
		}
		if err == nil {
			_ = json.NewEncoder(w).Encode(answer)
			return
		}
		status := statusOf(err)
		if status == http.StatusInternalServerError && r.Context().Err() == nil {
			Failures.WithLabelValues(r.Pattern).Inc()
			log.FromContext(r.Context()).Error(err, "Broker request failed", "route", r.Pattern)
		}
		http.Error(w, err.Error(), status)
	})
}

// statusOf sorts an error: pods retry at 500 and above, and give up below.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*protocol.Error](err); ok {
		return answer.Status
	}
	switch {
	case errors.Is(err, store.ErrNotFound), apierrors.IsNotFound(err):
		return http.StatusNotFound
	case errors.Is(err, store.ErrAltered), apierrors.IsInvalid(err):
		return http.StatusUnprocessableEntity
	case apierrors.IsConflict(err), errors.Is(err, store.ErrBusy):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func refuse(status int, format string, args ...any) error {
	return &protocol.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func decode(r *http.Request, into any) error {
	if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxRequestBytes)).Decode(into); err != nil {
		return refuse(http.StatusBadRequest, "decode the request: %v", err)
	}
	return nil
}
