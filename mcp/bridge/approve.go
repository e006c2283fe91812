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

// approvalInput names the one input that a question asks for.
const approvalInput = "approval"

// Question is a plan, put to the user who requested it.
type Question struct {
	Text   string
	Digest string
	// Decide records the answer, and reports whether the run has moved on.
	Decide func(ctx context.Context, approved bool) (moved bool, err error)
	// DecideWithNote, if it is set, is called in place of Decide. The note is the user's, or empty.
	DecideWithNote func(ctx context.Context, approved bool, note string) (moved bool, err error)
}

func (q *Question) record(ctx context.Context, answer mcp.ElicitResult) (moved bool, err error) {
	approved := answer.Action == "accept"
	if q.DecideWithNote != nil {
		return q.DecideWithNote(ctx, approved, form.Note(answer))
	}
	return q.Decide(ctx, approved)
}

// Approver puts the plans that wait to the client's user.
type Approver struct {
	// Prepare makes the question for a run from what the API server has. It returns nil if there is none to ask.
	Prepare func(ctx context.Context, run string) (*Question, error)

	// elicits is whether an older client said, when it connected, that it can ask its user.
	elicits atomic.Bool
	// open holds an openQuestion by its request state, and asked the digests that were put.
	open, asked sync.Map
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
	InputResponses map[string]mcp.ElicitResult
}

func elicits(c mcp.ClientCapabilities) bool {
	return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// Intercept is a Middleware.
func (a *Approver) Intercept(next Exchange) Exchange {
	return func(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
		var p approvalParams
		_ = json.Unmarshal(request.Params, &p) // the server judges the request
		if request.Method == "initialize" {
			a.elicits.Store(elicits(p.Capabilities))
		}
		if request.Method != "tools/call" || !slices.Contains([]string{"apply", "destroy", "get_run"}, p.Name) {
			return next(ctx, request)
		}
		call := approvalCall{a, request, p, next}
		if p.RequestState == "" {
			return call.askAfter(ctx, request)
		}
		question, open := a.open.LoadAndDelete(p.RequestState)
		if !open {
			return refusal(request, errors.New("this answers no open question, or was used before; nothing was approved, call again without it")), nil
		}
		return call.decide(ctx, question.(openQuestion), p.InputResponses[approvalInput])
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
	var state waiting
	result := decodeResult(response.Result)
	if result == nil || json.Unmarshal(result.fields["structuredContent"], &state) != nil || state.Phase != string(run.AwaitingApproval) {
		return response, nil //nolint:nilerr // An answer of another shape passes through.
	}
	stateless := elicits(c.params.Meta.Capabilities)
	question, err := c.Prepare(ctx, state.Run)
	if question != nil && !stateless && !c.elicits.Load() {
		err = errors.New("this client cannot ask questions")
	}
	if err != nil {
		result.note("the user was not asked to approve: %v", err)
		response.Result = encode(result.fields)
	}
	if err != nil || question == nil {
		return response, nil //nolint:nilerr // The note says why.
	}
	// A question that was put aside comes again only if the agent asks for it.
	if _, again := c.asked.LoadOrStore(question.Digest, true); again && (c.params.Name == "get_run" || request != c.request) {
		return response, nil
	}
	return c.ask(ctx, openQuestion{question, state}, stateless)
}

func (c approvalCall) ask(ctx context.Context, question openQuestion, stateless bool) (*jsonrpc.Response, error) {
	params := form.YesOrNo(question.Text, "It is kept with the run as the reason for your decision.")
	if stateless {
		state := rand.Text()
		c.open.Store(state, question)
		return &jsonrpc.Response{Result: encode(object{
			"resultType": encode("input_required"), "requestState": encode(state), "inputRequests": encode(mcp.InputRequestMap{approvalInput: params}),
		})}, nil
	}
	var answer mcp.ElicitResult
	raw, _ := peerOf(ctx).ask(ctx, "elicitation/create", params) // no answer decides nothing
	_ = json.Unmarshal(raw, &answer)
	return c.decide(ctx, question, answer)
}

// decide records an accept or a decline, and goes on with the run.
func (c approvalCall) decide(ctx context.Context, question openQuestion, answer mcp.ElicitResult) (_ *jsonrpc.Response, err error) {
	var moved bool
	if answer.Action == "accept" || answer.Action == "decline" {
		if moved, err = question.record(ctx, answer); err != nil {
			return refusal(c.request, err), nil
		}
	}
	arguments := object{"run": encode(question.Run)}
	if wait := c.params.Arguments.WaitSeconds; !moved {
		arguments.set("wait_seconds", 0)
	} else if wait != nil {
		arguments.set("wait_seconds", wait)
	}
	var params object
	_ = json.Unmarshal(c.request.Params, &params) // they gave the tool's name
	delete(params, "requestState")
	delete(params, "inputResponses")
	params.set("name", strings.ToLower(question.Operation))
	params.set("arguments", arguments)
	return c.askAfter(ctx, &jsonrpc.Request{ID: c.request.ID, Method: c.request.Method, Params: encode(params)})
}
