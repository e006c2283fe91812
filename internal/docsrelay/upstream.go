package docsrelay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/version"
)

const (
	// timeout is below the minute after which common clients give up on a call.
	timeout = 30 * time.Second
	// maxResponseBytes bounds what is read of a response, and maxAnswerBytes what a tool passes on.
	maxResponseBytes = 4 << 20
	maxAnswerBytes   = 60_000
)

var errTooLarge = fmt.Errorf("its answer is over the limit of %d MiB", maxResponseBytes>>20)

// upstream is the documentation server. Each request has a session of its own,
// so none goes stale, and none outlives the grant.
type upstream struct {
	lifetime context.Context
	url      *url.URL
}

func (u upstream) ask(caller context.Context, use func(context.Context, *mcp.ClientSession) error) error {
	// The caller's context holds its token and its protocol version, and neither is for the upstream.
	ctx, fail := context.WithCancelCause(u.lifetime)
	defer fail(nil)
	defer context.AfterFunc(caller, func() { fail(nil) })()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()

	client := mcp.NewClient(&mcp.Implementation{Name: "mcpenv", Version: version.Version}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	transport := &mcp.StreamableClientTransport{
		Endpoint: u.url.String(), MaxRetries: -1, DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Timeout: timeout, Transport: boundedTransport{fail}},
	}
	err := catch(func() error {
		session, err := client.Connect(ctx, transport, nil)
		if err != nil {
			return err
		}
		defer session.Close()
		return use(ctx, session)
	})
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("the documentation server %s failed: %.2000s; try again later, or go on without it", u.url.Host, err.Error())
}

func (u upstream) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: strings.TrimPrefix(req.Params.Name, toolPrefix)}
	if len(req.Params.Arguments) > 0 {
		params.Arguments = req.Params.Arguments
	}
	var answer *mcp.CallToolResult
	err := u.ask(ctx, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		answer, err = session.CallTool(ctx, params)
		return err
	})
	if err != nil {
		return toolError(err), nil
	}
	return bounded(answer), nil
}

func (u upstream) readResource(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	var contents []*mcp.ResourceContents
	err := u.ask(ctx, func(ctx context.Context, session *mcp.ClientSession) error {
		answer, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: req.Params.URI})
		if err == nil {
			contents = answer.Contents
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &mcp.ReadResourceResult{Contents: contents}, nil
}

// bounded returns as much of the answer as clients take, and says so if that is not all.
func bounded(answer *mcp.CallToolResult) *mcp.CallToolResult {
	result := &mcp.CallToolResult{IsError: answer.IsError}
	note := &mcp.TextContent{Text: fmt.Sprintf("The answer was cut at %d kB. Ask a narrower question.", maxAnswerBytes/1000)}
	left := maxAnswerBytes
	for _, part := range answer.Content {
		if size := encodedSize(part); size <= left {
			result.Content = append(result.Content, part)
			left -= size
			continue
		}
		if text, ok := part.(*mcp.TextContent); ok {
			result.Content = append(result.Content, &mcp.TextContent{Text: strings.ToValidUTF8(text.Text[:min(left, len(text.Text))], "")})
		}
		result.Content = append(result.Content, note)
		return result
	}
	if encodedSize(answer.StructuredContent) > maxAnswerBytes {
		result.Content = append(result.Content, note)
	} else {
		result.StructuredContent = answer.StructuredContent
	}
	return result
}

func encodedSize(v any) int {
	encoded, _ := json.Marshal(v) // it was decoded from JSON
	return len(encoded)
}

// catch turns a panic into an error: that is how the SDK rejects a malformed schema or URI.
func catch(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return f()
}

func isUnknownMethod(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code == jsonrpc.CodeMethodNotFound
}

// boundedTransport fails the whole request once a response is too large. The
// SDK would report a read error as a stream that ended early.
type boundedTransport struct{ fail context.CancelCauseFunc }

func (t boundedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		response.Body = boundedBody{http.MaxBytesReader(nil, response.Body, maxResponseBytes), t.fail}
	}
	return response, err
}

type boundedBody struct {
	io.ReadCloser
	fail context.CancelCauseFunc
}

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.fail(errTooLarge)
	}
	return n, err
}
