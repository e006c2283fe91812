package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxMessageBytes bounds one message from the server.
const maxMessageBytes = 128 << 20

// Doer sends HTTP requests to a server.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// Exchange sends a call to the server, and returns its answer.
type Exchange func(context.Context, *jsonrpc.Request) (*jsonrpc.Response, error)

// Middleware can change calls and their answers.
type Middleware func(next Exchange) Exchange

// relay carries one client's messages to a stateless server, each in a request of its own.
type relay struct {
	client   mcp.Connection
	server   Doer
	url      string
	exchange Exchange

	mu sync.Mutex
	// version is what an older client's initialize settled on.
	version string
	aborts  map[jsonrpc.ID]context.CancelFunc
}

// params are the parts of a request that the relay needs.
type params struct {
	Name      string `json:"name"`
	URI       string `json:"uri"`
	RequestID any    `json:"requestId"`
	Meta      struct {
		Version string `json:"io.modelcontextprotocol/protocolVersion"`
	} `json:"_meta"`
}

func paramsOf(request *jsonrpc.Request) (p params) {
	_ = json.Unmarshal(request.Params, &p) // The server judges the request.
	return p
}

// Relay passes MCP messages between a client and the server at url, until the
// client has closed its end and has had its answers.
func Relay(ctx context.Context, transport mcp.Transport, server Doer, url string, middleware ...Middleware) error {
	client, err := transport.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	r := &relay{client: client, server: server, url: url, aborts: map[jsonrpc.ID]context.CancelFunc{}}
	r.exchange = r.deliver
	for _, wrap := range middleware {
		r.exchange = wrap(r.exchange)
	}

	var calls sync.WaitGroup
	defer calls.Wait()
	// A subscription has no answer to wait for.
	subscriptions, unsubscribe := context.WithCancel(ctx)
	defer unsubscribe()
	to := &peer{Connection: client, connected: subscriptions}
	ctx = context.WithValue(ctx, peerKey{}, to)
	subscriptions = context.WithValue(subscriptions, peerKey{}, to)
	for {
		message, err := client.Read(ctx)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from the client: %w", err)
		}
		request, ok := message.(*jsonrpc.Request)
		if !ok {
			to.take(message.(*jsonrpc.Response))
			continue
		}
		switch {
		case request.Method == "notifications/cancelled":
			r.abort(paramsOf(request).RequestID)
		case !request.IsCall():
			// A server without sessions has no use for a client's other notifications.
		case request.Method == "initialize":
			r.call(r.track(ctx, request.ID), request)
		case request.Method == "subscriptions/listen":
			ctx := r.track(subscriptions, request.ID)
			calls.Go(func() { r.call(ctx, request) })
		default:
			ctx := r.track(ctx, request.ID)
			calls.Go(func() { r.call(ctx, request) })
		}
	}
}

func (r *relay) track(ctx context.Context, id jsonrpc.ID) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, r.aborts[id] = context.WithCancel(ctx) //nolint:gosec // abort calls it.
	return ctx
}

// abort drops a call's request, which is how a stateless server learns of a cancellation.
func (r *relay) abort(rawID any) {
	if n, ok := rawID.(int64); ok {
		rawID = float64(n)
	}
	id, _ := jsonrpc.MakeID(rawID)
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel, ok := r.aborts[id]; ok {
		cancel()
		delete(r.aborts, id)
	}
}

// call makes sure that the client gets an answer, unless it no longer wants one.
func (r *relay) call(ctx context.Context, request *jsonrpc.Request) {
	defer r.abort(request.ID.Raw())
	response, err := r.exchange(ctx, request)
	if err != nil {
		response = &jsonrpc.Response{Error: &jsonrpc.Error{
			Code:    jsonrpc.CodeInternalError,
			Message: "mcpenv bridge: " + err.Error(),
		}}
	}
	if ctx.Err() == nil {
		response.ID = request.ID // The answer to a request that was refused unread has none.
		_ = r.client.Write(ctx, response)
	}
}
