package bridge

import (
	"net/http"
	"slices"
)

// A tunnel outlives its server by a moment, and a request that is sent then cannot tell whether it arrived.

// readingTools may be called twice for one answer. In a cluster, fmt and scaffold only return a patch.
var readingTools = []string{"discover", "render_config", "validate", "run_order", "get_outputs", "get_run", "catalog", "scaffold", "fmt"}

// send lets the transport repeat a request that only reads, and gives any other a new connection.
func send(transport *http.Transport, req *http.Request) (*http.Response, error) {
	if req.Header.Get("Mcp-Method") != "tools/call" || slices.Contains(readingTools, req.Header.Get("Mcp-Name")) {
		// With no value the header is not sent, and only tells the transport.
		req.Header["Idempotency-Key"] = nil
	} else {
		transport.CloseIdleConnections()
	}
	return transport.RoundTrip(req)
}
