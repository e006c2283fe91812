package remote

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/git/patch"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// admitCalls counts and records the requests that do work. A client can always connect and list.
func (h *Host) admitCalls(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		var call protocol.Call
		switch req := req.(type) {
		case *sdk.CallToolRequest:
			call = describeCall(req.Params)
		case *sdk.ReadResourceRequest:
			call = protocol.Call{Tool: method, Arguments: map[string]string{"uri": req.Params.URI}}
		default:
			return next(ctx, method, req)
		}
		admission, done, err := h.admit(ctx, call)
		if err != nil && method == "tools/call" {
			return refusal(err), nil
		}
		if err != nil {
			return nil, err
		}
		defer done()
		return h.recordOutcome(ctx, admission, func(ctx context.Context) (sdk.Result, error) {
			return next(ctx, method, req)
		})
	}
}

// refusal is a tool's result, which an agent can act on, and not an error of the protocol.
func refusal(err error) *sdk.CallToolResult {
	var result sdk.CallToolResult
	result.SetError(err)
	return &result
}

// admit checks the rate before it records the call, so that a caller cannot flood the audit log.
func (h *Host) admit(ctx context.Context, call protocol.Call) (admission protocol.Admission, done func(), err error) {
	caller, err := h.caller(ctx)
	if err != nil {
		return admission, nil, err
	}
	done, err = h.limits.admit(caller, time.Now())
	if err != nil {
		return admission, nil, err
	}
	admission, err = h.pod.Broker.AdmitCall(ctx, call)
	if err != nil {
		done()
		return admission, nil, err
	}
	return admission, done, nil
}

func describeCall(params *sdk.CallToolParamsRaw) protocol.Call {
	call := protocol.Call{Tool: params.Name, Arguments: map[string]string{}}
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(params.Arguments, &arguments) // The tool refuses bad arguments.
	for name, value := range arguments {
		// A string loses its quotes, and any other value stays JSON.
		text := string(value)
		_ = json.Unmarshal(value, &text)
		call.Arguments[name] = text
	}
	if diff, given := call.Arguments[patch.Argument]; given {
		if cleaned, err := patch.Clean(diff); err == nil {
			diff = cleaned
		}
		call.Arguments[patch.Argument] = run.PatchDigest([]byte(diff))
	}
	return call
}
