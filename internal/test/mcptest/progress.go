package mcptest

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Progress collects a client's progress notifications.
type Progress struct {
	mu   sync.Mutex
	seen []*mcp.ProgressNotificationParams
}

// Note is a ProgressNotificationHandler.
func (p *Progress) Note(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, req.Params)
}

// Messages returns the messages so far, one on each line.
func (p *Progress) Messages() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var text strings.Builder
	for _, params := range p.seen {
		text.WriteString(params.Message + "\n")
	}
	return text.String()
}

// Check requires what the protocol does: a value that grows, and stays within its total.
func (p *Progress) Check(t testing.TB) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, params := range p.seen {
		if i > 0 && params.Progress <= p.seen[i-1].Progress || params.Total > 0 && params.Progress > params.Total {
			t.Errorf("notification %d is %+v, after %+v", i, params, p.seen[max(0, i-1)])
		}
	}
}

// WithProgress returns a call that asks for progress notifications.
func WithProgress(tool string, args Args) *mcp.CallToolParams {
	return &mcp.CallToolParams{Meta: mcp.Meta{"progressToken": "token"}, Name: tool, Arguments: args}
}
