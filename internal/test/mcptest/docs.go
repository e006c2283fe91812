package mcptest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// DocsServer stands in for Terragrunt's documentation server. It has the tool
// search, the resource docs://guide, and the template docs://pages/{name}.
type DocsServer struct {
	*mcp.Server
	URL string
	// Down makes it answer 503.
	Down     atomic.Bool
	Requests atomic.Int64
}

// NewDocsServer serves on loopback until the test ends, which it fails if it is sent credentials.
func NewDocsServer(t testing.TB) *DocsServer {
	t.Helper()
	d := &DocsServer{Server: mcp.NewServer(&mcp.Implementation{Name: "docs"}, nil)}
	type question struct {
		Query string `json:"query"`
	}
	mcp.AddTool(d.Server, &mcp.Tool{Name: "search", Description: "Search the manual."},
		func(_ context.Context, _ *mcp.CallToolRequest, in question) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "All about " + in.Query}}}, nil, nil
		})
	read := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "The text of " + req.Params.URI}}}, nil
	}
	d.AddResource(&mcp.Resource{Name: "guide", URI: "docs://guide"}, read)
	d.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: "docs://pages/{name}"}, read)

	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return d.Server }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.Requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			t.Error("the documentation server was sent credentials")
		}
		if d.Down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	d.URL = server.URL + "/mcp"
	return d
}
