package protocol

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

// readPatience is how long a read waits for an operator that is away.
const readPatience = 30 * time.Second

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
		ExpectContinueTimeout: time.Minute,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   16,
	}
	return &Client{base: address + "/v1", tokenFile: tokenFile, http: &http.Client{Transport: transport}}, nil
}

type callerKey struct{}

// WithCaller makes the calls under ctx on behalf of the holder of token.
func WithCaller(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, callerKey{}, token)
}

// Environment tells a server what to serve.
func (c *Client) Environment(ctx context.Context) (Environment, error) {
	return get[Environment](ctx, c, "/environment")
}

// ReportSource tells the operator how a server's latest fetch went.
func (c *Client) ReportSource(ctx context.Context, report SourceReport) error {
	_, err := send[struct{}](ctx, c, http.MethodPut, "/environment/source", report)
	return err
}

// Caller says whom ctx's caller token stands for.
func (c *Client) Caller(ctx context.Context) (Caller, error) {
	return get[Caller](ctx, c, "/caller")
}

// BeginCall puts a call of ctx's caller in the audit log. After an error the call must not be served.
func (c *Client) BeginCall(ctx context.Context, call Call) error {
	return c.patiently(ctx, func() error {
		_, err := send[struct{}](ctx, c, http.MethodPost, "/calls", call.Clipped())
		return err
	})
}

// AuditPath is where the broker, and a server in turn, serves the audit log.
func AuditPath(since time.Time) string { return "/audit?since=" + since.UTC().Format(time.RFC3339) }

// Audit copies the environment's audit log.
func (c *Client) Audit(ctx context.Context, since time.Time, to io.Writer) error {
	return c.do(ctx, http.MethodGet, AuditPath(since), nil, to)
}

// Notices waits a while for what the environment's webhook has not been told.
func (c *Client) Notices(ctx context.Context) ([]Notice, error) {
	return get[[]Notice](ctx, c, "/notices")
}

// SettleNotice keeps a run's notice from coming again.
func (c *Client) SettleNotice(ctx context.Context, name string, receipt Receipt) error {
	_, err := send[struct{}](ctx, c, http.MethodPut, "/notices/"+url.PathEscape(name), receipt)
	return err
}

// Values returns what an Output run of ctx's caller has decrypted and asked for.
func (c *Client) Values(ctx context.Context, name string) (*run.Values, error) {
	data, err := c.read(ctx, http.MethodPost, "/runs/"+url.PathEscape(name)+"/values")
	if err != nil {
		return nil, err
	}
	return run.ParseValues(data)
}

// StartRun creates a run for ctx's caller and returns its name.
func (c *Client) StartRun(ctx context.Context, start StartRun) (string, error) {
	return send[string](ctx, c, http.MethodPost, "/runs", start)
}

// Runs lists the environment's runs, newest first.
func (c *Client) Runs(ctx context.Context) ([]run.State, error) {
	return get[[]run.State](ctx, c, "/runs")
}

// Run returns one of the environment's runs.
func (c *Client) Run(ctx context.Context, name string) (run.State, error) {
	return get[run.State](ctx, c, "/runs/"+url.PathEscape(name))
}

// CancelPath is where the broker, and a server in turn, takes a run's cancellation.
func CancelPath(name string) string { return "/runs/" + url.PathEscape(name) + "/cancel" }

// CancelRun cancels a run that ctx's caller requested.
func (c *Client) CancelRun(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodPost, CancelPath(name), nil, io.Discard)
}

// ArtifactPath is where the broker, and a server in turn, serves a run's artifact.
func ArtifactPath(name string, step run.Step, artifact string) string {
	return fmt.Sprintf("/runs/%s/%d/%s/%s", url.PathEscape(name), step.Round, url.PathEscape(string(step.Stage)), url.PathEscape(artifact))
}

// Artifact reads a report, a log or a plan's JSON at an ArtifactPath.
func (c *Client) Artifact(ctx context.Context, path string) ([]byte, error) {
	return c.read(ctx, http.MethodGet, path)
}

