package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/mcptest"
	"github.com/mcpenv/mcpenv/internal/mcptest/contract"
)

func TestTheContract(t *testing.T) {
	t.Parallel()
	contract.Run(t, func(t *testing.T) contract.Harness {
		t.Parallel()
		return harness{newEstate(t, mcptest.Files{"root.hcl": ""}), filepath.Join(t.TempDir(), "held")}
	})
}

type harness struct {
	*estate
	held string
}

func (h harness) Connect(protocol string, options *sdk.ClientOptions) *mcptest.Client {
	return h.connect(protocol, options)
}

func (h harness) Write(files mcptest.Files) { h.write(files) }

// Request leaves the question open. The run that asks it is the newest.
func (h harness) Request(tool string, args mcptest.Args) mcptest.Result {
	c := h.byHand(mcptest.NewProtocol)
	answer, err := c.CallTool(h.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil || answer.RequestState == "" {
		return c.Decode(answer, err)
	}
	return c.Call("get_run", mcptest.Args{"run": c.Call("get_run", nil).Runs[0].Run})
}

func (h harness) Approve(r mcptest.Result) { h.decide(r, "accept") }

func (h harness) Reject(r mcptest.Result) { h.decide(r, "decline") }

func (h harness) decide(r mcptest.Result, action string) {
	tool, _, _ := strings.Cut(r.Run, "-")
	h.user(mcptest.OldProtocol, func() string { return action }).Call(tool, mcptest.Args{"run": r.Run, "wait_seconds": 0})
}

func (h harness) State(unit string) string { return h.state(unit) }

func (h harness) Locked(unit string) bool {
	locks, _ := filepath.Glob(filepath.Join(h.root, unit, ".terragrunt-cache", "*", "*", ".terraform.tfstate.lock.info"))
	return len(locks) > 0
}

func (h harness) Hold() string { return "touch " + h.held + "; exec sleep 600" }

func (h harness) AwaitHold() {
	mcptest.Eventually(h.t, func() error {
		_, err := os.Stat(h.held)
		return err
	})
}
