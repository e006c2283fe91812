package bridge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
)

// shaky is a server that can drop its connections and forget its sessions. It plays the API server's part too.
type shaky struct {
	client.WithWatch
	*httptest.Server
	// sessions holds the hashes of the tokens that work.
	sessions sync.Map
	refusing atomic.Bool
	// calls counts what the tools have begun, of which the next drops are cut off.
	calls, drops atomic.Int32
}

func newShaky(t *testing.T) *shaky {
	s, server := &shaky{}, sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	for _, name := range []string{"validate", "docs_search", "plan", "apply", "a_later_tool"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(ctx context.Context, req *sdk.CallToolRequest, in mcptest.Args) (*sdk.CallToolResult, mcptest.Args, error) {
			if s.calls.Add(1); s.drops.Add(-1) >= 0 {
				// The answer has begun, so the HTTP transport repeats nothing.
				_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: "t"})
				s.CloseClientConnections()
			}
			return nil, in, nil
		})
	}
	handler := mcp.StatelessHandler(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, live := s.sessions.Load(run.Hash([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))); !live || s.refusing.Load() {
			http.Error(w, "no live session", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *shaky) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	if created, ok := object.(*v1alpha1.McpSession); ok {
		s.sessions.Store(created.Spec.TokenHash, true)
	}
	return nil
}

func (s *shaky) connect(t *testing.T, protocol string, options *sdk.ClientOptions) *mcptest.Client {
	relayEnd, clientEnd := sdk.NewInMemoryTransports()
	conn := &Connection{cluster: &Cluster{WithWatch: s}, transport: &http.Transport{DisableKeepAlives: true}}
	go func() { _ = Relay(t.Context(), relayEnd, conn, s.URL) }()
	return mcptest.Connect(t, clientEnd, protocol, options)
}

func TestOnlyACallThatReadsOutlivesItsConnection(t *testing.T) {
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		s := newShaky(t)
		c := s.connect(t, protocol, nil)
		for _, want := range []struct {
			tool         string
			drops, calls int32
			failure      string
		}{
			{"validate", 2, 3, ""},
			{"docs_search", 1, 2, ""},
			{"validate", 9, 3, "3 times in a row"},
			{"plan", 1, 1, "not sent again"},
			{"apply", 1, 1, "not sent again"},
			{"a_later_tool", 1, 1, "not sent again"},
			{"apply", 0, 1, ""},
		} {
			s.calls.Store(0)
			s.drops.Store(want.drops)
			_, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: want.tool})
			if (err == nil) != (want.failure == "") || !strings.Contains(fmt.Sprint(err), want.failure) || s.calls.Load() != want.calls {
				t.Errorf("%s %+v: got %v after %d calls", protocol, want, err, s.calls.Load())
			}
		}
	}
}

func TestALostSessionIsReplacedAndTheCallRunsOnce(t *testing.T) {
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		s := newShaky(t)
		c := s.connect(t, protocol, nil)
		s.sessions.Clear()
		mcptest.Says(t, c.Call("apply", mcptest.Args{"message": "whole"}).Message, "whole")

		s.refusing.Store(true)
		_, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "apply"})
		mcptest.Says(t, fmt.Sprint(err), "the server refused: no live session")
		mcptest.Omits(t, fmt.Sprint(err), "goes on")
		if n := s.calls.Load(); n != 1 {
			t.Errorf("%s: apply ran %d times", protocol, n)
		}
	}
}

func TestASubscriptionOutlivesItsConnectionAndItsSession(t *testing.T) {
	s := newShaky(t)
	var changes atomic.Int32
	s.connect(t, mcptest.NewProtocol, &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changes.Add(1) }})
	mcptest.Eventually(t, func() error {
		if changes.Load() > 0 {
			return nil
		}
		s.sessions.Clear()
		s.CloseClientConnections()
		// Longer than the first pauses, so that a subscription is acknowledged between two drops.
		time.Sleep(4 * minResubscribePause)
		return errors.New("the client was not told that it may have missed a change")
	})
}

func TestATunnelThatFallsSilentEnds(t *testing.T) {
	ours, theirs := net.Pipe()
	go func() { _, _ = theirs.Write([]byte("p")) }()
	if _, err := (watchedConn{ours, time.Minute}).Read(make([]byte, 1)); err != nil {
		t.Error(err)
	}
	if _, err := (watchedConn{ours, time.Millisecond}).Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