// Claim takes the work of the Job that the pod belongs to. Only one pod ever gets it.
func (c *Client) Claim(ctx context.Context) (Assignment, error) {
	return send[Assignment](ctx, c, http.MethodPost, "/job/claim", nil)
}

// ReportProgress says how far the Job has come, and learns whether it is to go on.
func (c *Client) ReportProgress(ctx context.Context, progress run.Progress) (Instruction, error) {
	return send[Instruction](ctx, c, http.MethodPut, "/job/progress", progress)
}

// NextShard takes a part of a split plan.
func (c *Client) NextShard(ctx context.Context) (NextShard, error) {
	return send[NextShard](ctx, c, http.MethodPost, "/job/shards", nil)
}

// FinishShard hands in what was uploaded for it.
func (c *Client) FinishShard(ctx context.Context, shard run.Shard) error {
	return c.do(ctx, http.MethodPost, fmt.Sprintf("/job/shards/%d/finish", shard.Index), nil, io.Discard)
}

// DownloadPlan gives an apply Job an artifact of the approved plan, and a plan Job one of its shards.
func (c *Client) DownloadPlan(ctx context.Context, artifact string, to io.Writer) error {
	return c.do(ctx, http.MethodGet, "/job/plan/"+artifact, nil, to)
}

// Upload stores a file as the artifact of the same name of the Job's step.
func (c *Client) Upload(ctx context.Context, file string) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	return c.Put(ctx, filepath.Base(file), io.NewSectionReader(content, 0, info.Size()))
}

// Put stores an artifact of the Job's step.
func (c *Client) Put(ctx context.Context, artifact string, content io.Reader) error {
	req, err := c.request(ctx, http.MethodPut, "/job/artifacts/"+artifact, content)
	if err != nil {
		return err
	}
	if sized, ok := content.(interface{ Size() int64 }); ok {
		req.ContentLength = sized.Size()
		if sized.Size() == 0 {
			req.Body = http.NoBody
		}
	}
	// A refusal that came while the body was being sent could look like a broken connection, which is retried.
	req.Header.Set("Expect", "100-continue")
	return c.exchange(req, io.Discard)
}

// IsOverLimit reports whether an upload was refused for its size, or for the run's budget in the store.
func IsOverLimit(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusRequestEntityTooLarge
}

// Finish hands in what was uploaded. After it, nothing of the step can change.
func (c *Client) Finish(ctx context.Context) error {
	return c.do(ctx, http.MethodPost, "/job/finish", nil, io.Discard)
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

// patiently tries again for a while: a caller's wait for a run should outlast the operator's restart.
func (c *Client) patiently(ctx context.Context, attempt func() error) error {
	patient, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	return Retry(patient, func(context.Context) error { return attempt() })
}

func (c *Client) read(ctx context.Context, method, path string) ([]byte, error) {
	var answer bytes.Buffer
	err := c.patiently(ctx, func() error {
		answer.Reset()
		return c.do(ctx, method, path, nil, &answer)
	})
	return answer.Bytes(), err
}

func get[T any](ctx context.Context, c *Client, path string) (answer T, err error) {
	data, err := c.read(ctx, http.MethodGet, path)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	return answer, err
}

// send makes a request once.
func send[T any](ctx context.Context, c *Client, method, path string, request any) (answer T, err error) {
	data, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	var body bytes.Buffer
	if err = c.do(ctx, method, path, bytes.NewReader(data), &body); err == nil {
		err = json.Unmarshal(body.Bytes(), &answer)
	}
	return answer, err
}

func (c *Client) do(ctx context.Context, method, path string, body io.Reader, answer io.Writer) error {
	req, err := c.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	return c.exchange(req, answer)
}

func (c *Client) request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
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
	return req, nil
}

func (c *Client) exchange(req *http.Request, answer io.Writer) error {
	resp, err := c.http.Do(req)
	if err != nil {
		return fmt.Errorf("reach the mcpenv operator: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_, err := io.Copy(answer, resp.Body)
		return err
	}
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	return &Error{Status: resp.StatusCode, Message: strings.TrimSpace(string(message))}
}
