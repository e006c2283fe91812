package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

const (
	// maxQuestionBytes is the size to which the plan that a client shows is shortened.
	maxQuestionBytes = 100_000
	// MaxNoteCharacters bounds the note that is kept, since a run's annotations share 256 KiB.
	MaxNoteCharacters = 2000
)

// Question puts a run's plan to its requester. It is nil for another's run, and for one that the user has approved.
func Question(ctx context.Context, cluster *bridge.Cluster, name string) (*bridge.Question, error) {
	client := NewClient(cluster)
	// The decision needs no session.
	defer client.Close()
	r, err := client.OpenToJudge(ctx, name)
	if err != nil {
		return nil, err
	}
	if r.Run.Status.Phase != v1alpha1.PhaseAwaitingApproval || r.Run.Spec.Operation == v1alpha1.OperationUnlock {
		return nil, nil
	}
	approve, err := r.Prepare(ctx, v1alpha1.DecisionApprove, "", "")
	if err != nil {
		return nil, err
	}
	if approve.user != r.Run.Spec.Requester || approve.countedIn(r.Run) {
		return nil, nil
	}
	var text strings.Builder
	if err := r.Print(ctx, &text, PrintOptions{maxBytes: maxQuestionBytes}); err != nil {
		return nil, err
	}
	return &bridge.Question{
		Text:           "Approve this plan?\n\n" + text.String(),
		Digest:         r.Run.Status.Plan.Digest,
		DecideWithNote: r.decideInClient,
	}, nil
}

// decideInClient records the answer to a Question, and reports whether the run has moved on.
func (r *Review) decideInClient(ctx context.Context, approved bool, note string) (bool, error) {
	kind, reason := v1alpha1.DecisionReject, "declined in the MCP client"
	if approved {
		kind, reason = v1alpha1.DecisionApprove, "accepted in the MCP client"
	}
	if note != "" {
		reason += fmt.Sprintf(": %.*s", MaxNoteCharacters, note)
	}
	decision, err := r.Prepare(ctx, kind, "", reason)
	if err != nil {
		return false, err
	}
	latest, err := decision.record(ctx)
	return latest != nil && latest.Status.Phase != v1alpha1.PhaseAwaitingApproval, err
}
