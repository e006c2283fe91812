package broker

import (
	"context"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

// maxQueuedRuns is how many of an environment's runs may be queued or planning. Those that serve calls have as many places of their own.
const maxQueuedRuns = 20

// enqueue creates the run if its environment's queue has room.
func (s *Server) enqueue(ctx context.Context, r *v1alpha1.McpRun) error {
	// The cache refuses cheaply, but does not yet hold the runs of the last moment.
	if err := checkRoom(ctx, s.Client, r); err != nil {
		return err
	}
	queue := r.Namespace + "/" + r.Spec.Environment
	s.queues.LockKey(queue)
	defer func() { _ = s.queues.UnlockKey(queue) }()
	if err := checkRoom(ctx, s.Live, r); err != nil {
		return err
	}
	return s.Client.Create(ctx, r)
}

func checkRoom(ctx context.Context, from client.Reader, r *v1alpha1.McpRun) error {
	var list v1alpha1.McpRunList
	if err := from.List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingFields{v1alpha1.FieldEnvironment: r.Spec.Environment}); err != nil {
		return err
	}
	outputs, queued := run.Operation(r.Spec.Operation).ServesCall(), 0
	for i := range list.Items {
		other := &list.Items[i]
		phase := other.Status.Phase
		if run.Operation(other.Spec.Operation).ServesCall() == outputs && (phase == "" || phase == v1alpha1.PhaseQueued || phase == v1alpha1.PhasePlanning) {
			queued++
		}
	}
	switch {
	case queued < maxQueuedRuns:
		return nil
	case outputs:
		return refuse(http.StatusTooManyRequests, "%d calls are waiting for outputs or schemas, which is the limit; call again when some have answered", queued)
	}
	return refuse(http.StatusTooManyRequests, "%d runs are queued or planning, which is the limit; wait for one with get_run", queued)
}
