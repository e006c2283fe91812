package main

import (
	"context"
	"log/slog"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/mcp"
)

// completeTool offers the tools that a server with these flags has.
func (f *hostFlags) completeTool(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	// A press of the tab key should reach no documentation server, whatever the flag or its variable says.
	_ = cmd.Flags().Set("allow", string(capability.Exec))
	f.allow = []string{string(capability.Exec)}
	_ = f.withServer(cmd, slog.New(slog.DiscardHandler), func(ctx context.Context, server *sdk.Server) error {
		tools, err := mcp.ListTools(ctx, server)
		for _, tool := range tools {
			names = append(names, cobra.CompletionWithDesc(tool.Name, tool.Annotations.Title))
		}
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}
