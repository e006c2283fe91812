package broker

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// The server pod sends the notices: it may read the webhook's Secret, and has the environment's proxy and network policy.

const (
	// noticeWait is how long a request for notices is held while there are none.
	noticeWait = 25 * time.Second
	// noticeLifetime keeps a new webhook from being told of old runs.
	noticeLifetime = time.Hour
)

func (s *Server) awaitNotices(r *http.Request, env *v1alpha1.McpEnvironment) (any, error) {
	notices := []protocol.Notice{}
	err := wait.PollUntilContextTimeout(r.Context(), 500*time.Millisecond, noticeWait, true, func(ctx context.Context) (bool, error) {
		var list v1alpha1.McpRunList
		err := s.Client.List(ctx, &list, client.InNamespace(env.Namespace), client.MatchingFields{v1alpha1.FieldEnvironment: env.Name}, client.UnsafeDisableDeepCopy)
		slices.SortFunc(list.Items, func(a, b v1alpha1.McpRun) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for i := range list.Items {
			if notice := noticeOf(&list.Items[i]); isNews(&list.Items[i], notice) {
				notices = append(notices, notice)
			}
		}
		return len(notices) > 0, err
	})
	if wait.Interrupted(err) {
		err = nil
	}
	return notices, err
}

func noticeOf(r *v1alpha1.McpRun) protocol.Notice {
	state := stateOf(r)
	notice := protocol.Notice{
		Namespace: r.Namespace, Environment: r.Spec.Environment, Run: r.Name, Operation: state.Operation, Requester: state.Requester,
		Phase: state.Phase, Round: state.Round, Commit: state.Commit, Digest: state.Digest, Message: state.Message,
	}
	if plan := r.Status.Plan; plan != nil {
		notice.Changes = plan.Summary
	}
	// An approver is asked about one round, and the end is that of all.
	if totals := r.Status.Totals; totals != nil && state.Phase.Ended() {
		notice.Changes = totals.Summary
	}
	return notice
}

func isNews(r *v1alpha1.McpRun, notice protocol.Notice) bool {
	status := r.Status
	drifted := r.Spec.Requester == v1alpha1.RequesterDrift && (notice.Phase != run.Succeeded || status.Plan.Units+status.Plan.DeferredUnits > 0)
	due := notice.Phase == run.AwaitingApproval && status.Plan.CoveredBy == "" || status.CompletionTime != nil && time.Since(status.CompletionTime.Time) < noticeLifetime
	return due && (drifted || notice.Operation.NeedsApproval()) && status.Notified != notice.Subject()
}

// settleNotice marks a notice as sent, or as given up on.
func (s *Server) settleNotice(r *http.Request, env *v1alpha1.McpEnvironment) (any, error) {
	var receipt protocol.Receipt
	if err := decode(r, &receipt); err != nil {
		return nil, err
	}
	found, err := s.runOf(r, env)
	if err != nil {
		return nil, err
	}
	if receipt.Failure != "" {
		s.Events.Eventf(found, nil, corev1.EventTypeWarning, "NotifyFailed", "Notify", "The webhook of spec.notify was not told: %.200s", statusText(receipt.Failure))
	}
	patch := fmt.Appendf(nil, `{"status":{"notified":%q}}`, statusText(receipt.Subject))
	return struct{}{}, s.Client.Status().Patch(r.Context(), found, client.RawPatch(types.MergePatchType, patch))
}
