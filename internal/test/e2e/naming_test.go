//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAStatesKeyHasTheNameThatGitCloneGives(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("named", "", `resource "terraform_data" "named" {}`))
	const unitPath = "/${path_relative_to_include()}/"
	root := strings.Replace(mcptest.Read(t, s.tree, "live/root.hcl"), unitPath, "/${basename(get_repo_root())}"+unitPath, 1)
	mcptest.Write(t, s.tree, mcptest.Files{"live/root.hcl": root})
	s.push()
	c := s.serve("")
	r := request(c, "named")
	s.approve(r)
	outcome(c, r, run.Succeeded)
	// The repository is named after the namespace.
	mcptest.Says(t, s.stateKeys(), s.namespace+"/"+s.namespace+"/staging/named/")

	s.declare("staging", "source: {checkoutName: chosen}")
	s.awaitCondition("staging", v1alpha1.ReasonServing)
	mcptest.Says(t, s.kubectl(admin, "get", "mcpenv", "staging", "--output=jsonpath={.status.checkoutName}"), "chosen")
	c = s.connect(agent, mcptest.NewProtocol)
	r = request(c, "named")
	s.approve(r)
	outcome(c, r, run.Succeeded)
	mcptest.Says(t, s.stateKeys(), s.namespace+"/chosen/staging/named/")
}

func TestOnlyAYesOrSilenceOnStandardInputApproves(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.bind("second", "mcpenv-approver")
	s.bind("third", "mcpenv-approver")
	c := s.serve("approval: {required: 3}")
	r := request(c, "vpc")
	for _, answer := range []string{"n\n", "no", "\n"} {
		said, err := s.try(reviewer, answer, "mcpenv", "approve", r.Run)
		if mcptest.Says(t, said, "nothing was approved", "--yes"); err == nil {
			t.Fatalf("%q was taken for a yes", answer)
		}
	}
	mcptest.Omits(t, s.kubectl(admin, "get", "mcprun", r.Run, "--output=jsonpath={.metadata.annotations}"), v1alpha1.ApprovalAnnotationPrefix)

	if _, err := s.try(reviewer, "yes\n", "mcpenv", "approve", r.Run); err != nil {
		t.Fatal(err)
	}
	if _, err := s.try("second", "n\n", "mcpenv", "approve", r.Run, "--yes"); err != nil {
		t.Fatal(err)
	}
	silent, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	defer held.Close()
	script := s.command("third", "mcpenv", "approve", r.Run)
	script.Stdin = silent
	if said, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	outcome(c, r, run.Succeeded)
}
