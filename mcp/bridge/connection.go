// Package bridge connects a kubeconfig user to an environment's server: through
// a port-forward, with the token of a McpSession.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// sessionLifetime is twice the time for which a session starts calls, so that none outlives its token.
const sessionLifetime = 30 * time.Minute

// ServerURL is the server's address for a Connection's client. A forwarded
// request arrives on the pod's loopback, where any other host name is refused.
const ServerURL = "http://localhost"

// Cluster is a kubeconfig's view of one namespace.
type Cluster struct {
	client.WithWatch
	Namespace string
	config    *rest.Config
}

// NewCluster returns a client for the namespace.
func NewCluster(config *rest.Config, namespace string) (*Cluster, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	return &Cluster{WithWatch: c, Namespace: namespace, config: config}, err
}

// WhoAmI asks the API server, which alone knows whom a certificate, a token or --as stands for.
func (c *Cluster) WhoAmI(ctx context.Context) (authenticationv1.UserInfo, error) {
	var review authenticationv1.SelfSubjectReview
	if err := c.Create(ctx, &review); err != nil {
		return authenticationv1.UserInfo{}, fmt.Errorf("ask the API server who you are: %w", err)
	}
	return review.Status.UserInfo, nil
}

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
	_, err := conn.readEnvironment(ctx)
	if err == nil {
		_, err = conn.currentToken(ctx)
	}
	if err != nil {
		return nil, conn.explain(err)
	}
	return conn, nil
}

func (c *Connection) readEnvironment(ctx context.Context) (*v1alpha1.McpEnvironment, error) {
	return c.cluster.Environment(ctx, c.environment)
}

// Environment reads an environment of the namespace.
func (c *Cluster) Environment(ctx context.Context, name string) (*v1alpha1.McpEnvironment, error) {
	var env v1alpha1.McpEnvironment
	err := c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, &env)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("namespace %s has no McpEnvironment %q; find it with `kubectl get mcpenv -A`, and name its namespace with -n", c.Namespace, name)
	}
	return &env, err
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
	// By the wall clock, which runs on while a laptop sleeps.
	c.token, c.renewAt = token, time.Now().Round(0).Add(sessionLifetime/2)
	c.sessions = append(c.sessions[max(0, len(c.sessions)-1):], created)
	return token, nil
}

// Do sends a request to the server as the user. An answer that is not MCP's own is an error.
func (c *Connection) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.sendWithToken(req)
	// A server does nothing for a token that it refuses, so any request can go again with a new one.
	if err == nil && resp.StatusCode == http.StatusUnauthorized && (req.Body == nil || req.GetBody != nil) {
		_ = resp.Body.Close()
		if req = req.Clone(req.Context()); req.GetBody != nil {
			req.Body, _ = req.GetBody() // it is in memory
		}
		resp, err = c.sendWithToken(req)
	}
	if err != nil || resp.StatusCode < http.StatusBadRequest || strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
		return resp, err
	}
	defer resp.Body.Close()
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	return nil, undeliveredError{&protocol.Error{Status: resp.StatusCode, Message: "the server refused: " + strings.TrimSpace(string(message))}}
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
