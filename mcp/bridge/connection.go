// Package bridge connects a kubeconfig user to an environment's server: through
// a port-forward, with the token of a McpSession.
//
// [NewCluster] takes a REST configuration, and [Cluster.Connect] opens a [Connection]
// for HTTP requests to the server. [Relay] passes a client's MCP messages through it. A [Checkout]
// adds local edits to each call, and an [Approver] puts plans to the client's user.
package bridge

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// sessionLifetime is twice the time for which a session starts calls, so that none outlives its token.
const sessionLifetime = 30 * time.Minute

// ServerURL is the server's address for a Connection's client. A forwarded
// request arrives on the pod's loopback, where any other host name is refused.
const ServerURL = "http://localhost"

// Connection is a user's way to one environment's server.
type Connection struct {
	cluster           *Cluster
	environment, verb string
	transport         *http.Transport

	mu       sync.Mutex
	token    string
	renewAt  time.Time
	sessions []*v1alpha1.McpSession
}

// Connect opens a session for the verb, which the user must hold on the environment.
func (c *Cluster) Connect(ctx context.Context, environment, verb string) (*Connection, error) {
	conn := &Connection{cluster: c, environment: environment, verb: verb}
	conn.transport = &http.Transport{DialContext: conn.dial, MaxIdleConnsPerHost: 8, IdleConnTimeout: 2 * time.Minute}
	if _, err := conn.readEnvironment(ctx); err != nil {
		return nil, conn.explain(err)
	}
	if _, err := conn.currentToken(ctx); err != nil {
		return nil, conn.explain(err)
	}
	return conn, nil
}

func (c *Connection) readEnvironment(ctx context.Context) (*v1alpha1.McpEnvironment, error) {
	return c.cluster.Environment(ctx, c.environment)
}

// currentToken returns a token with at least half its life ahead.
func (c *Connection) currentToken(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.renewAt) {
		return c.token, nil
	}
	token, created, err := c.openSession(ctx, sessionLifetime)
	if err != nil {
		return "", err
	}
	c.token = token
	// Round(0) makes this go by the wall clock, which runs on while a laptop sleeps.
	c.renewAt = time.Now().Round(0).Add(sessionLifetime / 2)
	// Close deletes these. Any session before the previous one has expired.
	c.sessions = append(c.sessions[max(0, len(c.sessions)-1):], created)
	return token, nil
}

// Do sends a request to the server as the user. An answer that is not MCP's own is an error.
func (c *Connection) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.sendRenewingToken(req)
	if err != nil {
		return nil, err
	}
	isMCP := strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json")
	if resp.StatusCode < http.StatusBadRequest || isMCP {
		return resp, nil
	}
	defer resp.Body.Close()
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	return nil, undeliveredError{&protocol.Error{
		Status:  resp.StatusCode,
		Message: "the server refused: " + strings.TrimSpace(string(message)),
	}}
}

// sendRenewingToken sends a request again if its token is refused. That is safe
// for any request, because a server does nothing for a token that it refuses.
func (c *Connection) sendRenewingToken(req *http.Request) (*http.Response, error) {
	resp, err := c.sendWithToken(req)
	if err != nil {
		return nil, err
	}
	canResend := req.Body == nil || req.GetBody != nil
	if resp.StatusCode != http.StatusUnauthorized || !canResend {
		return resp, nil
	}
	_ = resp.Body.Close()
	again := req.Clone(req.Context())
	if again.GetBody != nil {
		again.Body, _ = again.GetBody() // The body is in memory.
	}
	return c.sendWithToken(again)
}

// sendWithToken forgets a token that is refused.
func (c *Connection) sendWithToken(req *http.Request) (*http.Response, error) {
	token, err := c.currentToken(req.Context())
	if err != nil {
		return nil, undeliveredError{c.explain(err)}
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := send(c.transport, req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.token == token {
			c.renewAt = time.Time{}
		}
	}
	return resp, err
}

// Close ends the sessions. One that cannot be deleted expires by itself.
func (c *Connection) Close() {
	c.transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		_ = c.cluster.Delete(ctx, s)
	}
}
