package local_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/contract"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func TestTheContract(t *testing.T) {
	t.Parallel()
	contract.Run(t, func(t *testing.T) contract.Harness {
		t.Parallel()
		h := harness{held: filepath.Join(t.TempDir(), "held"), log: filepath.Join(t.TempDir(), "log")}
		log, err := os.Create(h.log)
		must(t, err)
		t.Cleanup(func() { _ = log.Close() })
		h.estate = serveWith(t, local.Options{
			Root:   mcptest.Write(t, t.TempDir(), mcptest.Files{"root.hcl": "", ".git/HEAD": ""}),
			Grants: capability.Grants{Commands: []string{"sh **"}}, Log: slog.New(slog.NewTextHandler(log, nil)),
		}, everything...)
		return h
	})
}

type harness struct {
	*estate
	held, log string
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

func (h harness) Review(r mcptest.Result) string {
	tool, _, _ := strings.Cut(r.Run, "-")
	answer, err := h.byHand(mcptest.NewProtocol).CallTool(h.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: mcptest.Args{"run": r.Run}})
	must(h.t, err)
	return answer.InputRequests["approval"].(*sdk.ElicitParams).Message
}

func (h harness) Records(mcptest.Result) string { return mcptest.Read(h.t, h.log) }

func (h harness) World() (keep, lookUp string) {
	return "echo $VALUE > " + h.held + ".world", "cat " + h.held + ".world"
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
