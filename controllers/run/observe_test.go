package run

import (
	"math/rand/v2"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

func TestWhichPassesAskTheAPIServerForTheOtherRuns(t *testing.T) {
	for claim, c := range map[string]struct {
		given change
		asks  bool
	}{
		"one that is about to plan":        {steps(), true},
		"one that is about to apply":       {approved, true},
		"not one that is queued":           {busy, false},
		"nor one that nobody has approved": {waiting, false},
		"nor one behind another apply":     {steps(approved, busy), false},
		"nor one whose Job is at work":     {applying, false},
	} {
		s := newScene(c.given)
		if asks := mayStartJob(s.run, s.facts); asks != c.asks {
			t.Errorf("%s: mayStartJob is %v", claim, asks)
		}
	}
}

func TestNoJobStartsOnTheWordOfTheCache(t *testing.T) {
	jobProgresses := func(s *scene) {
		switch {
		case !hasWorkingJob(s.run.Status.Phase):
			return
		case !isClaimed(s.run):
			claim(s)
		case s.run.Status.Phase == v1alpha1.PhasePlanning:
			reportDeferring(s)
		default:
			report(s)
		}
	}
	clears := func(s *scene) {
		s.siblings = siblings{}
		s.env.Spec.Suspend = false
	}
	events := []change{
		jobProgresses, jobProgresses, jobProgresses, clears, clears, busy, suspended,
		func(s *scene) { s.planning = maxPlanning },
		func(s *scene) { s.env.Spec.Approval.AllowSelf = !s.env.Spec.Approval.AllowSelf },
		approvedBy("reviewer"), approvedBy("agent"), decided(v1alpha1.DecisionApprove, "digest2", "reviewer"),
		deferring(v1alpha1.ApplyUnlessDestructive), deferring(v1alpha1.AskAgain),
	}
	started := map[string]int{}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := newScene()
		for range 80 {
			events[rng.IntN(len(events))](s)
			asked, before := mayStartJob(s.run, s.facts), s.run.Status
			pass(s)
			job := s.run.Status.Job
			if job == nil || before.Job != nil && before.Job.Name == job.Name {
				continue
			}
			if !asked {
				t.Fatalf("seed %d starts Job %s on what the cache says: %+v", seed, job.Name, before)
			}
			kind := string(job.Stage)
			if job.Stage == v1alpha1.StageApply && s.run.Status.Plan.CoveredBy != "" {
				kind = "covered"
			}
			started[kind]++
		}
	}
	if min(started["plan"], started["apply"], started["covered"]) < 20 {
		t.Errorf("only %v were started, so the test shows little", started)
	}
}
