package mcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/mcp/stdio"
)

// statelessVersion is the first protocol version without sessions.
const statelessVersion = "2026-07-28"

// StatelessHandler serves clients of every protocol version and keeps nothing
// between requests, so a restart loses nothing. Older clients cannot be asked questions.
func StatelessHandler(server *sdk.Server) http.Handler {
	return handler(server, &sdk.StreamableHTTPOptions{
		Stateless:                    true,
		PropagateRequestCancellation: true,
		MaxRequestBodyBytes:          stdio.MaxRequestBytes,
	})
}

// Handler serves older clients in sessions, which they need in order to be asked questions.
func Handler(server *sdk.Server) http.Handler {
	stateless := StatelessHandler(server)
	stateful := handler(server, &sdk.StreamableHTTPOptions{
		SessionTimeout:      24 * time.Hour,
		MaxRequestBodyBytes: stdio.MaxRequestBytes,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= statelessVersion {
			stateless.ServeHTTP(w, r)
		} else {
			stateful.ServeHTTP(w, r)
		}
	})
}

func handler(server *sdk.Server, options *sdk.StreamableHTTPOptions) http.Handler {
	streamable := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
	return http.NewCrossOriginProtection().Handler(streamable)
}

// ListenLoopback listens for callers who are not authenticated.
func ListenLoopback(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w; give an address such as 127.0.0.1:8080", err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--listen=%s is open to other machines, and a local server authenticates nobody; use 127.0.0.1:%d", address, resolved.Port)
	}
	return net.ListenTCP("tcp", resolved)
}

// ServeHTTP serves until ctx ends.
func ServeHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
