package broker

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Client calls the broker as the pod that it runs in.
type Client struct {
	base      string
	tokenFile string
	http      *http.Client
}

// NewClient returns a client that trusts only the broker's own authority.
func NewClient(address, caFile, tokenFile string) (*Client, error) {
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the broker's certificate authority: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("%s holds no certificate", caFile)
	}
	// No proxy: one that is set for git and providers must not see the tokens.
	transport := &http.Transport{
		TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		DialContext:           (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
		IdleConnTimeout:       time.Minute,
	}
	return &Client{base: address + "/v1", tokenFile: tokenFile, http: &http.Client{Transport: transport}}, nil
}

type callerKey struct{}

// WithCaller makes the calls under ctx on behalf of the holder of token.
func WithCaller(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, callerKey{}, token)
}

// Environment tells a server what to serve.
func (c *Client) Environment(ctx context.Context) (env Environment, err error) {
	err = c.call(ctx, http.MethodGet, "/environment", nil, &env)
	return env, err
}

// ReportSource tells the operator how a server's latest fetch went.
func (c *Client) ReportSource(ctx context.Context, report SourceReport) error {
	return c.call(ctx, http.MethodPut, "/environment/source", report, nil)
}

// Caller says whom ctx's caller token stands for.
func (c *Client) Caller(ctx context.Context) (caller Caller, err error) {
	err = c.call(ctx, http.MethodGet, "/caller", nil, &caller)
	return caller, err
}

// StartRun creates a run for ctx's caller and returns its name.
func (c *Client) StartRun(ctx context.Context, start StartRun) (name string, err error) {
	err = c.call(ctx, http.MethodPost, "/runs", start, &name)
	return name, err
}

// Runs lists the environment's runs, newest first.
func (c *Client) Runs(ctx context.Context) (runs []run.State, err error) {
	err = c.call(ctx, http.MethodGet, "/runs", nil, &runs)
	return runs, err
}

// Run returns one of the environment's runs.
func (c *Client) Run(ctx context.Context, name string) (state run.State, err error) {
	err = c.call(ctx, http.MethodGet, "/runs/"+url.PathEscape(name), nil, &state)
	return state, err
}

// ArtifactPath is where the broker, and a server in turn, serves a run's artifact.
func ArtifactPath(name string, step run.Step, artifact string) string {
	return fmt.Sprintf("/runs/%s/%d/%s/%s", url.PathEscape(name), step.Round, url.PathEscape(string(step.Stage)), url.PathEscape(artifact))
}

// Artifact reads a report, a log or a plan's JSON at an ArtifactPath.
func (c *Client) Artifact(ctx context.Context, path string) ([]byte, error) {
	var content bytes.Buffer
	err := c.download(ctx, path, &content)
	return content.Bytes(), err
}

// Claim takes the work of the Job that the pod belongs to. Only one pod ever gets it.
func (c *Client) Claim(ctx context.Context) (work Assignment, err error) {
	err = c.call(ctx, http.MethodPost, "/job/claim", nil, &work)
	return work, err
}

// DownloadPlan gives an apply Job an artifact of the approved plan.
func (c *Client) DownloadPlan(ctx context.Context, artifact string, to io.Writer) error {
	return c.download(ctx, "/job/plan/"+artifact, to)
}

// Upload stores a file as the artifact of the same name of the Job's step.
func (c *Client) Upload(ctx context.Context, file string) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	body, err := c.do(ctx, http.MethodPut, "/job/artifacts/"+filepath.Base(file), content)
	if err != nil {
		return err
	}
	return body.Close()
}

// Finish hands in what was uploaded. After it, nothing of the step can change.
func (c *Client) Finish(ctx context.Context) error {
	return c.call(ctx, http.MethodPost, "/job/finish", nil, nil)
}

// Retry calls attempt until it succeeds, the broker refuses, or ctx ends.
// It lets a pod outlast a restart of the operator.
func Retry(ctx context.Context, attempt func(context.Context) error) error {
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		err := attempt(ctx)
		if answer, ok := errors.AsType[*Error](err); err == nil || ok && answer.Status < http.StatusInternalServerError {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}

func (c *Client) download(ctx context.Context, path string, to io.Writer) error {
	body, err := c.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

func (c *Client) call(ctx context.Context, method, path string, in, out any) error {
	data, err := json.Marshal(in)
	if err != nil {
		return err
	}
	body, err := c.do(ctx, method, path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	defer body.Close()
	if out == nil {
		return nil
	}
	return json.NewDecoder(body).Decode(out)
}

func (c *Client) do(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	// The kubelet replaces the token before it expires.
	token, err := os.ReadFile(c.tokenFile)
	if err != nil {
		return nil, fmt.Errorf("read the pod's token: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+string(token))
	if caller, ok := ctx.Value(callerKey{}).(string); ok {
		req.Header.Set(CallerHeader, caller)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reach the mcpenv operator: %w", err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	return nil, &Error{Status: resp.StatusCode, Message: strings.TrimSpace(string(message))}
}
