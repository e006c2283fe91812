// Package sourcetest serves modules on loopback for tests: git over HTTPS and
// SSH, archives, a module registry and an OCI registry.
package sourcetest

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi" //nolint:gosec // the flaw is that of Go before 1.6.3
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// Server has a certificate that no machine trusts.
type Server struct {
	// URL is https://Host.
	URL, Host string
	// CA is PEM, and CAFile holds it.
	CA, CAFile string
	// Repositories is the directory that is served as /git.
	Repositories string
	// Mux takes further handlers.
	Mux *http.ServeMux

	t      testing.TB
	client *http.Client

	mu       sync.Mutex
	required map[string]string
	requests []*http.Request
}

// New starts a server that ends with the test.
func New(t testing.TB) *Server {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, Mux: http.NewServeMux(), Repositories: t.TempDir(), required: map[string]string{}}
	quiet := log.New(io.Discard, "", 0)
	s.Mux.Handle("/git/", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/git", Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + s.Repositories, "GIT_HTTP_EXPORT_ALL=1"},
	})
	s.Mux.Handle("/v2/", registry.New(registry.Logger(quiet)))
	s.Serve("/.well-known/terraform.json", []byte(`{"modules.v1": "/api/modules/"}`))

	server := httptest.NewUnstartedServer(http.HandlerFunc(s.answer))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	s.URL, s.Host, s.client = server.URL, server.Listener.Addr().String(), server.Client()
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.CAFile = filepath.Join(mcptest.Write(t, t.TempDir(), mcptest.Files{"ca.crt": s.CA}), "ca.crt")
	return s
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Clone(r.Context()))
	admitted := true
	for prefix, authorization := range s.required {
		admitted = admitted && (!strings.HasPrefix(r.URL.Path, prefix) || r.Header.Get("Authorization") == authorization)
	}
	s.mu.Unlock()
	if !admitted {
		w.Header().Set("WWW-Authenticate", `Basic realm="modules"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.Mux.ServeHTTP(w, r)
}

// Require refuses the requests under a path that lack this Authorization header.
func (s *Server) Require(prefix, authorization string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.required[prefix] = authorization
}

// Requests returns the Authorization header of each GET so far under a path.
func (s *Server) Requests(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var headers []string
	for _, r := range s.requests {
		if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, prefix) {
			headers = append(headers, r.Header.Get("Authorization"))
		}
	}
	return headers
}

// Serve serves content at a path, and returns its URL.
func (s *Server) Serve(path string, content []byte) string {
	s.Mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasSuffix(path, ".json") {
			w.Header().Set("Content-Type", "application/json")
		}
		_, _ = w.Write(content)
	})
	return s.URL + path
}

// Repository commits files, with the tag v1, to the repository at /git/name. It returns its work tree.
func (s *Server) Repository(name string, files mcptest.Files) string {
	s.t.Helper()
	dir := mcptest.Write(s.t, filepath.Join(s.Repositories, name), files)
	mcptest.Git(s.t, dir, "init", "--initial-branch=main")
	mcptest.Commit(s.t, dir)
	mcptest.Git(s.t, dir, "tag", "v1")
	return dir
}

// Zip returns an archive of the files.
func Zip(t testing.TB, files mcptest.Files) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, content := range files {
		entry, err := w.Create(name)
		if err == nil {
			_, err = io.WriteString(entry, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}
