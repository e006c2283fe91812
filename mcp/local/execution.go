package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner"
)

// planLifetime is how long a plan can be applied.
const planLifetime = time.Hour

var errCancelled = errors.New("cancelled")

// execution takes one run through its rounds, as the run controller does in a cluster.
type execution struct {
	*Host
	// ctx ends when the run is cancelled or the server stops.
	ctx     context.Context
	run     *localRun
	name    string
	request run.Request
	// planRun is the run that request.PlanRun names, as it was when its plans were reserved.
	planRun localRun

	// shown is when the planning began of the last plan that the user was asked about.
	shown time.Time
}

// plan is a round's sealed plan.
type plan struct {
	*run.Report
	digest  string
	expires time.Time
}

func failed(err error) *run.Ending { return &run.Ending{Phase: run.Failed, Message: err.Error()} }

func (e *execution) execute() {
	defer e.run.cancel(nil)
	var end *run.Ending
	var only []string
	for round := 1; end == nil; round++ {
		e.update(func(s *run.State) {
			s.Phase = run.Queued
			s.Round = round
			s.Message = ""
		})
		only, end = e.round(round, only)
	}
	if end.Phase != run.Succeeded && e.ctx.Err() != nil {
		end = e.cancelled(end.Message)
	}
	e.options.Log.Info("run ended", "run", e.name, "phase", end.Phase, "message", end.Message)
	e.update(func(s *run.State) {
		s.Phase = end.Phase
		s.Message = end.Message
	})
}

// cancelled is the end of a run whose context has ended.
func (e *execution) cancelled(failure string) *run.Ending {
	if errors.Is(context.Cause(e.ctx), errCancelled) {
		return run.Cancellation(failure)
	}
	return run.Shutdown(failure)
}

// round plans, waits and applies. It returns the units of the next round, or the run's end.
func (e *execution) round(number int, only []string) ([]string, *run.Ending) {
	planStep := run.Step{Round: number, Stage: run.StagePlan}
	if e.request.Operation != run.Plan {
		defer os.Remove(e.Locate(e.name, planStep, run.PlansArtifact))
	}
	p, end := e.plan(planStep, only)
	if end != nil {
		return nil, end
	}
	if e.request.Operation == run.Plan {
		e.keepPlans(p.expires)
	}
	summary := p.Summary()
	round := run.Round{Operation: e.request.Operation, Number: number, Pending: summary.Pending, Deferred: summary.Deferred}
	if end := round.AfterPlan(); end != nil {
		return nil, end
	}
	if e.mustAsk(number, p) {
		e.shown = e.run.reading.began
		if end := e.awaitApproval(p.expires); end != nil {
			return nil, end
		}
	}
	if end := e.apply(planStep, p); end != nil {
		return nil, end
	}
	return p.DeferredUnits(), round.AfterApply("")
}

// mustAsk reports whether the plan needs an approval of its own. The question
// names these exceptions, so a yes covers all other later rounds.
func (e *execution) mustAsk(round int, p plan) bool {
	editedSinceShown := e.run.reading.lastEdit.After(e.shown)
	return round == 1 || p.Destructive() || p.Unusual(e.request.Repair) || editedSinceShown
}

func (e *execution) plan(step run.Step, only []string) (p plan, end *run.Ending) {
	if step == run.FirstPlan && e.request.PlanRun != "" {
		return e.useSavedPlans()
	}
	e.noteRemovals()
	e.run.reading.began = time.Now()
	p.Report, end = e.step(step, run.Planning, func(r *runner.Runner, out string) (*run.Report, error) {
		report, err := r.Plan(e.ctx, e.request, only, out)
		if err != nil {
			return report, err
		}
		manifest := run.Manifest{Run: e.name, Round: step.Round, Operation: e.request.Operation, Repair: e.request.Repair}
		p.digest, err = runner.Seal(out, manifest)
		e.update(func(s *run.State) { s.Digest = p.digest })
		return report, err
	})
	e.noteRemovals()
	p.expires = time.Now().Add(planLifetime)
	return p, end
}

