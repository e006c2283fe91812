package remote

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
)

// recordOutcome serves a call, and tells the broker how it ended. The answer does not wait for that.
func (h *Host) recordOutcome(ctx context.Context, admission protocol.Admission, serve func(context.Context) (sdk.Result, error)) (sdk.Result, error) {
	if admission.Ticket == "" {
		return serve(ctx)
	}
	var outcome auditlog.Outcome
	began := time.Now()
	result, err := serve(protocol.WithRunObserver(ctx, func(name string) { outcome.Run = name }))
	outcome.DurationMS = time.Since(began).Milliseconds()
	outcome.Status = statusOf(ctx, result, err)
	go h.endCall(context.WithoutCancel(ctx), protocol.CallEnd{Ticket: admission.Ticket, Outcome: outcome})
	return result, err
}

func (h *Host) endCall(ctx context.Context, end protocol.CallEnd) {
	if err := h.pod.Broker.EndCall(ctx, end); err != nil {
		slog.WarnContext(ctx, "cannot record a call's outcome", "error", err)
	}
}

func statusOf(ctx context.Context, result sdk.Result, err error) auditlog.Status {
	failed := err != nil
	if answer, _ := result.(*sdk.CallToolResult); answer != nil && answer.IsError {
		failed = true
		err = answer.GetError()
	}
	_, notGranted := errors.AsType[*capability.Refusal](err)
	ruledOut := protocol.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests)
	switch {
	case !failed:
		return auditlog.Succeeded
	case notGranted || ruledOut:
		return auditlog.Refused
	case ctx.Err() != nil:
		return auditlog.Cancelled
	}
	return auditlog.Failed
}
