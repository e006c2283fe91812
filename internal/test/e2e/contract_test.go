//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/contract"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestTheContract(t *testing.T) {
	t.Parallel()
	// The contract's units need no provider.
	root, _, _ := strings.Cut(mcptest.Read(t, mcptest.ProjectRoot(t), "testdata/demo/live/root.hcl"), `generate "versions"`)
	// Under the site's own prefix, its workspaces are cleared with its states.
	root = strings.Replace(root, "use_lockfile = true", "use_lockfile = true\nworkspace_key_prefix = \"${get_env(\"STATE_PREFIX\", \"\")}/workspaces\"", 1)
	shared := newSite(t, mcptest.Files{"live/root.hcl": root})
	shared.hack("fixtures", "ledger-clear", shared.namespace)
	shared.declare("staging", `allowedCommands: ["sh **"]`)
	shared.awaitCondition("staging", v1alpha1.ReasonServing)
	contract.Run(t, func(t *testing.T) contract.Harness {
		s := *shared
		s.t = t
		return jobs{&s, s.connect(agent, mcptest.NewProtocol)}
	})
}

// jobs is the contract's harness for runs that execute in Jobs.
type jobs struct {
	*site
	client *mcptest.Client
}

func (j jobs) Connect(protocol string, options *mcp.ClientOptions) *mcptest.Client {
	bridge := j.command(agent, "mcpenv", "bridge", "staging")
	bridge.Stderr = os.Stderr
	return mcptest.Connect(j.t, &mcp.CommandTransport{Command: bridge}, protocol, options)
}

func (j jobs) Write(files mcptest.Files) {
	mcptest.Write(j.t, filepath.Join(j.tree, "live", "staging"), files)
	j.push()
}

func (j jobs) Request(tool string, args mcptest.Args) mcptest.Result {
	return j.client.Call(tool, args)
}

func (j jobs) Approve(r mcptest.Result) { j.approve(r) }

func (j jobs) Reject(r mcptest.Result) { j.kubectl(reviewer, "mcpenv", "reject", r.Run) }

func (j jobs) Review(r mcptest.Result) string { return j.kubectl(reviewer, "mcpenv", "show", r.Run) }

func (j jobs) Records(r mcptest.Result) string {
	audit := j.kubectl(admin, "mcpenv", "audit", "staging")
	mcptest.Says(j.t, audit, r.Run)
	return audit + j.kubectl(reviewer, "mcpenv", "logs", r.Run) + j.kubectl(admin, "get", "mcpruns,jobs,pods,events", "--output=yaml") +
		j.logs("--selector", v1alpha1.LabelComponent, "--tail=-1", "--max-log-requests=100") +
		j.logs(inSystem, "deployment/mcpenv-operator")
}

func (j jobs) World() (keep, lookUp string) {
	ledger := "http://git.fixtures.svc/ledger/" + j.namespace
	return "wget -qO- --post-data $VALUE " + ledger, "wget -qO- " + ledger + " | tail -n 1 | cut -d ' ' -f 2 | grep ."
}

func (j jobs) State(unit string) (states string) {
	for key := range strings.FieldsSeq(j.stateKeys()) {
		if strings.HasSuffix(key, j.namespace+"/staging/"+unit+"/tofu.tfstate") {
			states += j.hack("fixtures", "state-get", key)
		}
	}
	return states
}

func (j jobs) Locked(unit string) bool { return j.has(unit, "tofu.tfstate.tflock") }

func (j jobs) has(unit, object string) bool {
	return slices.Contains(strings.Fields(j.stateKeys()), j.namespace+"/staging/"+unit+"/"+object)
}

func (j jobs) Hold() string { return hold }

func (j jobs) AwaitHold() { j.heldPod("apply") }
