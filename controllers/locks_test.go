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
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// reportLocks claims the work, hands in the units, and returns what the work was.
func reportLocks(p operatortest.Pod, units ...run.Unit) (work protocol.Assignment) {
	p.Site.T.Helper()
	p.Site.Must(p.Retry(func(ctx context.Context) (err error) {
		work, err = p.Claim(ctx)
		return err
	}))
	report, _ := json.Marshal(run.Report{Format: run.Format, Units: units})
	p.Site.Must(p.UploadText(run.ReportArtifact, string(report)))
	p.Site.Must(p.Retry(p.Finish))
	return work
}

func lockedBy(host string, release bool) run.Unit {
	return run.Unit{Path: "vpc", Result: run.ResultSucceeded, Diff: &run.Diff{}, Lock: &run.Lock{ID: "id-1", Who: "mcpenv@" + host, Release: release}}
}

func unlockOf(name, environment, id string) string {
	return strings.Replace(operatortest.RunOf(name, environment, "Unlock", "admin"), "spec: {", fmt.Sprintf("spec: {lockID: %q, ", id), 1)
}

func TestAnInterruptedRunNamesItsLockAndAnApprovedUnlockReleasesIt(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Approve(s.PlannedRun("r", "staging"))
	applier := s.JobPod("r-apply-1")
	s.Must(applier.ClaimWork())

	s.Must(s.Create("admin", unlockOf("early", "prod", "id-1")))
	reportLocks(s.JobPod("early-plan-1"), lockedBy(applier.Object.Name, true))
	s.AwaitRun("early", v1alpha1.PhaseFailed, "by run r, which is still at work")

	reportLocks(applier, run.Unit{Path: "vpc", Result: run.ResultFailed, Killed: true})
	r := s.AwaitRun("r", v1alpha1.PhaseInterrupted, "was killed")
	if work := reportLocks(s.JobPod(fmt.Sprintf("staging-locks-%.8s-plan-1", r.UID)), lockedBy(applier.Object.Name, false)); !slices.Equal(work.Only, []string{"vpc"}) {
		t.Errorf("the search covers %q", work.Only)
	}
	s.AwaitRun("r", v1alpha1.PhaseInterrupted, "Unit vpc is locked with ID id-1, and its holder, run r, is gone; release it with `kubectl mcpenv unlock staging id-1")

	s.Approve(s.PlannedRun("next", "staging"))
	blocked := lockedBy("laptop", false)
	blocked.Result = run.ResultFailed
	reportLocks(s.JobPod("next-apply-1"), blocked)
	s.AwaitRun("next", v1alpha1.PhaseFailed, `id-1 by "mcpenv@laptop", which is no run of this namespace`)

	s.Refuses("no ID", s.Create("admin", operatortest.RunOf("bare", "staging", "Unlock", "admin")), "go together")
	s.Refuses("an option for an ID", s.Create("admin", unlockOf("option", "staging", "-force")), "spec.lockID")
	s.Must(s.Create("admin", unlockOf("wrong", "staging", "id-2")))
	reportLocks(s.JobPod("wrong-plan-1"), lockedBy(applier.Object.Name, false))
	s.AwaitRun("wrong", v1alpha1.PhaseFailed, "No unit is locked with ID id-2")
	s.Must(s.Create("admin", operatortest.Environment("reader", "capabilities: [exec]")+"\n---\n"+unlockOf("ungranted", "reader", "id-1")))
	s.AwaitRun("ungranted", v1alpha1.PhaseFailed, `"apply"`)

	s.Must(s.Create("admin", unlockOf("u", "staging", "id-1")))
	reportLocks(s.JobPod("u-plan-1"), lockedBy(applier.Object.Name, true))
	s.Approve(s.AwaitRun("u", v1alpha1.PhaseAwaitingApproval, ""))
	if work := reportLocks(s.JobPod("u-apply-1"), run.Unit{Path: "vpc", Result: run.ResultSucceeded}); work.Request.LockID != "id-1" {
		t.Errorf("the Job was asked for %+v", work.Request)
	}
	s.AwaitRun("u", v1alpha1.PhaseSucceeded, "Released the lock id-1")
}
