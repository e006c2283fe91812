package bridge

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOnlyACallThatReadsIsSentAgainOnADeadConnection(t *testing.T) {
	for _, c := range []struct {
		tool     string
		dropAll  bool
		arrivals int32
	}{{"discover", false, 2}, {"apply", false, 1}, {"apply", true, 1}} {
		// The server drops a connection at its second request, as a tunnel to a replaced pod does.
		var used sync.Map
		var arrivals atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, again := used.LoadOrStore(r.RemoteAddr, true)
			if r.Header.Get("Mcp-Name") == c.tool {
				if arrivals.Add(1); again || c.dropAll {
					panic(http.ErrAbortHandler)
				}
			}
		}))
		defer server.Close()
		transport := &http.Transport{}
		call := func(tool string) error {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader("{}"))
			req.Header = http.Header{"Mcp-Method": {"tools/call"}, "Mcp-Name": {tool}}
			resp, err := send(transport, req)
			if err != nil {
				return err
			}
			return resp.Body.Close()
		}
		if err := call("validate"); err != nil {
			t.Fatal(err)
		}
		if err := call(c.tool); (err != nil) != c.dropAll || arrivals.Load() != c.arrivals {
			t.Errorf("%+v: got %v after %d arrivals", c, err, arrivals.Load())
		}
	}
}

func TestAConnectionIsUsedOnlyOnceItsServerHasAnswered(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for range 2 {
		if err := probe(conn); err != nil {
			t.Error(err)
		}
	}
	ours, theirs := net.Pipe()
	if _ = theirs.Close(); probe(ours) == nil {
		t.Error("a tunnel to no server passed")
	}
}
