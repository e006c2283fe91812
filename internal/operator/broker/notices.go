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
	// noticePollInterval is how often the cache is searched meanwhile.
	noticePollInterval = 500 * time.Millisecond
	// noticeLifetime keeps a new webhook from being told of old runs.
	noticeLifetime = time.Hour
)

// awaitNotices answers once there is something for the webhook, or with nothing after noticeWait.
func (s *Server) awaitNotices(r *http.Request, env *v1alpha1.McpEnvironment) (any, error) {
	notices := []protocol.Notice{}
	found := func(ctx context.Context) (bool, error) {
		runs, err := runsOf(ctx, s.Client, env.Namespace, env.Name, client.UnsafeDisableDeepCopy)
		if err != nil {
			return false, err
		}
		notices = unsentNotices(runs)
		return len(notices) > 0, nil
	}
	err := wait.PollUntilContextTimeout(r.Context(), noticePollInterval, noticeWait, true, found)
	if err != nil && !wait.Interrupted(err) {
		return nil, err
	}
	return notices, nil
}

// unsentNotices returns what the webhook has yet to be told, oldest run first.
func unsentNotices(runs []v1alpha1.McpRun) []protocol.Notice {
	slices.SortFunc(runs, func(a, b v1alpha1.McpRun) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	notices := []protocol.Notice{}
	for i := range runs {
		r := &runs[i]
		notice := noticeOf(r)
		if isNoticeDue(r) && concernsWebhook(r) && r.Status.Notified != notice.Subject() {
			notices = append(notices, notice)
		}
	}
	return notices
}

func noticeOf(r *v1alpha1.McpRun) protocol.Notice {
	state := stateOf(r)
	notice := protocol.Notice{
		Namespace:   r.Namespace,
		Environment: r.Spec.Environment,
		Run:         r.Name,
		Operation:   state.Operation,
		Requester:   state.Requester,
		Reason:      state.Reason,
		Phase:       state.Phase,
		Round:       state.Round,
		Commit:      state.Commit,
		Digest:      state.Digest,
		Message:     state.Message,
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

// isNoticeDue reports whether the run waits for an approver, or has recently ended.
func isNoticeDue(r *v1alpha1.McpRun) bool {
	status := r.Status
	asksApprover := status.Phase == v1alpha1.PhaseAwaitingApproval && status.Plan.CoveredBy == ""
	endedRecently := status.CompletionTime != nil && time.Since(status.CompletionTime.Time) < noticeLifetime
	return asksApprover || endedRecently
}

// concernsWebhook reports whether the run changes something, or is a drift check that failed or found drift.
func concernsWebhook(r *v1alpha1.McpRun) bool {
	if run.Operation(r.Spec.Operation).NeedsApproval() {
		return true
	}
	if r.Spec.Requester != v1alpha1.RequesterDrift {
		return false
	}
	status := r.Status
	return status.Phase != v1alpha1.PhaseSucceeded || status.Plan.Units+status.Plan.DeferredUnits+status.Plan.Findings.Orphans.Count > 0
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
		s.Events.Eventf(found, nil, corev1.EventTypeWarning, "NotifyFailed", "Notify",
			"The webhook of spec.notify was not told: %.200s", statusText(receipt.Failure))
	}
	patch := fmt.Appendf(nil, `{"status":{"notified":%q}}`, statusText(receipt.Subject))
	return struct{}{}, s.Client.Status().Patch(r.Context(), found, client.RawPatch(types.MergePatchType, patch))
}
