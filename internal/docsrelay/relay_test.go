package docsrelay

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// site is a server that has nothing but the relay, and a client of it.
type site struct {
	*mcptest.Client
	t             *testing.T
	relay         *Relay
	granted       atomic.Bool
	checks, heard atomic.Int64
}

func newSite(t *testing.T, address, protocol string, granted bool) *site {
	t.Helper()
	s := &site{t: t}
	s.granted.Store(granted)
	root := t.TempDir()
	var err error
	s.relay, err = New(t.Context(), address, func(context.Context) (*capability.Gate, error) {
		defer s.checks.Add(1)
		options := capability.Options{Root: root}
		if s.granted.Load() {
			options.Grants.Capabilities = []capability.Capability{capability.Docs}
		}
		return capability.NewGate(options)
	}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "mcpenv"}, &mcp.ServerOptions{HasTools: true, HasResources: true})
	s.relay.AddTo(server)
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(t.Context(), serverEnd, nil); err != nil {
		t.Fatal(err)
	}
	s.Client = mcptest.Connect(t, clientEnd, protocol, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { s.heard.Add(1) },
	})
	return s
}

// listed is all that the three listings give.
func (s *site) listed() string {
	s.t.Helper()
	names := strings.Fields(s.ToolNames())
	for resource, err := range s.Resources(s.t.Context(), nil) {
		if err != nil {
			s.t.Fatal(err)
		}
		names = append(names, resource.URI)
	}
	for template, err := range s.ResourceTemplates(s.t.Context(), nil) {
		if err != nil {
			s.t.Fatal(err)
		}
		names = append(names, template.URITemplate)
	}
	return strings.Join(names, " ")
}

func (s *site) comesToList(want string) {
	s.t.Helper()
	mcptest.Eventually(s.t, func() error {
		if got := s.listed(); got != want {
			return fmt.Errorf("listed %q, want %q", got, want)
		}
		return nil
	})
}

// read returns a resource's text, or the error's.
func (s *site) read(uri string) string {
	result, err := s.ReadResource(s.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return err.Error()
	}
	return result.Contents[0].Text
}

func exceeds(t *testing.T, counter *atomic.Int64, n int64) {
	t.Helper()
	mcptest.Eventually(t, func() error {
		if got := counter.Load(); got <= n {
			return fmt.Errorf("the count is %d, want more than %d", got, n)
		}
		return nil
	})
}

const everything = "docs_search docs://guide docs://pages/{name}"

var question = mcptest.Args{"query": "stacks"}

func TestTheGrantIsCheckedOnEveryRequest(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		docs := mcptest.NewDocsServer(t)
		s := newSite(t, docs.URL, protocol, false)
		denied := func(requests int64) {
			t.Helper()
			s.relay.Start(t.Context())
			s.Refused("docs_search", question, `"docs" capability`, "--allow=docs")
			mcptest.Says(t, s.read("docs://guide"), "not found", "--allow=docs")
			if listed, sent := s.listed(), docs.Requests.Load()-requests; listed != "" || sent != 0 {
				t.Errorf("without the grant, %q is listed and %d requests were sent", listed, sent)
			}
		}
		denied(0)

		s.granted.Store(true)
		mcptest.Says(t, s.Call("docs_search", question).Text, "All about stacks")
		s.Refused("docs_search", nil, "query")
		mcptest.Says(t, s.read("docs://guide"), "The text of docs://guide")
		mcptest.Says(t, s.read("docs://pages/hooks"), "The text of docs://pages/hooks")
		mcptest.Says(t, s.read("other://guide"), "not found")
		s.comesToList(everything)
		for tool := range s.Tools(t.Context(), nil) {
			mcptest.Says(t, tool.Description, "Search the manual.", "arguments are sent to 127.0.0.1")
		}

		s.granted.Store(false)
		denied(docs.Requests.Load())
	}
}

