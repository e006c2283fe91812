package tools

import (
	"crypto/rand"
	"errors"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// approvalInput names the one input that a question asks for.
	approvalInput = "approval"
	// questionLifetime is how long an answer is taken.
	questionLifetime = time.Hour
)

// question is one that was put to the client's user about a subject.
type question[Subject any] struct {
	tool      string
	arguments any
	subject   Subject
	asked     time.Time
}

// questions are the open ones, by the random state that the client must echo.
// The SDK verifies neither that state nor that anything was asked.
type questions[Subject any] struct {
	mu   sync.Mutex
	open map[string]question[Subject]
}

// ask returns the result that puts a yes-or-no question. The call then comes
// again, with the answer. Clients before protocol 2026-07-28 bear one such round.
func (qs *questions[Subject]) ask(req *mcp.CallToolRequest, arguments any, subject Subject, message string) *mcp.CallToolResult {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.open == nil {
		qs.open = map[string]question[Subject]{}
	}
	maps.DeleteFunc(qs.open, func(_ string, old question[Subject]) bool { return time.Since(old.asked) > questionLifetime })
	state := rand.Text()
	qs.open[state] = question[Subject]{req.Params.Name, arguments, subject, time.Now()}
	return &mcp.CallToolResult{
		RequestState: state,
		InputRequests: mcp.InputRequestMap{approvalInput: &mcp.ElicitParams{
			Message:         message,
			RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}},
		}},
	}
}

// take returns, once, what the call's answer is about and whether it is a yes.
func (qs *questions[Subject]) take(req *mcp.CallToolRequest, arguments any) (subject Subject, accepted bool, err error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q, asked := qs.open[req.Params.RequestState]
	delete(qs.open, req.Params.RequestState)
	answer, answered := req.Params.InputResponses[approvalInput].(*mcp.ElicitResult)
	switch {
	case !asked || !answered || time.Since(q.asked) > questionLifetime:
		return subject, false, errors.New("this answers no open question, or was used before; nothing was changed, call again without it")
	case q.tool != req.Params.Name || !reflect.DeepEqual(q.arguments, arguments):
		return subject, false, errors.New("this answer was given for other arguments; nothing was changed, call again without it")
	}
	return q.subject, answer.Action == "accept", nil
}

func carriesAnswer(req *mcp.CallToolRequest) bool {
	return req.Params.RequestState != "" || len(req.Params.InputResponses) > 0
}

func canElicit(req *mcp.CallToolRequest) bool {
	client := req.ClientCapabilities()
	// A client that names no mode has forms.
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}
