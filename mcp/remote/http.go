package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/git/patch"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp"
)

// Handler serves MCP at /mcp, and what the plugin asks for beside it: runs' artifacts and
// cancellation under /runs/, the served commits under /source/, /caller, /audit, /status, /refs and /healthz.
func (h *Host) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", h.requireUse(mcp.StatelessHandler(h.newServer())))
	mux.Handle("GET "+patch.TipPath, h.requireUse(http.HandlerFunc(h.serveCommits)))
	mux.Handle("GET "+patch.HistoryPath, h.requireUse(http.HandlerFunc(h.serveCommits)))
	mux.HandleFunc("GET /runs/{run}/{round}/{stage}/{artifact}", h.serveArtifact)
	mux.HandleFunc("POST /runs/{run}/cancel", h.serveCancel)
	mux.HandleFunc("GET /caller", h.checkCaller)
	mux.HandleFunc("GET /audit", h.serveAudit)
	mux.HandleFunc("GET "+protocol.StatusPath, h.serveStatus)
	mux.HandleFunc("POST "+protocol.RefsPath, h.serveRefs)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	return mux
}

func (h *Host) newServer() *sdk.Server {
	subject := fmt.Sprintf("the environment %q: the directory %q of %s, at ref %q. "+
		"They see what is pushed, and edits that a call brings as its patch",
		h.env.Name, h.env.Path, h.env.URL, h.env.Ref)
	server := mcp.NewServer(h, subject)
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		Name:        "run-artifact",
		Description: "A log or a plan that a result's stdout or plan_json names.",
		URITemplate: resourceScheme + "runs/{run}/{round}/{stage}/{artifact}",
	}, h.readResource)
	h.docs.AddTo(server)
	server.AddReceivingMiddleware(takeWorkspaceArguments)
	mcp.LimitTools(server, fmt.Sprintf("spec.tools of McpEnvironment %q", h.env.Name), h.env.Tools)
	// The middleware that is added last comes first, so every refusal is recorded.
	server.AddReceivingMiddleware(h.admitCalls)
	return server
}

func (h *Host) serveArtifact(w http.ResponseWriter, r *http.Request) {
	ctx := asCaller(r)
	name := r.PathValue("artifact")
	if !run.IsRedacted(name) && name != run.PatchArtifact {
		// Only a call is recorded in the audit log.
		http.Error(w, "an artifact that holds secrets is read as an MCP resource", http.StatusForbidden)
		return
	}
	content, err := h.pod.Broker.Artifact(ctx, r.URL.EscapedPath())
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(content) //nolint:gosec // Not served as a page.
}

// checkCaller succeeds if the way from the caller to the operator is open.
func (h *Host) checkCaller(w http.ResponseWriter, r *http.Request) {
	if _, err := h.pod.Broker.Caller(asCaller(r)); err != nil {
		writeError(w, err)
	}
}

func (h *Host) serveAudit(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/jsonl")
	err := h.pod.Broker.Audit(asCaller(r), protocol.AuditSince(r.URL), w)
	if _, refused := errors.AsType[*protocol.Error](err); refused {
		writeError(w, err)
	} else if err != nil {
		// A part of the log must not pass for the whole.
		panic(http.ErrAbortHandler)
	}
}

func (h *Host) serveCancel(w http.ResponseWriter, r *http.Request) {
	if err := h.Cancel(asCaller(r), r.PathValue("run")); err != nil {
		writeError(w, err)
	}
}

func (h *Host) readResource(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	content, err := h.pod.Broker.Artifact(ctx, "/"+strings.TrimPrefix(req.Params.URI, resourceScheme))
	if err != nil {
		return nil, err
	}
	resource := &sdk.ResourceContents{URI: req.Params.URI, MIMEType: "text/plain", Text: string(content)}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{resource}}, nil
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if answer, ok := errors.AsType[*protocol.Error](err); ok {
		status = answer.Status
	}
	http.Error(w, err.Error(), status)
}
