//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func annotation(label, decision, digest, user string) string {
	return fmt.Sprintf("%s%s=%s %s by %s", v1alpha1.ApprovalAnnotationPrefix, label, decision, digest, user)
}

func TestOnlyAnotherUsersOwnApprovalOfThisPlanCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	r := request(c, "vpc")
	target := "mcprun/" + r.Run
	mcptest.Says(t, r.Message, "kubectl mcpenv approve "+r.Run)
	completed, _ := exec.Command("kubectl-mcpenv", "__complete", "approve", "--namespace", s.namespace, "").Output()
	mcptest.Says(t, string(completed), r.Run+"\tAwaitingApproval")

	// This user may patch runs, as an approver may, but lacks the verb.
	s.kubectl(admin, "create", "role", "editor", "--verb=get,patch", "--resource=mcpruns.mcpenv.dev")
	s.kubectl(admin, "create", "rolebinding", "editor", "--role=editor", "--user=editor")
	s.denied("editor", `needs the verb "approve"`, "annotate", target, annotation("a", "approve", r.Digest, "editor"))
	s.denied(agent, "cannot patch", "annotate", target, annotation("a", "approve", r.Digest, agent))
	operator := "system:serviceaccount:mcpenv-system:mcpenv-operator"
	s.denied(operator, `needs the verb "approve"`, "annotate", target, annotation("a", "approve", r.Digest, operator))
	s.denied(reviewer, "must name the current digest and yourself", "annotate", target, annotation("a", "approve", r.Digest, "colleague"))
	s.denied(reviewer, "must name the current digest and yourself", "annotate", target, annotation("a", "approve", run.Hash(nil), reviewer))
	s.denied(reviewer, "now waits on the plan", "mcpenv", "approve", r.Run, "--digest", run.Hash(nil))
	s.denied(reviewer, `"mcpruns/status"`, "patch", target, "--subresource=status", "--type=merge", "--patch", `{"status":{"phase":"Applying"}}`)

	// With the verb, the requester's approval is admitted, and does not count.
	s.bind(agent, "mcpenv-approver")
	mcptest.Eventually(t, func() error {
		_, err := s.try(agent, "", "annotate", target, annotation("own", "approve", r.Digest, agent))
		return err
	})
	mcptest.Eventually(t, func() error {
		return with(c.Call("get_run", mcptest.Args{"run": r.Run}).Message, "own approval does not count")
	})
	s.denied(agent, "own approval does not count", "mcpenv", "approve", r.Run)

	// Nobody, the cluster's administrator included, can edit or remove it.
	for _, user := range []string{agent, reviewer, admin} {
		s.denied(user, "cannot be changed or removed", "annotate", "--overwrite", target, annotation("own", "approve", r.Digest, reviewer))
		s.denied(user, "cannot be changed or removed", "annotate", target, v1alpha1.ApprovalAnnotationPrefix+"own-")
	}
	c.Reach(run.AwaitingApproval, "get_run", mcptest.Args{"run": r.Run})
	s.requireNoApplyJob()
	s.requireNoState()

	s.kubectl(reviewer, "annotate", target, annotation("plain", "approve", r.Digest, reviewer))
	outcome(c, r, run.Succeeded)
	mcptest.Says(t, s.state("vpc"), "random_id")
	if got := s.kubectl(admin, "get", target, "--output=jsonpath={.status.approvals[*].user}"); got != reviewer {
		t.Errorf("the approvals that counted are by %q, want only the reviewer's", got)
	}
	mcptest.Eventually(t, func() error { return without(s.inOperator("ls "+s.stored(r)), run.PlansArtifact) })
}

func TestAnApprovalIsForOneRound(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	first := c.Reach(run.AwaitingApproval, "apply", mcptest.Args{"filter": []string{"db..."}, "wait_seconds": patience})
	s.approve(first)
	mcptest.Eventually(t, func() error {
		return with(c.Call("get_run", mcptest.Args{"run": first.Run}).Text, `"phase":"AwaitingApproval","round":2`)
	})
	s.denied(reviewer, "must name the current digest", "annotate", "mcprun", first.Run, annotation("again", "approve", first.Digest, reviewer))

	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "reject", first.Run, "--reason", "not today"), "Rejected by reviewer", "not today")
	s.denied(reviewer, "does not await approval", "mcpenv", "approve", first.Run)
	if keys := s.stateKeys(); strings.Contains(keys, "db") || !strings.Contains(keys, "vpc") {
		t.Errorf("want the state of vpc alone, got %q", keys)
	}
}

func TestAnAlteredPlanIsNotApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	donor := request(c, "vpc")
	for _, alteration := range []struct{ script, says string }{
		// Another run's plan decrypts and would apply, so only the digest can tell.
		{"cp " + s.stored(donor) + "/plans.zip .", "altered after planning"},
		{"cp " + s.stored(donor) + "/* .", "altered after planning"},
		{"echo >>plans.zip", "altered in the store"},
		{"rm plans.zip", "not in the store"},
	} {
		r := request(c, "vpc")
		s.inOperator("cd " + s.stored(r) + " && " + alteration.script)
		s.kubectl(reviewer, "annotate", "mcprun", r.Run, annotation("a", "approve", r.Digest, reviewer))
		mcptest.Says(t, s.awaitEnd(r, run.Failed), alteration.says, "nothing was applied")
		s.requireNoState()
	}

	// Nor is a reviewer shown another plan than the one that status names.
	r := request(c, "vpc")
	s.inOperator("cp " + s.stored(donor) + "/report.json " + s.stored(r))
	s.denied(reviewer, "does not match status.plan.reviewHash", "mcpenv", "approve", r.Run)

	s.approve(donor)
	outcome(c, donor, run.Succeeded)
}

