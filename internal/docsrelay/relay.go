// Package docsrelay offers a documentation server's tools and resources as our
// own. It contacts that server only for a caller who is granted "docs".
package docsrelay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// DefaultURL is Terragrunt's documentation server.
const DefaultURL = "https://mcp.docs.terragrunt.com/mcp"

const (
	toolPrefix = "docs_"
	// ownScheme starts the URIs of mcpenv's resources. All others are relayed.
	ownScheme = "mcpenv:"
)

// Relay stands between one server and one upstream.
type Relay struct {
	upstream upstream
	gate     func(context.Context) (*capability.Gate, error)
	log      *slog.Logger
	server   *mcp.Server

	mu sync.Mutex
	// latest is nil until a caller with the grant has come.
	latest   *attempt
	failures int
}

// New returns a relay to address, or to DefaultURL, that works until ctx ends.
// gate gives the grants of the caller that its context belongs to.
func New(ctx context.Context, address string, gate func(context.Context) (*capability.Gate, error), log *slog.Logger) (*Relay, error) {
	u, err := url.Parse(cmp.Or(address, DefaultURL))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("the documentation server needs an http or https address, such as %s", DefaultURL)
	}
	return &Relay{upstream: upstream{lifetime: ctx, url: u}, gate: gate, log: log}, nil
}

// AddTo makes the server offer what the upstream does.
func (r *Relay) AddTo(server *mcp.Server) {
	r.server = server
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch req := req.(type) {
			case *mcp.ListToolsRequest, *mcp.ListResourcesRequest, *mcp.ListResourceTemplatesRequest:
				return r.list(ctx, func() (mcp.Result, error) { return next(ctx, method, req) })
			case *mcp.CallToolRequest:
				if isRelayedTool(req.Params.Name) {
					if err := r.admit(ctx, fmt.Sprintf("calling %.128s", req.Params.Name)); err != nil {
						return toolError(err), nil
					}
				}
			case *mcp.ReadResourceRequest:
				if isRelayedURI(req.Params.URI) {
					if err := r.admit(ctx, "reading the documentation server's resources"); err != nil {
						return nil, unreadable(req.Params.URI, err)
					}
				}
			}
			return next(ctx, method, req)
		}
	})
}

func isRelayedTool(name string) bool { return strings.HasPrefix(name, toolPrefix) }

func isRelayedURI(uri string) bool { return !strings.HasPrefix(uri, ownScheme) }

func (r *Relay) require(ctx context.Context, action string) error {
	gate, err := r.gate(ctx)
	if err != nil {
		return err
	}
	return gate.Require(capability.Docs, action)
}

// admit checks the grant, and that the upstream's offer is known: a client may
// call what it listed before this server started.
func (r *Relay) admit(ctx context.Context, action string) error {
	if err := r.require(ctx, action); err != nil {
		return err
	}
	return r.load(ctx).wait(ctx)
}

// list answers a listing, with the upstream's entries only if they are granted.
func (r *Relay) list(ctx context.Context, listAll func() (mcp.Result, error)) (mcp.Result, error) {
	gate, err := r.gate(ctx)
	if err != nil {
		return nil, err
	}
	if gate.Has(capability.Docs) {
		r.load(ctx).waitBriefly(ctx)
		return listAll()
	}
	result, err := listAll()
	if err != nil {
		return nil, err
	}
	switch list := result.(type) {
	case *mcp.ListToolsResult:
		list.Tools = slices.DeleteFunc(list.Tools, func(t *mcp.Tool) bool { return isRelayedTool(t.Name) })
	case *mcp.ListResourcesResult:
		list.Resources = slices.DeleteFunc(list.Resources, func(r *mcp.Resource) bool { return isRelayedURI(r.URI) })
	case *mcp.ListResourceTemplatesResult:
		list.ResourceTemplates = slices.DeleteFunc(list.ResourceTemplates, func(t *mcp.ResourceTemplate) bool { return isRelayedURI(t.URITemplate) })
	}
	return result, nil
}

// unreadable keeps a refusal the protocol's "not found": the URI may never have been the upstream's.
func unreadable(uri string, cause error) error {
	if _, refused := errors.AsType[*capability.Refusal](cause); refused {
		return fmt.Errorf("%w, and %s", mcp.ResourceNotFoundError(uri), cause.Error())
	}
	return cause
}

func toolError(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
