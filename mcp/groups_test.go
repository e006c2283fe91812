package mcp

import (
	"maps"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func serveGroups(t *testing.T, protocol string, groups ...string) *mcptest.Client {
	t.Helper()
	granted := capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Apply, capability.Destroy}}
	host, err := local.New(local.Options{Root: mcptest.Write(t, t.TempDir(), mcptest.Files{"vpc/terragrunt.hcl": ""}), Grants: granted})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	server := NewServer(host, "the units of plan B")
	LimitTools(server, "the setting", groups)
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := server.Connect(t.Context(), serverEnd, nil); err != nil {
		t.Fatal(err)
	}
	return mcptest.Connect(t, clientEnd, protocol, nil)
}

func TestEveryToolIsInExactlyOneGroup(t *testing.T) {
	t.Parallel()
	entries := slices.Concat(slices.Collect(maps.Values(toolGroups))...)
	list, err := serveGroups(t, mcptest.NewProtocol).ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) == 0 {
		t.Fatal(list, err)
	}
	for _, tool := range list.Tools {
		if n := len(slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return entry != tool.Name })); n != 1 {
			t.Errorf("%s is in %d groups; put it in one of toolGroups, and in docs/tools.md", tool.Name, n)
		}
	}
}

func TestAToolThatIsLeftOutIsNotListedCalledOrRecommended(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		c := serveGroups(t, protocol, "config", "state")
		mcptest.Says(t, c.ToolNames(), "discover", "get_outputs")
		mcptest.Omits(t, c.ToolNames(), "plan", "fmt", "list_barrels")
		mcptest.Says(t, c.Call("discover", nil).Text, "vpc")
		c.Refused("plan", nil, `add "runs" to the setting`)
		c.Refused("docs_search", nil, `add "docs" to the setting`)

		text := c.InitializeResult().Instructions
		mcptest.Says(t, text, "the units of plan B", "Granted now: exec (plan", "Start with discover.", "follow next_step")
		mcptest.Omits(t, text, "scaffold", "get_run", "get_resource_schema", "Then plan", "give apply")
	}
}

func TestNoAdviceOnAGroupGoesWithAnother(t *testing.T) {
	t.Parallel()
	advice := serveGroups(t, mcptest.NewProtocol).InitializeResult().Instructions
	advice = preamble.ReplaceAllString(advice, "")
	for sentence := range strings.SplitSeq(strings.ReplaceAll(advice, "\n", " "), ". ") {
		groups := map[string]bool{}
		for _, word := range wordPattern.FindAllString(sentence, -1) {
			groups[groupOf(word)] = true
		}
		if delete(groups, ""); len(groups) > 1 {
			t.Errorf("%q names tools of %v", sentence, groups)
		}
	}
}

func TestNamingEveryGroupChangesNothing(t *testing.T) {
	t.Parallel()
	describe := func(c *mcptest.Client) string {
		return strings.Join([]string{c.ToolNames(), c.InitializeResult().Instructions}, "\n")
	}
	if got, want := describe(serveGroups(t, mcptest.NewProtocol, ToolGroups()...)), describe(serveGroups(t, mcptest.NewProtocol)); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
