package tools

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
)

// reminderInterval is how often a run without news is mentioned, for clients whose timeout starts again with each notification.
const reminderInterval = 15 * time.Second

// notifier tells a waiting client how far a run has come.
//
// The protocol wants a value that grows with every notification. So each step
// counts its units on from the last one's, and news between two units adds a fraction.
type notifier struct {
	req *mcp.CallToolRequest
	// sent is the latest value.
	sent float64

	// base is the value at which the step began that follows this many others.
	base  float64
	steps int

	message string
	at      time.Time
}

func (n *notifier) notify(ctx context.Context, state run.State) {
	token := n.req.Params.GetProgressToken()
	if token == nil {
		return
	}
	if params := n.next(state, time.Now()); params != nil {
		params.ProgressToken = token
		_ = n.req.Session.NotifyProgress(ctx, params) // the answer matters, and this does not
	}
}

// next returns the notification that is due, or nil.
func (n *notifier) next(state run.State, now time.Time) *mcp.ProgressNotificationParams {
	message := progressMessage(state)
	if message == n.message && now.Sub(n.at) < reminderInterval {
		return nil
	}
	if n.message == "" || len(state.Steps) != n.steps {
		n.base, n.steps = math.Ceil(n.sent), len(state.Steps)
	}
	n.message, n.at = message, now

	// The fraction goes through 1/1001, 2/1002, 3/1003 and never reaches 1.
	whole, fraction := math.Modf(n.sent)
	n.sent = max(n.base+float64(state.Progress.Done), whole+1-1/(1/(1-fraction)+0.001))
	params := &mcp.ProgressNotificationParams{Progress: n.sent, Message: message}
	if total := n.base + float64(state.Progress.Total); state.Progress.Total > 0 && total >= n.sent {
		params.Total = total
	}
	return params
}

func progressMessage(state run.State) string {
	message := fmt.Sprintf("Run %s is %s", state.Name, state.Phase)
	if state.Round > 1 {
		message += fmt.Sprintf(" in round %d", state.Round)
	}
	switch p := state.Progress; {
	case p.Total > 0 && p.Message != "":
		message += fmt.Sprintf(": %d of %d units done, now %s", p.Done, p.Total, p.Message)
	case p.Total > 0:
		message += fmt.Sprintf(": %d of %d units done", p.Done, p.Total)
	case state.Message != "":
		message += ": " + state.Message
	}
	return run.Printable(message)
}
