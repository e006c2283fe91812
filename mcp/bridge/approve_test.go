package bridge

import (
	"context"
	"fmt"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
)

// answerOnce puts a waiting run to a client that gives the answer. It returns the form's schema and what was decided.
func answerOnce(t *testing.T, protocol string, answer sdk.ElicitResult) (schema, decided any) {
	var form, decision atomic.Value
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "apply"}, func(context.Context, *sdk.CallToolRequest, mcptest.Args) (*sdk.CallToolResult, mcptest.Args, error) {
		return nil, mcptest.Args{"run": "r", "operation": "Apply", "phase": "AwaitingApproval"}, nil
	})
	listener := httptest.NewServer(mcp.StatelessHandler(server))
	t.Cleanup(listener.Close)
	approver := &Approver{Prepare: func(context.Context, string) (*Question, error) {
		return &Question{Text: "Approve?", Digest: "d", DecideWithNote: func(_ context.Context, approved bool, note string) (bool, error) {
			decision.Store(fmt.Sprintf("%v %q", approved, note))
			return false, nil
		}}, nil
	}}
	relayEnd, clientEnd := sdk.NewInMemoryTransports()
	go func() { _ = Relay(t.Context(), relayEnd, listener.Client(), listener.URL, approver.Intercept) }()
	mcptest.Connect(t, clientEnd, protocol, &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		form.Store(fmt.Sprint(req.Params.RequestedSchema))
		return &answer, nil
	}}).Call("apply", nil)
	return form.Load(), decision.Load()
}

func TestTheFormHasANoteThatMayBeLeftOut(t *testing.T) {
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		for want, answer := range map[string]sdk.ElicitResult{
			`true ""`:         {Action: "accept"},
			`true "ticket 7"`: {Action: "accept", Content: map[string]any{"note": " ticket 7\n"}},
			`false ""`:        {Action: "decline"},
			"<nil>":           {Action: "cancel"},
		} {
			schema, decided := answerOnce(t, protocol, answer)
			mcptest.Says(t, fmt.Sprint(schema), "properties:map[note:")
			if fmt.Sprint(decided) != want {
				t.Errorf("%s: %+v decided %v, want %s", protocol, answer, decided, want)
			}
		}
	}
}
