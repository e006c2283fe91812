package bridge

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/internal/form"
)

// Question is a plan, put to the user who requested it.
type Question struct {
	Text   string
	Digest string
	// Decide records the answer, and reports whether the run has moved on.
	Decide func(ctx context.Context, approved bool) (moved bool, err error)
	// DecideWithNote, if it is set, is called in place of Decide. The note is the user's, or empty.
	DecideWithNote func(ctx context.Context, approved bool, note string) (moved bool, err error)
}

func (q *Question) record(ctx context.Context, answer form.Answer) (moved bool, err error) {
	approved := answer.Action == form.Accept
	if q.DecideWithNote != nil {
		return q.DecideWithNote(ctx, approved, answer.Note)
	}
	return q.Decide(ctx, approved)
}

// Approver puts the plans that wait to the client's user.
type Approver struct {
	// Prepare makes the question for a run from what the API server has. It returns nil if there is none to ask.
	Prepare func(ctx context.Context, run string) (*Question, error)

	// canAskInSession is whether an older client said, when it connected, that it can ask its user.
	canAskInSession atomic.Bool
	// open holds each openQuestion by its request state.
	open sync.Map
	// asked holds the digests of the plans that were put to the user.
	asked sync.Map
}

// waiting is the part of a result that says which run waits.
type waiting struct{ Run, Operation, Phase string }

type openQuestion struct {
	*Question
	waiting
}

// approvalParams are the parts of a request that an Approver needs.
type approvalParams struct {
	Name      string
	Arguments struct {
		WaitSeconds *int `json:"wait_seconds"`
	}
	Capabilities mcp.ClientCapabilities
	Meta         struct {
		Capabilities mcp.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
	} `json:"_meta"`
	RequestState   string
	InputResponses map[string]*mcp.ElicitResult
}

// toolsThatWait can answer with a run that awaits approval.
var toolsThatWait = []string{"apply", "destroy", "get_run"}

var errNoQuestion = errors.New("this answers no open question, or was used before; nothing was approved, call again without it")

// Intercept is a Middleware.
func (a *Approver) Intercept(next Exchange) Exchange {
	return func(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
		var p approvalParams
		_ = json.Unmarshal(request.Params, &p) // The server judges the request.
		if request.Method == "initialize" {
			a.canAskInSession.Store(form.CanAsk(&p.Capabilities))
		}
		if request.Method != "tools/call" || !slices.Contains(toolsThatWait, p.Name) {
			return next(ctx, request)
		}
		call := approvalCall{Approver: a, request: request, params: p, next: next}
		if p.RequestState == "" {
			return call.askAfter(ctx, request)
		}
		question, open := a.open.LoadAndDelete(p.RequestState)
		if !open {
			return refusal(request, errNoQuestion), nil
		}
		return call.decide(ctx, question.(openQuestion), form.Read(p.InputResponses[form.Input]))
	}
}

// approvalCall is one call of the client's, which may take several of the server's.
type approvalCall struct {
	*Approver
	request *jsonrpc.Request
	params  approvalParams
	next    Exchange
}

// askAfter sends a request, and asks the user if its answer is a run that waits.
func (c approvalCall) askAfter(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
	response, err := c.next(ctx, request)
	if err != nil {
		return nil, err
	}
	result := decodeResult(response.Result)
	state, waits := waitingRun(result)
	if !waits {
		return response, nil
	}
	question, err := c.prepare(ctx, state.Run)
	if err != nil {
		result.note("the user was not asked to approve: %v", err)
		response.Result = encode(result.fields)
		return response, nil
	}
	if question == nil {
		return response, nil
	}
	// A question that was put aside comes again only if the agent asks for it.
	_, askedBefore := c.asked.LoadOrStore(question.Digest, true)
	agentAsks := request == c.request && c.params.Name != "get_run"
	if askedBefore && !agentAsks {
		return response, nil
	}
	return c.ask(ctx, openQuestion{question, state})
}

// waitingRun reports whether the result, which may be nil or of any shape, is a run that awaits approval.
func waitingRun(result *toolResult) (state waiting, waits bool) {
	if result == nil {
		return state, false
	}
	err := json.Unmarshal(result.fields["structuredContent"], &state)
	return state, err == nil && state.Phase == string(run.AwaitingApproval)
}

// prepare is Prepare, and fails if there is a question that this client cannot be asked.
func (c approvalCall) prepare(ctx context.Context, name string) (*Question, error) {
	question, err := c.Prepare(ctx, name)
	canAsk := c.canAskInResult() || c.canAskInSession.Load()
	if question != nil && !canAsk {
		return nil, errors.New("this client cannot ask questions")
	}
	return question, err
}

// canAskInResult reports whether the client has no session, and takes a question as the result of its call.
func (c approvalCall) canAskInResult() bool { return form.CanAsk(&c.params.Meta.Capabilities) }

func (c approvalCall) ask(ctx context.Context, question openQuestion) (*jsonrpc.Response, error) {
	params := form.YesOrNo(question.Text, "It is kept with the run as the reason for your decision.")
	if c.canAskInResult() {
		state := rand.Text()
		c.open.Store(state, question)
		result := object{
			"resultType":    encode("input_required"),
			"requestState":  encode(state),
			"inputRequests": encode(form.Requests(params)),
		}
		return &jsonrpc.Response{Result: encode(result)}, nil
	}
	// A request that fails leaves the answer empty, which decides nothing.
	var result mcp.ElicitResult
	raw, _ := peerOf(ctx).ask(ctx, "elicitation/create", params)
	_ = json.Unmarshal(raw, &result)
	return c.decide(ctx, question, form.Read(&result))
}

// decide records an accept or a decline, and goes on with the run.
func (c approvalCall) decide(ctx context.Context, question openQuestion, answer form.Answer) (*jsonrpc.Response, error) {
	var moved bool
	if answer.Action == form.Accept || answer.Action == form.Decline {
		var err error
		moved, err = question.record(ctx, answer)
		if err != nil {
			return refusal(c.request, err), nil
		}
	}
	return c.askAfter(ctx, c.resumption(question.waiting, moved))
}

// resumption is the call that goes on with a run. It waits only for one that has moved on.
func (c approvalCall) resumption(state waiting, moved bool) *jsonrpc.Request {
	arguments := object{"run": encode(state.Run)}
	if !moved {
		arguments.set("wait_seconds", 0)
	} else if wait := c.params.Arguments.WaitSeconds; wait != nil {
		arguments.set("wait_seconds", wait)
	}
	var params object
	_ = json.Unmarshal(c.request.Params, &params) // They are an object, since they gave the tool's name.
	delete(params, "requestState")
	delete(params, "inputResponses")
	params.set("name", strings.ToLower(state.Operation))
	params.set("arguments", arguments)
	return &jsonrpc.Request{ID: c.request.ID, Method: c.request.Method, Params: encode(params)}
}
