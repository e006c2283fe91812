// Package tools defines mcpenv's MCP tools. A tool knows two things: a
// Workspace, and an Executor of runs. It cannot tell a laptop from a cluster.
package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Workspace is what one call may see and do.
type Workspace struct {
	// Root is the absolute, symlink-free server root.
	Root string
	// Gate holds the caller's grants and collects what a denial changed.
	Gate *capability.Gate
	// Outputs returns a reader of dependencies' state for the command being
	// evaluated. It is nil where state cannot be read.
	Outputs func(command string) terragrunt.OutputReader
	// MaskSecrets hides known secrets unless the call asks for them.
	MaskSecrets bool
	// Close releases the workspace. It may be nil.
	Close func()
}

// Opener returns the workspace of the call that ctx belongs to.
type Opener func(ctx context.Context) (*Workspace, error)

// add registers a tool that works on a workspace.
func add[In, Out any](s *mcp.Server, open Opener, tool *mcp.Tool, handle func(context.Context, *Workspace, In) (Out, error)) {
	mcp.AddTool(s, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		var out Out
		ws, err := open(ctx)
		if err != nil {
			return nil, out, err
		}
		if ws.Close != nil {
			defer ws.Close()
		}
		out, err = handle(ctx, ws, in)
		return nil, out, err
	})
}
