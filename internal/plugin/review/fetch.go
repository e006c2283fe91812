package review

import (
	"context"
	"io"
	"net/http"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// Connect opens a session for reading, as an approver or else as a user.
func Connect(ctx context.Context, cluster *bridge.Cluster, environment string) (*bridge.Connection, error) {
	conn, err := cluster.Connect(ctx, environment, v1alpha1.VerbApprove)
	if err == nil {
		return conn, nil
	}
	conn, useErr := cluster.Connect(ctx, environment, v1alpha1.VerbUse)
	if useErr != nil {
		// The first refusal names the role that a reviewer needs.
		return nil, err
	}
	return conn, nil
}

// fetch gets an artifact through the server pod.
func (r *Review) fetch(ctx context.Context, path string) ([]byte, error) {
	conn, err := Connect(ctx, r.cluster, r.Run.Spec.Environment)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return read(ctx, conn, path)
}

func read(ctx context.Context, conn *bridge.Connection, path string) ([]byte, error) {
	body, err := get(ctx, conn, path)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, protocol.MaxReportBytes))
}

func get(ctx context.Context, conn *bridge.Connection, path string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, bridge.ServerURL+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := conn.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}