// apply applies the plan that planStep made. It returns nil if that succeeded.
func (e *execution) apply(planStep run.Step, p plan) *run.Ending {
	approved := runner.Approved{Request: e.request, Digest: p.digest, Dir: e.Locate(e.name, planStep, "")}
	_, end := e.step(planStep.Next(), run.Applying, func(r *runner.Runner, out string) (*run.Report, error) {
		return r.Apply(e.ctx, approved, out)
	})
	return end
}

// step runs one stage with the working directories to itself.
func (e *execution) step(step run.Step, phase run.Phase, work func(*runner.Runner, string) (*run.Report, error)) (*run.Report, *run.Ending) {
	r, err := e.runner(e.noteRead)
	if err != nil {
		return nil, failed(err)
	}
	r.OnProgress = func(p run.Progress) { e.update(func(s *run.State) { s.Progress = p }) }
	r.OnWrite = e.noteWritten
	lock, err := e.lockTree()
	if errors.Is(err, context.Canceled) {
		return nil, &run.Ending{Phase: run.Cancelled}
	}
	if err != nil {
		return nil, failed(fmt.Errorf("lock the work tree: %w", err))
	}
	defer lock.Close()
	defer e.update(func(*run.State) { e.working = "" })

	e.update(func(s *run.State) {
		s.Phase = phase
		s.Message = ""
		e.working = e.name
	})
	report, err := work(r, e.Locate(e.name, step, ""))
	if err != nil && report != nil && step.Stage == run.StageApply {
		err = e.keepInMemory(step, report, err)
	}
	if err != nil {
		return nil, failed(err)
	}
	e.update(func(s *run.State) {
		s.Steps = append(slices.Clip(s.Steps), step)
		s.Progress = run.Progress{}
	})
	if e.ctx.Err() != nil {
		// The client may be gone, and the report goes with the server.
		for _, u := range report.Units {
			e.options.Log.Warn("interrupted", "run", e.name, "stage", step.Stage, "unit", u.Path, "result", u.Result, "cause", u.Cause)
		}
	}
	if failure := report.Summary().Failure; failure != "" {
		return nil, failed(errors.New(failure))
	}
	return report, nil
}

// keepInMemory saves the report of an apply that the disk did not take: it alone says what was changed, and where a state is.
func (e *execution) keepInMemory(step run.Step, report *run.Report, cause error) error {
	report.Degraded = append(report.Degraded, fmt.Sprintf("the report is not on disk: %v", cause))
	data, err := json.Marshal(report)
	if err == nil {
		e.unwritten.Store(e.Locate(e.name, step, run.ReportArtifact), data)
	}
	return err
}

// lockTree queues the runs of this and other servers on one work tree, since
// they share its .terragrunt-cache directories. Closing the file unlocks.
func (e *execution) lockTree() (*os.File, error) {
	tree, err := os.Open(cmp.Or(capability.WorkTree(e.options.Root), e.options.Root))
	if err != nil {
		return nil, err
	}
	if err := e.awaitLock(tree); err != nil {
		_ = tree.Close()
		return nil, err
	}
	return tree, nil
}

// awaitLock polls, because a flock that blocks cannot be cancelled.
func (e *execution) awaitLock(tree *os.File) error {
	for e.ctx.Err() == nil {
		err := syscall.Flock(int(tree.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		e.update(func(s *run.State) { s.Message = waitingFor(e.working) })
		time.Sleep(50 * time.Millisecond)
	}
	return e.ctx.Err()
}

func waitingFor(holder string) string {
	if holder == "" {
		return "Waiting for a run of another mcpenv server on this work tree"
	}
	return fmt.Sprintf("Waiting for run %s, which is at work in this work tree", holder)
}

func (e *execution) awaitApproval(expires time.Time) *run.Ending {
	e.update(func(s *run.State) { s.Phase = run.AwaitingApproval })
	select {
	case approved := <-e.run.decision:
		if !approved {
			return &run.Ending{Phase: run.Rejected, Message: "The user declined, so this plan was not applied"}
		}
		return nil
	case <-time.After(time.Until(expires)):
		return &run.Ending{Phase: run.Expired, Message: "The plan was not approved within an hour; start another run"}
	case <-e.ctx.Done():
		return &run.Ending{Phase: run.Cancelled}
	}
}

func (e *execution) update(change func(*run.State)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.run.state)
	e.wakeWatchers()
}
