package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpenv/mcpenv/internal/plugin/review"
	"github.com/mcpenv/mcpenv/internal/plugin/ui"
	"github.com/mcpenv/mcpenv/internal/run"
)

func (p plugin) uiCommand() *cobra.Command {
	var port int
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "ui [NAMESPACE...]",
		Short: "Review and approve runs in your browser, on a page that only this machine serves",
		Example: `  kubectl mcpenv ui
  kubectl mcpenv ui staging prod --no-browser`,
		RunE: p.withClient(func(ctx context.Context, client *review.Client, namespaces []string) error {
			user, err := client.User(ctx)
			if err != nil {
				return err
			}
			findScope := func(ctx context.Context) (review.Scope, error) { return p.scope(ctx, client, namespaces) }
			server, err := ui.Listen(client, findScope, port)
			if err != nil {
				return err
			}
			fmt.Println(server.URL())
			fmt.Fprintf(os.Stderr, "That page acts as %s, so keep its address to yourself. Ctrl-C ends it.\n", run.Printable(user))
			if !noBrowser {
				cleanUp, err := server.OpenBrowser()
				defer cleanUp()
				if err != nil {
					fmt.Fprintf(os.Stderr, "No browser was started (%v). Open the address yourself.\n", err)
				}
			}
			return server.Serve(ctx)
		}),
	}
	cmd.Flags().IntVar(&port, "port", 0, "the port on 127.0.0.1; by default, any free one")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return cmd
}
