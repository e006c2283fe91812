package review

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// Cancel sets the run's spec.cancel.
func (r *Review) Cancel(ctx context.Context) error {
	if ended(r.Run) {
		return nil
	}
	changed := r.Run.DeepCopy()
	changed.Spec.Cancel = true
	err := r.client.Patch(ctx, changed, client.MergeFrom(r.Run), client.FieldOwner("mcpenv-cancel"))
	if !apierrors.IsForbidden(err) {
		return err
	}
	// A requester need not have the right to patch runs.
	conn, err := r.client.Connect(ctx, r.Run.Spec.Environment, v1alpha1.VerbUse)
	if err != nil {
		return err
	}
	defer conn.Close()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, bridge.ServerURL+protocol.CancelPath(r.Run.Name), nil)
	if err != nil {
		return err
	}
	resp, err := conn.Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// AwaitEnd returns what became of the run.
func (r *Review) AwaitEnd(ctx context.Context) (string, error) {
	var latest v1alpha1.McpRun
	err := wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := r.client.Get(ctx, client.ObjectKeyFromObject(r.Run), &latest)
		return ended(&latest), err
	})
	if err != nil {
		return "", fmt.Errorf("wait for run %s to end: %w", r.Run.Name, err)
	}
	return outcome(&latest), nil
}

func ended(r *v1alpha1.McpRun) bool { return r.Status.Phase != "" && run.Phase(r.Status.Phase).Ended() }

func outcome(r *v1alpha1.McpRun) string {
	return fmt.Sprintf("Run %s is %s: %s", r.Name, r.Status.Phase, run.Printable(message(r)))
}
