package bridge

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The pause before a subscription is opened again doubles from the first to the second.
const (
	minResubscribePause = 100 * time.Millisecond
	maxResubscribePause = 15 * time.Second
)

// subscribe keeps a subscription that was once acknowledged open for as long as the client wants it, whichever server holds it.
func (r *relay) subscribe(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
	acknowledged := false
	pause := minResubscribePause
	pass := func(message jsonrpc.Message) {
		messages := []jsonrpc.Message{message}
		if ack, ok := message.(*jsonrpc.Request); ok && ack.Method == "notifications/subscriptions/acknowledged" {
			if acknowledged {
				messages = missedChanges(ack)
			}
			acknowledged = true
			pause = minResubscribePause
		}
		for _, message := range messages {
			_ = r.client.Write(ctx, message)
		}
	}
	for {
		response, err := r.post(ctx, request, pass)
		refusedAtFirst := !acknowledged && !isCutOff(err)
		if err == nil || refusedAtFirst {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
			pause = min(2*pause, maxResubscribePause)
		}
	}
}

// missedChanges says that every list of the subscription has changed, since any may have while nobody listened.
func missedChanges(ack *jsonrpc.Request) []jsonrpc.Message {
	var agreed struct {
		Meta          json.RawMessage `json:"_meta"`
		Notifications object          `json:"notifications"`
	}
	_ = json.Unmarshal(ack.Params, &agreed)
	var changes []jsonrpc.Message
	for _, list := range []string{"tools", "prompts", "resources"} {
		if string(agreed.Notifications[list+"ListChanged"]) == "true" {
			changes = append(changes, &jsonrpc.Request{
				Method: "notifications/" + list + "/list_changed",
				Params: encode(object{"_meta": agreed.Meta}),
			})
		}
	}
	return changes
}
