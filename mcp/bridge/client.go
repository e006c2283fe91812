package bridge

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// peer is the relay's client, for a Middleware that has something of its own to say to it.
type peer struct {
	mcp.Connection
	// connected ends when the client has closed its end.
	connected context.Context
	// asked holds a chan *jsonrpc.Response for each open request, by ID.
	asked sync.Map
}

type peerKey struct{}

func peerOf(ctx context.Context) *peer { return ctx.Value(peerKey{}).(*peer) }

// ask sends a request, as only protocols with sessions allow, and waits for its result.
func (p *peer) ask(ctx context.Context, method string, params any) (json.RawMessage, error) {
	id, _ := jsonrpc.MakeID("mcpenv-" + rand.Text()) // A string is an ID.
	answer := make(chan *jsonrpc.Response, 1)
	p.asked.Store(id, answer)
	defer p.asked.Delete(id)
	if err := p.Write(ctx, &jsonrpc.Request{ID: id, Method: method, Params: encode(params)}); err != nil {
		return nil, err
	}
	select {
	case response := <-answer:
		return response.Result, response.Error
	case <-p.connected.Done():
		return nil, errors.New("the client has gone")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *peer) take(response *jsonrpc.Response) {
	if answer, open := p.asked.LoadAndDelete(response.ID); open {
		answer.(chan *jsonrpc.Response) <- response
	}
}
