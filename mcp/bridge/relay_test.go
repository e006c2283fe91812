package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
)

// slowServer has a tool that answers at once, and one that waits to be cancelled.
func slowServer(t *testing.T, started, cancelled chan<- struct{}) *httptest.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "echo"}, func(_ context.Context, _ *sdk.CallToolRequest, in mcptest.Args) (*sdk.CallToolResult, mcptest.Args, error) {
		return nil, in, nil
	})
	sdk.AddTool(server, &sdk.Tool{Name: "wait"}, func(ctx context.Context, _ *sdk.CallToolRequest, _ mcptest.Args) (*sdk.CallToolResult, mcptest.Args, error) {
		started <- struct{}{}
		select {
		case <-ctx.Done():
			cancelled <- struct{}{}
		case <-t.Context().Done():
		}
		return nil, nil, errors.New("cancelled")
	})
	s := httptest.NewServer(mcp.StatelessHandler(server))
	t.Cleanup(s.Close)
	return s
}

func connect(t *testing.T, server Doer, url, protocol string) *mcptest.Client {
	relayEnd, clientEnd := sdk.NewInMemoryTransports()
	go func() { _ = Relay(t.Context(), relayEnd, server, url) }()
	return mcptest.Connect(t, clientEnd, protocol, nil)
}

func TestASlowCallBlocksNoOtherAndCanBeCancelled(t *testing.T) {
	started, cancelled := make(chan struct{}, 1), make(chan struct{}, 1)
	server := slowServer(t, started, cancelled)
	c := connect(t, server.Client(), server.URL, mcptest.NewProtocol)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = c.CallTool(ctx, &sdk.CallToolParams{Name: "wait"}) }()
	<-started
	mcptest.Says(t, c.Call("echo", mcptest.Args{"message": strings.Repeat("long ", 100_000) + "end"}).Message, "long end")
	cancel()
	<-cancelled
}

type counting struct {
	Doer
	calls atomic.Int32
}

func (c *counting) Do(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Mcp-Name") == "wait" {
		c.calls.Add(1)
	}
	return c.Doer.Do(req)
}

func TestACallThatIsCutOffFailsAndIsNotSentAgain(t *testing.T) {
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		started := make(chan struct{}, 2)
		server := slowServer(t, started, make(chan struct{}, 2))
		doer := &counting{Doer: server.Client()}
		c := connect(t, doer, server.URL, protocol)
		go func() {
			<-started
			server.CloseClientConnections()
		}()
		if _, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "wait"}); err == nil || doer.calls.Load() != 1 {
			t.Errorf("%s: got %v after %d requests", protocol, err, doer.calls.Load())
		}
		mcptest.Says(t, c.Call("echo", mcptest.Args{"message": "still here"}).Message, "still here")
	}
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestAScriptThatClosesItsEndStillGetsItsAnswers(t *testing.T) {
	server := slowServer(t, nil, nil)
	script := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":"two","method":"tools/call","params":{"name":"echo","arguments":{"a":1}}}
`
	var out bytes.Buffer
	if err := Relay(t.Context(), &sdk.IOTransport{Reader: io.NopCloser(strings.NewReader(script)), Writer: nopCloser{&out}}, server.Client(), server.URL); err != nil {
		t.Fatal(err)
	}
	mcptest.Says(t, out.String(), `"protocolVersion":"2025-06-18"`, `"id":"two"`, `"structuredContent":{"a":1}`)
}
