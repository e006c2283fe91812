package remote

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

// serveStatus answers approvers too, who may call no tool.
func (h *Host) serveStatus(w http.ResponseWriter, r *http.Request) {
	status, err := h.status(asCaller(r))
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status)
}

func (h *Host) status(ctx context.Context) (protocol.Status, error) {
	caller, err := h.caller(ctx)
	if err != nil {
		return protocol.Status{}, err
	}
	// Listing the units evaluates their stacks, which counts as a call does.
	done, err := h.limits.admit(caller, h.now())
	if err != nil {
		return protocol.Status{}, err
	}
	defer done()
	_ = h.source.refresh(ctx) // The workspace says so if its commit is an earlier one.
	ws, err := h.open(ctx)
	if err != nil {
		return protocol.Status{}, err
	}
	defer ws.Close()
	return ws.status(ctx)
}

func (w *workspace) status(ctx context.Context) (protocol.Status, error) {
	status := protocol.Status{Commit: w.commit, Units: []protocol.UnitStatus{}}
	comparison, err := w.Deployed(ctx)
	if err != nil {
		return status, err
	}
	gate := w.Gate.WithDelegate(nil)
	ev := terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: "plan", Snapshot: true})
	found, err := estate.Discover(ctx, ev, estate.Query{Root: w.Root, WorkingDir: w.Root, Hidden: true, PathsOnly: true})
	if err != nil {
		return status, err
	}
	for _, u := range found.Units {
		status.Units = append(status.Units, protocol.UnitStatus{Path: u.Path, Status: comparison.Status(u)})
	}
	for _, stack := range found.BrokenStacks {
		gate.Degrade("stack %q does not generate, so its units may be missing: %.300s", stack.Path, gate.Mask(stack.Err.Error()))
	}
	status.Orphans = comparison.Orphans(ctx, ev, w.Root)
	status.Degraded = gate.Degraded()
	return status, nil
}
