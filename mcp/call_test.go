package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func TestCall(t *testing.T) {
	mcptest.Need(t, "tofu")
	root := mcptest.Write(t, t.TempDir(), mcptest.Files{"vpc/terragrunt.hcl": "", "vpc/main.tf": `resource "terraform_data" "vpc" {}`})
	host, err := local.New(local.Options{
		Root: root, Program: "tofu", Log: slog.New(slog.DiscardHandler),
		Grants: capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Apply}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	do := func(c mcp.Call) (printed, failure string) {
		var out bytes.Buffer
		err := c.Do(t.Context(), mcp.NewServer(host, "a test"), &out)
		return out.String(), fmt.Sprint(err)
	}
	answer := func(yes bool) func(context.Context, string) (bool, error) {
		return func(_ context.Context, question string) (bool, error) {
			mcptest.Says(t, question, "create terraform_data.vpc")
			return yes, nil
		}
	}

	if printed, _ := do(mcp.Call{Tool: "discover"}); !json.Valid([]byte(printed)) {
		t.Errorf("not JSON: %s", printed)
	}
	for _, c := range []struct {
		call             mcp.Call
		printed, failure string
	}{
		{mcp.Call{Tool: "discover", Readable: true}, "- path: vpc\n", "<nil>"},
		{mcp.Call{Tool: "discover", Arguments: "[1]"}, "", "not a JSON object"},
		{mcp.Call{Tool: "discover", Arguments: `{"working_dir": ".."}`}, "", "outside"},
		{mcp.Call{Tool: "apply"}, "", "on a terminal"},
		{mcp.Call{Tool: "apply", Confirm: answer(false)}, `"phase":"Rejected"`, "declined"},
		{mcp.Call{Tool: "apply", Arguments: `{"wait_seconds": 0}`, Confirm: answer(true)}, `"applied":true`, "<nil>"},
	} {
		printed, failure := do(c.call)
		mcptest.Says(t, printed, c.printed)
		mcptest.Says(t, failure, c.failure)
	}
}

func TestALocalServerListensOnlyOnLoopback(t *testing.T) {
	listener, err := mcp.ListenLoopback("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	for _, address := range []string{":0", "0.0.0.0:0"} {
		_, err := mcp.ListenLoopback(address)
		mcptest.Says(t, fmt.Sprint(err), "authenticates nobody")
	}
}
