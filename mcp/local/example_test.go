package local_test

import (
	"context"
	"fmt"
	"log"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/mcp"
	"github.com/mcpenv/mcpenv/mcp/local"
)

// This embeds a server for one directory, and calls a tool through a client in the same process.
// To serve others, pass the server to mcp.Handler, or run it on a stdio.Transport.
func Example() {
	ctx := context.Background()
	host, err := local.New(local.Options{
		Root:    "../../testdata/demo/live/staging",
		Program: "tofu",
		// With "exec" the server could also plan.
		Grants: local.Grants{Capabilities: []local.Capability{"env"}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer host.Close()
	server := mcp.NewServer(host, "the staging environment")

	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		log.Panic(err)
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "example"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()

	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "discover"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.StructuredContent.(map[string]any)["units"])
	// Output: [map[path:app] map[path:db] map[path:vpc]]
}
