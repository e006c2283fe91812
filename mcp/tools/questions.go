package tools

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/internal/form"
)

// questionLifetime is how long an answer is taken.
const questionLifetime = time.Hour

var (
	errNoQuestion     = errors.New("this answers no open question, or was used before; nothing was changed, call again without it")
	errOtherArguments = errors.New("this answer was given for other arguments; nothing was changed, call again without it")
	errNoAction       = fmt.Errorf("the answer to %q is not accept, decline or cancel; nothing was changed, call again without it", form.Input)
)

// question is one that was put to the client's user about a subject. The client
// holds it, signed, and sends it back with the answer.
type question[Subject any] struct {
	// Call is a hash of the tool and its arguments.
	Call    string
	Subject Subject
	Expires time.Time
	Nonce   string
}

// questions signs questions and takes their answers. The SDK verifies neither
// the state that a client sends nor that anything was asked.
type questions[Subject any] struct {
	mu sync.Mutex
	// key dies with the process, as used does, so a restart revives no answer.
	key string
	// used holds the expiry of each nonce that was answered.
	used map[string]time.Time
}

// ask returns the result that puts a yes-or-no question. The call then comes
// again, with the answer. Clients before protocol 2026-07-28 bear one such round.
func (qs *questions[Subject]) ask(req *mcp.CallToolRequest, arguments any, subject Subject, message string) (*mcp.CallToolResult, error) {
	call, err := hashCall(req, arguments)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(question[Subject]{
		Call:    call,
		Subject: subject,
		Expires: time.Now().Add(questionLifetime),
		Nonce:   rand.Text(),
	})
	if err != nil {
		return nil, err
	}
	const noteUse = "It has no effect on the answer, and this server keeps no record of it."
	return &mcp.CallToolResult{
		RequestState:  qs.sign(data),
		InputRequests: form.Requests(form.YesOrNo(message, noteUse)),
	}, nil
}

// take returns, once, what the call's answer is about and whether it is a yes.
func (qs *questions[Subject]) take(req *mcp.CallToolRequest, arguments any) (subject Subject, accepted bool, err error) {
	q, ok := qs.verify(req.Params.RequestState)
	if !ok || !qs.useOnce(q) {
		return subject, false, errNoQuestion
	}
	call, err := hashCall(req, arguments)
	if err != nil {
		return subject, false, err
	}
	if call != q.Call {
		return subject, false, errOtherArguments
	}
	result, _ := req.Params.InputResponses[form.Input].(*mcp.ElicitResult)
	answer := form.Read(result)
	if answer.Action == "" {
		return subject, false, errNoAction
	}
	return q.Subject, answer.Action == form.Accept, nil
}

// sign returns the data and its HMAC, as text.
func (qs *questions[Subject]) sign(data []byte) string {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.key == "" {
		qs.key = rand.Text()
		qs.used = map[string]time.Time{}
	}
	mac := hmac.New(sha256.New, []byte(qs.key))
	mac.Write(data)
	return base64.RawURLEncoding.EncodeToString(data) + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// verify returns the question in a request state, if this process signed it.
func (qs *questions[Subject]) verify(state string) (q question[Subject], ok bool) {
	encoded, _, _ := strings.Cut(state, ".")
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return q, false
	}
	if !hmac.Equal([]byte(state), []byte(qs.sign(data))) {
		return q, false
	}
	err = json.Unmarshal(data, &q)
	return q, err == nil
}

// useOnce reports whether the question is open, and closes it.
func (qs *questions[Subject]) useOnce(q question[Subject]) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(qs.used, func(_ string, expires time.Time) bool { return !now.Before(expires) })
	_, used := qs.used[q.Nonce]
	qs.used[q.Nonce] = q.Expires
	return !used && now.Before(q.Expires)
}

func hashCall(req *mcp.CallToolRequest, arguments any) (string, error) {
	data, err := json.Marshal([]any{req.Params.Name, arguments})
	return run.Hash(data), err
}

func carriesAnswer(req *mcp.CallToolRequest) bool {
	return req.Params.RequestState != "" || len(req.Params.InputResponses) > 0
}
