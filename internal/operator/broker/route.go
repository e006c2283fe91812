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

// maxRequestBytes has room for a patch in base64.
const maxRequestBytes = 4 << 20

// stored is an answer that is streamed from the store.
type stored func(http.ResponseWriter) error

// route joins the check of who asks to what they ask for, so that no handler can run without one.
func route[Who any](
	identify func(*http.Request) (Who, error),
	handle func(*http.Request, Who) (any, error),
) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := identify(r)
		if err != nil {
			writeError(w, r, err)
			return
		}
		answer, err := handle(r, who)
		if err != nil {
			writeError(w, r, err)
			return
		}
		writeAnswer(w, r, answer)
	})
}

func writeAnswer(w http.ResponseWriter, r *http.Request, answer any) {
	stream, isStream := answer.(stored)
	if !isStream {
		_ = json.NewEncoder(w).Encode(answer)
		return
	}
	if err := stream(w); err != nil {
		log.FromContext(r.Context()).Error(err, "Broker answer broke off", "route", r.Pattern)
		// This is the only way to fail a response that has begun.
		panic(http.ErrAbortHandler)
	}
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	abandoned := r.Context().Err() != nil
	if status == http.StatusInternalServerError && !abandoned {
		Failures.WithLabelValues(r.Pattern).Inc()
		log.FromContext(r.Context()).Error(err, "Broker request failed", "route", r.Pattern)
	}
	http.Error(w, err.Error(), status)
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