func TestAnUpstreamThatComesBackIsAnnouncedUnasked(t *testing.T) {
	t.Parallel()
	docs := mcptest.NewDocsServer(t)
	docs.Down.Store(true)
	s := newSite(t, docs.URL, mcptest.OldProtocol, true)
	s.Refused("docs_search", question, "documentation server 127.0.0.1", "try again later")

	docs.Down.Store(false)
	exceeds(t, &s.heard, 0)
	s.comesToList(everything)

	docs.Down.Store(true)
	s.Refused("docs_search", question, "try again later")
	docs.Down.Store(false)
	mcptest.Says(t, s.Call("docs_search", question).Text, "All about stacks")
}

func TestRetriesEndWithTheGrant(t *testing.T) {
	t.Parallel()
	docs := mcptest.NewDocsServer(t)
	docs.Down.Store(true)
	s := newSite(t, docs.URL, mcptest.OldProtocol, false)
	// This stands for a request that was admitted just before the grant ended.
	first := s.relay.load(t.Context())
	exceeds(t, &s.checks, 0)
	s.Refused("docs_search", question, "--allow=docs")
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	if s.relay.latest != first {
		t.Error("it tried again without the grant")
	}
}

func TestASilentUpstreamDoesNotHoldUpTheListings(t *testing.T) {
	t.Parallel()
	var gaveUp atomic.Bool
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
			gaveUp.Store(true)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(silent.Close)
	if listed := newSite(t, silent.URL, mcptest.NewProtocol, true).listed(); listed != "" || gaveUp.Load() {
		t.Errorf("listed %q; waited for the attempt to end: %v", listed, gaveUp.Load())
	}
}

func TestAnswersAreBounded(t *testing.T) {
	t.Parallel()
	docs := mcptest.NewDocsServer(t)
	type size struct{ Text, Structured int }
	mcp.AddTool(docs.Server, &mcp.Tool{Name: "long"}, func(_ context.Context, _ *mcp.CallToolRequest, in size) (*mcp.CallToolResult, any, error) {
		text := &mcp.TextContent{Text: "x" + strings.Repeat("é", in.Text/2)}
		return &mcp.CallToolResult{Content: []mcp.Content{text}}, map[string]string{"page": strings.Repeat("x", in.Structured)}, nil
	})
	s := newSite(t, docs.URL, mcptest.NewProtocol, true)
	for in, cut := range map[size]bool{{50_000, 50_000}: false, {500_000, 0}: true, {0, 500_000}: true} {
		answer, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "docs_long", Arguments: in})
		if err != nil {
			t.Fatal(err)
		}
		last := answer.Content[len(answer.Content)-1].(*mcp.TextContent).Text
		if strings.Contains(last, "cut at 60 kB") != cut || (answer.StructuredContent == nil) != cut || encodedSize(answer.Content) > 61_000 {
			t.Errorf("%+v: got %d bytes that end in %.80q", in, encodedSize(answer), last)
		}
	}
	s.Refused("docs_long", mcptest.Args{"Text": maxResponseBytes, "Structured": 0}, "limit of 4 MiB")
}

func TestBadEntriesAreLeftOut(t *testing.T) {
	t.Parallel()
	docs := mcptest.NewDocsServer(t)
	object := map[string]any{"type": "object"}
	docs.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			switch list := result.(type) {
			case *mcp.ListToolsResult:
				list.Tools = slices.Insert(list.Tools, 0,
					&mcp.Tool{Name: "no_schema"},
					&mcp.Tool{Name: "two words", InputSchema: object},
					&mcp.Tool{Name: "wordy", InputSchema: object, Description: strings.Repeat("x", maxEntryBytes)})
			case *mcp.ListResourcesResult:
				list.Resources = append(list.Resources, &mcp.Resource{URI: "mcpenv://runs/a/1/plan/log"})
				list.Resources = append(list.Resources, slices.Repeat(list.Resources[:1], maxEntries)...)
				list.Resources = append(list.Resources, &mcp.Resource{URI: "docs://over-the-limit"})
			case *mcp.ListResourceTemplatesResult:
				list.ResourceTemplates = append(list.ResourceTemplates, &mcp.ResourceTemplate{URITemplate: "{+anything}"})
			}
			return result, err
		}
	})
	newSite(t, docs.URL, mcptest.NewProtocol, true).comesToList(everything)
}
