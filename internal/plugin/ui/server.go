// Package ui serves the review page on the reviewer's own machine. It acts with their kubeconfig,
// so the API server still authenticates the approver, and nothing here adds to their rights.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/plugin/review"
)

const (
	// requestTimeout is how long a page waits for the cluster before it says what is missing.
	requestTimeout = 20 * time.Second
	// scopeLifetime is how soon the page notices a namespace that the user has gained or lost.
	scopeLifetime = time.Minute

	// contentPolicy lets the page load only its own files, and no other page frame it.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed assets
var assets embed.FS

// Server is the page of one launch.
type Server struct {
	client    *review.Client
	findScope func(context.Context) (review.Scope, error)
	listener  net.Listener
	// secret begins every path. A cookie would not do: a browser sends it to every other port of this machine too.
	secret    string
	templates *template.Template

	mu         sync.Mutex
	scope      review.Scope
	scopeUntil time.Time
}

// Listen takes a port on loopback, or any free one for zero. findScope says where to look for runs.
func Listen(client *review.Client, findScope func(context.Context) (review.Scope, error), port int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	s := &Server{client: client, findScope: findScope, listener: listener, secret: rand.Text()}
	s.templates = s.parseTemplates()
	return s, nil
}

// URL opens the inbox. Whoever has it, and reaches this machine's loopback, acts as the user.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + s.href() }

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.guard(http.NewCrossOriginProtection().Handler(s.routes())),
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	mux.Handle("GET /{$}", s.page("inbox", s.inbox))
	mux.Handle("GET /runs", s.page("runs", s.runs))
	mux.Handle("GET /runs/{namespace}/{name}", s.page("run", s.run))
	mux.Handle("GET /runs/{namespace}/{name}/state", s.page("state", s.state))
	mux.HandleFunc("GET /runs/{namespace}/{name}/logs", s.logs)
	mux.HandleFunc("POST /runs/{namespace}/{name}/decision", s.decide)
	mux.Handle("GET /environments", s.page("environments", s.environments))
	mux.Handle("GET /environments/{namespace}/{name}", s.page("environment", s.environment))
	mux.Handle("GET /environments/{namespace}/{name}/units", s.page("units", s.units))
	return mux
}

// guard admits only requests that have the secret, and that name this machine: another name is a site whose DNS points here.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.StripPrefix("/"+s.secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")

		// The port may be another, at the near end of an SSH tunnel.
		host, _, _ := net.SplitHostPort(r.Host)
		isLoopback := host == "127.0.0.1" || host == "localhost"
		given, _, hasPath := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		hasSecret := subtle.ConstantTimeCompare([]byte(given), []byte(s.secret)) == 1
		if !isLoopback || !hasSecret || !hasPath {
			http.Error(w, "Open the whole address that `kubectl mcpenv ui` has printed. Each launch has its own.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) currentScope(ctx context.Context) (review.Scope, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.scopeUntil) {
		return s.scope, nil
	}
	scope, err := s.findScope(ctx)
	if err == nil {
		s.scope = scope
		s.scopeUntil = time.Now().Add(scopeLifetime)
	}
	return scope, err
}

// clientFor is the client of the namespace that the request's path names.
func (s *Server) clientFor(r *http.Request) *review.Client {
	return s.client.In(r.PathValue("namespace"))
}