// awaitEnd waits for the phase, and returns the message of the run's condition.
func (s *site) awaitEnd(r mcptest.Result, phase run.Phase) string {
	s.t.Helper()
	return s.reach(r, phase).Message
}

func TestAPlanThatStateHasOvertakenIsNotApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	stale, winner := request(c, "vpc"), request(c, "vpc")
	s.approve(winner)
	outcome(c, winner, run.Succeeded)
	before := s.state("vpc")
	s.approve(stale)
	mcptest.Says(t, outcome(c, stale, run.Failed).Message, "stale")
	if after := s.state("vpc"); after != before {
		t.Errorf("the state changed:\n%s", after)
	}
}

// It is not parallel: the policies are the whole cluster's.
func TestWithoutAnEnforcedPolicyNothingIsApplied(t *testing.T) {
	s := newSite(t, nil)
	c := s.serve("")
	forgeable := func(r mcptest.Result) error {
		_, err := s.try(reviewer, "", "annotate", "--dry-run=server", "mcprun", r.Run, annotation("forged", "approve", r.Digest, "colleague"))
		return err
	}
	restore := func() {
		manifest, err := exec.Command("helm", "get", "manifest", "mcpenv", "--namespace", "mcpenv-system").Output()
		if err != nil {
			t.Fatal(err)
		}
		for document := range strings.SplitSeq(string(manifest), "\n---") {
			if strings.Contains(document, "kind: ValidatingAdmissionPolicy") {
				if _, err := s.try(admin, document, "apply", "--server-side", "--force-conflicts", "--field-manager=helm", "--filename", "-"); err != nil {
					t.Error(err)
				}
			}
		}
	}
	t.Cleanup(restore)

	for _, weaken := range [][]string{
		{"delete", "validatingadmissionpolicy", "mcpenv-runs"},
		{"patch", "validatingadmissionpolicybinding", "mcpenv-runs", "--type=merge", "--patch", `{"spec":{"validationActions":["Audit"]}}`},
	} {
		r := request(c, "vpc")
		s.kubectl(admin, weaken...)
		mcptest.Eventually(t, func() error { return forgeable(r) })
		s.kubectl(reviewer, "annotate", "mcprun", r.Run, annotation("forged", "approve", r.Digest, "colleague"))
		mcptest.Says(t, s.awaitEnd(r, run.Failed), "mcpenv-runs", "no approval can be trusted")

		// A new run does not even begin to wait.
		mcptest.Says(t, c.Reach(run.Failed, "apply", mcptest.Args{"working_dir": "vpc", "wait_seconds": patience}).Message, "mcpenv-runs")
		s.requireNoApplyJob()
		s.requireNoState()

		restore()
		mcptest.Eventually(t, func() error {
			_, err := s.try(reviewer, "", "annotate", "--dry-run=server", "mcprun", r.Run, annotation("probe", "approve", r.Digest, "colleague"))
			return with(fmt.Sprint(err), "denied request")
		})
	}
	r := request(c, "vpc")
	s.approve(r)
	outcome(c, r, run.Succeeded)
}

func TestNoMockIsAppliedNorAPlanWhoseOutputsGrantOrTimeIsGone(t *testing.T) {
	t.Parallel()
	files := unit("up", "", `output "value" { value = "first" }`)
	maps.Copy(files, unit("down", "dependency \"up\" {\nconfig_path = \"../up\"\nmock_outputs = { value = \"mock\" }\n}\ninputs = dependency.up.outputs",
		"variable \"value\" {}\noutput \"value\" { value = var.value }"))
	s := newSite(t, files)
	c := s.serve("")
	applyUp := func() {
		r := request(c, "up")
		s.approve(r)
		outcome(c, r, run.Succeeded)
	}
	mcptest.Says(t, c.Reach(run.Failed, "apply", mcptest.Args{"working_dir": "down", "wait_seconds": patience}).Message, "planned on mock outputs")
	applyUp()
	down := request(c, "down")
	mcptest.Write(t, s.tree, unit("up", "", `output "value" { value = "second" }`))
	s.push()
	applyUp()
	s.approve(down)
	mcptest.Says(t, outcome(c, down, run.Failed).Message, `the outputs of dependency "up" have changed`)

	down = request(c, "down")
	s.declare("staging", "capabilities: [exec, env]")
	// The run may have ended before this is written.
	_, _ = s.try(reviewer, "", "annotate", "mcprun", down.Run, annotation("a", "approve", down.Digest, reviewer))
	mcptest.Says(t, s.awaitEnd(down, run.Failed), `"apply" capability`)
	mcptest.Omits(t, s.kubectl(admin, "get", "jobs", "--output=name"), down.Run+"-apply")

	s.declare("staging", "approval: {expiresAfter: 1s}")
	mcptest.Eventually(t, func() error { return with(c.ToolNames(), "apply") })
	down = c.Call("apply", mcptest.Args{"working_dir": "down", "wait_seconds": 0})
	mcptest.Says(t, s.awaitEnd(down, run.Expired), "start another run")
	s.denied(reviewer, "does not await approval", "mcpenv", "approve", down.Run)
	mcptest.Omits(t, s.stateKeys(), "down")
}
