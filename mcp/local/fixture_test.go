package local_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
	"github.com/mcpenv/mcpenv/mcp/local"
)

var everything = []capability.Capability{capability.Exec, capability.Env, capability.Apply, capability.Destroy, capability.Sensitive}

// estate is a directory served by a local host, with the real OpenTofu.
type estate struct {
	t      *testing.T
	root   string
	host   *local.Host
	server *sdk.Server
	// questions are those that the user was asked.
	questions []string
}

func serve(t *testing.T, root string, capabilities ...capability.Capability) *estate {
	t.Helper()
	return serveWith(t, local.Options{Root: root}, capabilities...)
}

func serveWith(t *testing.T, options local.Options, capabilities ...capability.Capability) *estate {
	t.Helper()
	mcptest.Need(t, "tofu")
	options.Grants.Capabilities, options.Program = capabilities, cmp.Or(options.Program, "tofu")
	host, err := local.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	return &estate{t: t, root: options.Root, host: host, server: mcp.NewServer(host, "a test")}
}

func newEstate(t *testing.T, files mcptest.Files) *estate {
	t.Helper()
	return serve(t, mcptest.Write(t, t.TempDir(), files), everything...)
}

func (e *estate) connect(protocol string, options *sdk.ClientOptions) *mcptest.Client {
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := e.server.Connect(e.t.Context(), serverEnd, nil); err != nil {
		e.t.Fatal(err)
	}
	return mcptest.Connect(e.t, clientEnd, protocol, options)
}

// user connects a client whose user calls answer for each question.
func (e *estate) user(protocol string, answer func() string) *mcptest.Client {
	return e.connect(protocol, &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		e.questions = append(e.questions, req.Params.Message)
		return &sdk.ElicitResult{Action: answer()}, nil
	}})
}

// byHand connects a client that can be asked, and leaves it to the test to send any answer.
func (e *estate) byHand(protocol string) *mcptest.Client {
	return e.connect(protocol, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{}},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
}

func accept() string { return "accept" }

func (e *estate) approver() *mcptest.Client { return e.user(mcptest.NewProtocol, accept) }

// terragrunt runs the real program in a directory of the estate, and requires that it succeeds.
func (e *estate) terragrunt(dir string, args ...string) string {
	e.t.Helper()
	out, err := e.tryTerragrunt(dir, args...)
	if err != nil {
		e.t.Fatalf("terragrunt %v: %v\n%s", args, err, out)
	}
	return out
}

func (e *estate) tryTerragrunt(dir string, args ...string) (string, error) {
	mcptest.Need(e.t, "terragrunt")
	cmd := exec.Command("terragrunt", append([]string{"run", "--non-interactive", "--no-color", "--no-auto-provider-cache-dir"}, args...)...)
	cmd.Dir = filepath.Join(e.root, dir)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (e *estate) write(files mcptest.Files) { mcptest.Write(e.t, e.root, files) }

// state returns a unit's state, or "" if it has none.
func (e *estate) state(unit string) string {
	e.t.Helper()
	var state string
	err := filepath.WalkDir(filepath.Join(e.root, unit), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".terraform" {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".tfstate" {
			state += mcptest.Read(e.t, path)
		}
		return err
	})
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		e.t.Fatal(err)
	}
	return state
}

func (e *estate) output(unit, name string) any {
	e.t.Helper()
	var state struct {
		Outputs map[string]struct{ Value any }
	}
	if err := json.Unmarshal([]byte(e.state(unit)), &state); err != nil {
		e.t.Fatalf("the state of %s: %v", unit, err)
	}
	return state.Outputs[name].Value
}

func (e *estate) requireNoState(unit string) {
	e.t.Helper()
	if state := e.state(unit); state != "" {
		e.t.Fatalf("%s was applied:\n%s", unit, state)
	}
}

// echo is a module that keeps its input, and gives it as an output.
const echo = `
variable "value" {}
resource "terraform_data" "kept" { input = var.value }
output "value" { value = var.value }
`

// pair is a unit "down" that takes its value from a unit "up".
func pair(downModule string) mcptest.Files {
	return mcptest.Files{
		"up/terragrunt.hcl": `inputs = { value = "first" }`,
		"up/main.tf":        echo,
		"down/terragrunt.hcl": `
dependency "up" {
  config_path  = "../up"
  mock_outputs = { value = "mock" }
}
inputs = { value = dependency.up.outputs.value }`,
		"down/main.tf": downModule,
	}
}
