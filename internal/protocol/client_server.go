package protocol

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

type callerKey struct{}

// WithCaller makes the calls under ctx on behalf of the holder of token.
func WithCaller(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, callerKey{}, token)
}

type runObserverKey struct{}

// WithRunObserver has started told of each run that is started under ctx, except one that only reads for a call.
// A call's result would not do for that: one that fails or is cancelled names no run.
func WithRunObserver(ctx context.Context, started func(name string)) context.Context {
	return context.WithValue(ctx, runObserverKey{}, started)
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

// BeginCall is AdmitCall for a call whose outcome is never told.
func (c *Client) BeginCall(ctx context.Context, call Call) error {
	_, err := c.AdmitCall(ctx, call)
	return err
}

// AdmitCall puts a call of ctx's caller in the audit log. After an error the call must not be served.
func (c *Client) AdmitCall(ctx context.Context, call Call) (admission Admission, err error) {
	err = RetryFor(ctx, readRetryPeriod, func() error {
		admission, err = send[Admission](ctx, c, http.MethodPost, "/calls", call.Clipped())
		return err
	})
	return admission, err
}

// EndCall puts a call's outcome in the audit log.
func (c *Client) EndCall(ctx context.Context, end CallEnd) error {
	return RetryFor(ctx, readRetryPeriod, func() error {
		_, err := send[struct{}](ctx, c, http.MethodPost, "/calls/end", end)
		return err
	})
}

// AuditPath is where the broker, and a server in turn, serves the audit log.
func AuditPath(since time.Time) string { return "/audit?since=" + since.UTC().Format(time.RFC3339) }

// AuditSince returns the time in an AuditPath. Without one it is zero, which asks for all records.
func AuditSince(address *url.URL) time.Time {
	since, _ := time.Parse(time.RFC3339, address.Query().Get("since"))
	return since
}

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
	name, err := send[string](ctx, c, http.MethodPost, "/runs", start)
	started, observed := ctx.Value(runObserverKey{}).(func(string))
	if err == nil && observed && !start.Request.Operation.ServesCall() {
		started(name)
	}
	return name, err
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
	return fmt.Sprintf("/runs/%s/%d/%s/%s",
		url.PathEscape(name), step.Round, url.PathEscape(string(step.Stage)), url.PathEscape(artifact))
}

// Artifact reads a report, a log or a plan's JSON at an ArtifactPath.
func (c *Client) Artifact(ctx context.Context, path string) ([]byte, error) {
	return c.read(ctx, http.MethodGet, path)
}
