package main

import (
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestTheDocsToolsNeedDocsAndNotHTTP(t *testing.T) {
	t.Parallel()
	docs, m := mcptest.NewDocsServer(t), newMachine(t, nil)
	search := func(grant string) (string, error) {
		out, err := m.command(binary, "call", "docs_search", `{"query": "hooks\u001b[2J"}`, "--docs-url", docs.URL, "--allow", grant).CombinedOutput()
		return string(out), err
	}
	out, err := search("http")
	if mcptest.Says(t, out, "--allow=docs"); err == nil || docs.Requests.Load() > 0 {
		t.Errorf("without the grant: %v, after %d requests", err, docs.Requests.Load())
	}
	if out, err = search("docs"); err != nil {
		t.Error(err)
	}
	mcptest.Says(t, out, "All about hooks")
	mcptest.Omits(t, out, "\x1b")
}

func TestADocsServerThatIsDownAtStartIsAWarning(t *testing.T) {
	t.Parallel()
	docs, m := mcptest.NewDocsServer(t), newMachine(t, nil)
	docs.Down.Store(true)
	log, err := os.Create(filepath.Join(m.home, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := m.command(binary, "serve", "--docs-url", docs.URL, "--allow=docs")
	cmd.Stderr = log
	c := mcptest.Connect(t, &sdk.CommandTransport{Command: cmd}, mcptest.OldProtocol, nil)
	mcptest.EventuallySays(t, func() string { return mcptest.Read(t, log.Name()) }, "WARN no docs tools")
	mcptest.Says(t, c.ToolNames(), "discover")
	mcptest.Omits(t, c.ToolNames(), "docs_")

	docs.Down.Store(false)
	mcptest.EventuallySays(t, c.ToolNames, "docs_search")
}
