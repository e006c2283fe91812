package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcpenv/mcpenv/internal/deployed"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// watchRefs tells the operator of each waiting plan that its ref overtakes, until ctx ends.
func (h *Host) watchRefs(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(h.env.Interval):
		}
		if err := h.compareWaiting(ctx); err != nil {
			log.WarnContext(ctx, "cannot compare the waiting plans with their refs", "error", err)
		}
	}
}

// serveRefs compares at once, for a reviewer who is about to read a plan.
func (h *Host) serveRefs(w http.ResponseWriter, r *http.Request) {
	_, err := h.caller(asCaller(r))
	if err == nil {
		err = h.compareWaiting(r.Context())
	}
	if err != nil {
		writeError(w, err)
	}
}

// compareWaiting fetches each ref that a plan waits on, once.
func (h *Host) compareWaiting(ctx context.Context) error {
	waiting, err := h.pod.Broker.WaitingPlans(ctx)
	if err != nil {
		return err
	}
	plansOf := map[string][]protocol.WaitingPlan{}
	for _, plan := range waiting {
		plansOf[plan.Ref] = append(plansOf[plan.Ref], plan)
	}
	var failures []error
	for ref, plans := range plansOf {
		if err := h.compareWithRef(ctx, ref, plans); err != nil {
			failures = append(failures, fmt.Errorf("ref %s: %w", cmp.Or(ref, h.env.Ref), err))
		}
	}
	return errors.Join(failures...)
}

func (h *Host) compareWithRef(ctx context.Context, ref string, plans []protocol.WaitingPlan) error {
	source, err := h.source.at(ref)
	if err != nil {
		return err
	}
	tip, err := source.Fetch(ctx)
	if err != nil {
		return err
	}
	compare := func(plan protocol.WaitingPlan) error {
		reads, err := h.pod.Broker.Reads(ctx, plan)
		if err != nil {
			return err
		}
		move, err := deployed.CompareWithTip(ctx, source, plan.Commit, tip, reads)
		if err != nil {
			return err
		}
		return h.pod.Broker.NoteRefMove(ctx, plan, move)
	}
	var failures []error
	for _, plan := range plans {
		if tip == cmp.Or(plan.ComparedWith, plan.Commit) {
			continue
		}
		// A run that has moved on meanwhile needs no comparison.
		if err := compare(plan); !protocol.HasStatus(err, http.StatusConflict) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
