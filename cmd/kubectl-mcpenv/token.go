package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpenv/mcpenv/internal/run"
)

// maxTokenLifetime is that of a McpSession.
const maxTokenLifetime = time.Hour

func (p plugin) tokenCommand() *cobra.Command {
	var lifetime time.Duration
	var port uint16
	cmd := &cobra.Command{
		Use:   "token ENVIRONMENT",
		Short: "Print a bearer token for an MCP client that speaks only HTTP",
		Long: `Print a bearer token for an MCP client that speaks only HTTP.

The token calls this environment's tools as you, and does nothing else. With --port,
the command stays and forwards that local port to the server until the token expires.`,
		Example: "  kubectl mcpenv token staging -n staging --for 30m --port 8080",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if lifetime < time.Second || lifetime > maxTokenLifetime {
				return fmt.Errorf("--for=%v: give a duration from 1s to 1h; for longer, use the bridge or a ServiceAccount", lifetime)
			}
			cluster, err := p.cluster()
			if err != nil {
				return err
			}
			var listener net.Listener
			if cmd.Flags().Changed("port") {
				if listener, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err != nil {
					return fmt.Errorf("--port: %w; give another, or 0 for any free one", err)
				}
				defer listener.Close()
			}
			token, session, err := cluster.Token(cmd.Context(), args[0], lifetime)
			if err != nil {
				return err
			}
			fmt.Println(token)
			fmt.Fprintf(os.Stderr, "The token lasts %v, or until you delete McpSession %s.\n", lifetime, session.Name)
			if listener == nil {
				return nil
			}
			fmt.Fprintf(os.Stderr, "Forwarding http://%s/mcp\n", listener.Addr())
			ctx, cancel := context.WithTimeout(cmd.Context(), lifetime)
			defer cancel()
			return cluster.Forward(ctx, args[0], listener, func(err error) { fmt.Fprintln(os.Stderr, run.Printable(err.Error())) })
		},
	}
	cmd.Flags().DurationVar(&lifetime, "for", maxTokenLifetime, "how long the token lasts, at most 1h")
	cmd.Flags().Uint16Var(&port, "port", 0, "forward this port of 127.0.0.1 to the server; 0 takes any free one")
	return cmd
}
