package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// report claims the work, hands in the units, and returns what the work was.
func (p pod) report(units ...run.Unit) (work protocol.Assignment) {
	p.t.Helper()
	p.must(p.retry(func(ctx context.Context) (err error) {
		work, err = p.Claim(ctx)
		return err
	}))
	report, _ := json.Marshal(run.Report{Format: run.Format, Units: units})
	p.must(p.upload(run.ReportArtifact, string(report)))
	p.must(p.retry(p.Finish))
	return work
}

func lockedBy(host string, release bool) run.Unit {
	return run.Unit{Path: "vpc", Result: run.ResultSucceeded, Diff: &run.Diff{}, Lock: &run.Lock{ID: "id-1", Who: "mcpenv@" + host, Release: release}}
}

func unlockOf(name, environment, id string) string {
	return strings.Replace(runOf(name, environment, "Unlock", "admin"), "spec: {", fmt.Sprintf("spec: {lockID: %q, ", id), 1)
}

func TestAnInterruptedRunNamesItsLockAndAnApprovedUnlockReleasesIt(t *testing.T) {
	s := newSite(t)
	s.approve(s.plannedRun("r", "staging"))
	applier := s.jobPod("r-apply-1")
	s.must(applier.claim())

	s.must(s.create("admin", unlockOf("early", "prod", "id-1")))
	s.jobPod("early-plan-1").report(lockedBy(applier.object.Name, true))
	s.awaitRun("early", v1alpha1.PhaseFailed, "by run r, which is still at work")

	applier.report(run.Unit{Path: "vpc", Result: run.ResultFailed, Killed: true})
	r := s.awaitRun("r", v1alpha1.PhaseInterrupted, "was killed")
	if work := s.jobPod(fmt.Sprintf("staging-locks-%.8s-plan-1", r.UID)).report(lockedBy(applier.object.Name, false)); !slices.Equal(work.Only, []string{"vpc"}) {
		t.Errorf("the search covers %q", work.Only)
	}
	s.awaitRun("r", v1alpha1.PhaseInterrupted, "Unit vpc is locked with ID id-1, and its holder, run r, is gone; release it with `kubectl mcpenv unlock staging id-1")

	s.approve(s.plannedRun("next", "staging"))
	blocked := lockedBy("laptop", false)
	blocked.Result = run.ResultFailed
	s.jobPod("next-apply-1").report(blocked)
	s.awaitRun("next", v1alpha1.PhaseFailed, `id-1 by "mcpenv@laptop", which is no run of this namespace`)

	s.refuses("no ID", s.create("admin", runOf("bare", "staging", "Unlock", "admin")), "go together")
	s.refuses("an option for an ID", s.create("admin", unlockOf("option", "staging", "-force")), "spec.lockID")
	s.must(s.create("admin", unlockOf("wrong", "staging", "id-2")))
	s.jobPod("wrong-plan-1").report(lockedBy(applier.object.Name, false))
	s.awaitRun("wrong", v1alpha1.PhaseFailed, "No unit is locked with ID id-2")
	s.must(s.create("admin", environment("reader", "capabilities: [exec]")+"\n---\n"+unlockOf("ungranted", "reader", "id-1")))
	s.awaitRun("ungranted", v1alpha1.PhaseFailed, `"apply"`)

	s.must(s.create("admin", unlockOf("u", "staging", "id-1")))
	s.jobPod("u-plan-1").report(lockedBy(applier.object.Name, true))
	s.approve(s.awaitRun("u", v1alpha1.PhaseAwaitingApproval, ""))
	if work := s.jobPod("u-apply-1").report(run.Unit{Path: "vpc", Result: run.ResultSucceeded}); work.Request.LockID != "id-1" {
		t.Errorf("the Job was asked for %+v", work.Request)
	}
	s.awaitRun("u", v1alpha1.PhaseSucceeded, "Released the lock id-1")
}
