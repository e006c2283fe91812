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
		done, err := h.admit(ctx, call)
		if err == nil {
			defer done()
			return next(ctx, method, req)
		}
		if method != "tools/call" {
			return nil, err
		}
		var refusal sdk.CallToolResult
		refusal.SetError(err)
		return &refusal, nil
	}
}

// admit comes to the rate first, so that a caller cannot flood the audit log.
func (h *Host) admit(ctx context.Context, call protocol.Call) (done func(), err error) {
	caller, err := h.caller(ctx)
	if err != nil {
		return nil, err
	}
	if done, err = h.limits.admit(caller, time.Now()); err != nil {
		return nil, err
	}
	if err := h.pod.Broker.BeginCall(ctx, call); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

func describeCall(params *sdk.CallToolParamsRaw) protocol.Call {
	call := protocol.Call{Tool: params.Name, Arguments: map[string]string{}}
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(params.Arguments, &arguments) // the tool judges them
	for name, value := range arguments {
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
