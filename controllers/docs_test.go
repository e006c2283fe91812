package controllers_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/transport"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/session"
	serverpod "github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/remote"
)

// serve runs the real server of an environment in this process, and returns a user's client of it.
func (s *site) serve(environment string) *mcptest.Client {
	p := &serverpod.Pod{Broker: s.serverPod(environment).Client, WorkDir: s.t.TempDir()}
	host, err := remote.New(s.t.Context(), p, slog.New(slog.DiscardHandler))
	s.must(err)
	server := httptest.NewServer(host.Handler())
	s.t.Cleanup(server.Close)
	token, created := session.New(s.namespace, environment, v1alpha1.VerbUse, authenticationv1.UserInfo{Username: "user"}, time.Hour)
	s.must(as("user").Create(s.t.Context(), created))
	client := &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, http.DefaultTransport)}
	return mcptest.Connect(s.t, &mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: client}, mcptest.NewProtocol, nil)
}

// sourceless is a source for a server that needs no repository.
func sourceless(t *testing.T) string {
	noRepository := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noRepository.Close)
	return fmt.Sprintf("source: {url: %q}", noRepository.URL)
}

func TestAServerRelaysDocsOnlyWhileTheyAreGranted(t *testing.T) {
	s, docs := newSite(t), mcptest.NewDocsServer(t)
	s.must(s.create("", environment("dev", fmt.Sprintf("%s, docs: {url: %q}", sourceless(t), docs.URL))))
	agent, question := s.serve("dev"), mcptest.Args{"query": "stacks"}
	search := func() string { return agent.Call("docs_search", question).Text }

	mcptest.Omits(t, agent.ToolNames(), "docs_")
	agent.Refused("docs_search", question, `add "docs" to spec.capabilities`)
	if n := docs.Requests.Load(); n > 0 {
		t.Errorf("%d requests were sent without the grant", n)
	}

	s.must(s.patch("granter", &v1alpha1.McpEnvironment{}, "dev", "spec: {grants: [{name: manual, capabilities: [docs]}]}"))
	mcptest.EventuallySays(t, agent.ToolNames, "docs_search")
	mcptest.Says(t, search(), "All about stacks")

	s.must(s.patch("granter", &v1alpha1.McpEnvironment{}, "dev", "spec: {grants: null}"))
	mcptest.EventuallySays(t, search, `add "docs" to spec.capabilities`)
	mcptest.Omits(t, agent.ToolNames(), "docs_")
}

func TestANewDocsURLIsCheckedAndRestartsTheServer(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct{ url, words string }{
		{"docs.example.com", "must be an https://"},
		{"https://me:secret@docs.example.com/mcp", "without credentials"},
		{"https://docs.example.com/%zz", "must be an https://"},
		{"https://docs.example.com:8443/mcp", ""},
	} {
		s.refuses(c.url, s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", fmt.Sprintf("spec: {docs: {url: %q}}", c.url)), c.words)
	}
	mcptest.EventuallySays(t, func() string { return fmt.Sprint(s.serverTemplate("staging").Annotations) }, "docs.example.com:8443")
}
