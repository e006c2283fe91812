package tools

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	// reminderInterval is how often a run without news is mentioned, for
	// clients whose timeout starts again with each notification.
	reminderInterval = 15 * time.Second
	// minNotificationGap keeps a run of many quick units from flooding the client.
	minNotificationGap = 100 * time.Millisecond
)

// notifier tells a waiting client how far a run has come.
//
// The protocol wants a value that grows with every notification. So each step
// counts its units on from the last one's, and news between two units adds a fraction.
type notifier struct {
	req *mcp.CallToolRequest
	// sent is the latest value.
	sent float64

	// base is the value at which the current step began, and steps counts those before it.
	base  float64
	steps int

	// message is that of the latest notification, and at its time.
	message string
	at      time.Time
}

// notify sends the notification that is due, if one is. It returns
// how soon it must be called again if the run does not change.
func (n *notifier) notify(ctx context.Context, state run.State) time.Duration {
	token := n.req.Params.GetProgressToken()
	if token == nil {
		return reminderInterval
	}
	if tooSoon := time.Until(n.at.Add(minNotificationGap)); tooSoon > 0 {
		return tooSoon
	}
	if params := n.next(state, time.Now()); params != nil {
		params.ProgressToken = token
		_ = n.req.Session.NotifyProgress(ctx, params) // The call goes on without it.
	}
	return time.Until(n.at.Add(reminderInterval))
}

// next returns the notification that is due, or nil.
func (n *notifier) next(state run.State, now time.Time) *mcp.ProgressNotificationParams {
	message := progressMessage(state)
	if message == n.message && now.Sub(n.at) < reminderInterval {
		return nil
	}
	if n.message == "" || len(state.Steps) != n.steps {
		n.base = math.Ceil(n.sent)
		n.steps = len(state.Steps)
	}
	n.message = message
	n.at = now

	n.sent = max(n.base+float64(state.Progress.Done), slightlyAbove(n.sent))
	params := &mcp.ProgressNotificationParams{Progress: n.sent, Message: message}
	total := n.base + float64(state.Progress.Total)
	if state.Progress.Total > 0 && total >= n.sent {
		params.Total = total
	}
	return params
}

// slightlyAbove takes a value's fraction through 1/1001, 2/1002, 3/1003 and so on, which never reaches 1.
func slightlyAbove(value float64) float64 {
	whole, fraction := math.Modf(value)
	return whole + 1 - 1/(1/(1-fraction)+0.001)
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
