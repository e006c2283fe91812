package operatortest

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
	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/remote"
)

// Serve runs the real server of an environment in this process, and returns a user's client of it.
func (s *Site) Serve(environment string) *mcptest.Client {
	p := &pod.Pod{Broker: s.ServerPod(environment).Client, WorkDir: s.T.TempDir()}
	host, err := remote.New(s.T.Context(), p, slog.New(slog.DiscardHandler))
	s.Must(err)
	server := httptest.NewServer(host.Handler())
	s.T.Cleanup(server.Close)
	token, created := session.New(s.Namespace, environment, v1alpha1.VerbUse, authenticationv1.UserInfo{Username: "user"}, time.Hour)
	s.Must(s.As("user").Create(s.T.Context(), created))
	client := &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, http.DefaultTransport)}
	return mcptest.Connect(s.T, &mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: client}, mcptest.NewProtocol, nil)
}

// Sourceless is a source for a server that needs no repository.
func Sourceless(t *testing.T) string {
	noRepository := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noRepository.Close)
	return fmt.Sprintf("source: {url: %q}", noRepository.URL)
}
