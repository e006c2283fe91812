package mcp_test

import (
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func connect(t *testing.T, protocol string, granted ...capability.Capability) *mcptest.Client {
	t.Helper()
	root := mcptest.Write(t, t.TempDir(), mcptest.Files{"vpc/terragrunt.hcl": "", "modules/main.tf": ""})
	host, err := local.New(local.Options{Root: root, Grants: capability.Grants{Capabilities: granted}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := mcp.NewServer(host, "the test's units").Connect(t.Context(), serverEnd, nil); err != nil {
		t.Fatal(err)
	}
	return mcptest.Connect(t, clientEnd, protocol, nil)
}

func TestTheInstructionsFollowTheGrants(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		bare := connect(t, protocol).InitializeResult().Instructions
		mcptest.Says(t, bare, "the test's units", "Granted now: nothing.", "Not granted: exec", "validate with modules: true")
		mcptest.Omits(t, bare, "Then plan", "approve", "refresh_only")

		c := connect(t, protocol, capability.Exec, capability.Apply)
		text := c.InitializeResult().Instructions
		granted, denied, _ := strings.Cut(text, "Not granted")
		mcptest.Says(t, granted, "exec (", "apply")
		mcptest.Omits(t, granted, "destroy", "sops")
		mcptest.Says(t, denied, "destroy", "Then plan", "refresh_only", "no state rm", "give apply its run", "never approve")
		if len(text) > 1700 {
			t.Errorf("%d bytes leave no room for a long subject", len(text))
		}
		for _, tool := range regexp.MustCompile(`\b(get|render|cancel)_\w+`).FindAllString(text, -1) {
			mcptest.Says(t, c.ToolNames(), tool)
		}
	}
}

func TestAWrongArgumentIsAnsweredWithTheRightOnes(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		c := connect(t, protocol)
		c.Refused("render_config", mcptest.Args{"unit": "vpc"}, `"unit"`, "format, ", "working_dir (required)")
		mcptest.Omits(t, c.Call("render_config", mcptest.Args{"working_dir": "absent"}).Text, "(required)")
	}
}

func TestAnEmptySelectionSaysSo(t *testing.T) {
	t.Parallel()
	c := connect(t, mcptest.NewProtocol)
	mcptest.Says(t, c.Call("catalog", nil).NextStep, "scaffold needs none")
	for _, tool := range []string{"discover", "validate"} {
		mcptest.Says(t, c.Call(tool, mcptest.Args{"filter": []string{"vcp"}}).NextStep, "The filter selects no unit")
		mcptest.Says(t, c.Call(tool, mcptest.Args{"working_dir": "modules"}).NextStep, "No unit lies under working_dir")
		if step := c.Call(tool, mcptest.Args{"filter": []string{"vpc"}}).NextStep; step != "" {
			t.Errorf("%s selected a unit, and says %q", tool, step)
		}
	}
}
