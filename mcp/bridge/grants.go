package bridge

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// AnnounceGrants is a Middleware. It tells the client to list the tools again when the
// environment's capabilities change, which a server that keeps no sessions cannot do.
func (c *Connection) AnnounceGrants(next Exchange) Exchange {
	return func(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
		var asked struct {
			Notifications struct{ ToolsListChanged bool }
		}
		_ = json.Unmarshal(request.Params, &asked) // The server judges the request.
		to := peerOf(ctx)
		switch {
		case request.Method == "initialize":
			c.announce(to.connected, to, object{})
		case request.Method == "subscriptions/listen" && asked.Notifications.ToolsListChanged:
			meta := object{"io.modelcontextprotocol/subscriptionId": encode(request.ID.Raw())}
			c.announce(ctx, to, object{"_meta": encode(meta)})
		}
		return next(ctx, request)
	}
}

// announce notes the capabilities before it returns, so that the client's first list is no older.
func (c *Connection) announce(ctx context.Context, to *peer, params object) {
	env, _ := c.readEnvironment(ctx) // Without it, one notification too many is sent.
	known := env.Status.Capabilities
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		watch, err := c.cluster.Watch(ctx, &v1alpha1.McpEnvironmentList{},
			client.InNamespace(c.cluster.Namespace), client.MatchingFields{"metadata.name": c.environment})
		if err != nil {
			return
		}
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if env, ok := event.Object.(*v1alpha1.McpEnvironment); ok && env.Status.Capabilities != known {
				known = env.Status.Capabilities
				_ = to.Write(ctx, &jsonrpc.Request{Method: "notifications/tools/list_changed", Params: encode(params)})
			}
		}
	}, 2*time.Second)
}
