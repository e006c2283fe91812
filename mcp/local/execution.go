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

// ending is how a run ended.
type ending struct {
	phase   run.Phase
	message string
}

func (e *execution) execute() {
	defer e.run.cancel(nil)
	var end *ending
	var only []string
	for round := 1; end == nil; round++ {
		e.update(func(s *run.State) { s.Phase, s.Round, s.Message = run.Queued, round, "" })
		only, end = e.round(round, only)
	}
	if end.phase != run.Succeeded && e.ctx.Err() != nil {
		end = e.cancelled(end.message)
	}
	e.options.Log.Info("run ended", "run", e.name, "phase", end.phase, "message", end.message)
	e.update(func(s *run.State) { s.Phase, s.Message = end.phase, end.message })
}

// cancelled keeps the failure of the interrupted step, which may tell of an unpushed state.
func (e *execution) cancelled(failure string) *ending {
	message := "The server stopped"
	if errors.Is(context.Cause(e.ctx), errCancelled) {
		message = "The run was cancelled"
	}
	if failure != "" {
		message += "; " + failure
	}
	return &ending{run.Cancelled, message}
}

// round plans, waits and applies. It returns the units of the next round, or the run's end.
func (e *execution) round(round int, only []string) ([]string, *ending) {
	step := run.Step{Round: round, Stage: run.StagePlan}
	if e.request.Operation != run.Plan {
		defer os.Remove(e.Locate(e.name, step, run.PlansArtifact))
	}
	p, end := e.plan(step, only)
	if end != nil {
		return nil, end
	}
	summary := p.Summary()
	switch seen := e.run.reading; {
	case e.request.Operation == run.Plan:
		e.keepPlans(p.expires)
		return nil, &ending{run.Succeeded, fmt.Sprintf("Planned; units with changes: %d, deferred: %d", summary.Pending, summary.Deferred)}
	case summary.Pending == 0 && round == 1:
		return nil, &ending{run.Succeeded, "No changes"}
	case summary.Pending == 0:
		return nil, &ending{run.Succeeded, "Applied; the deferred units needed no changes"}
	case round == 1 || p.Destructive() || seen.lastEdit.After(e.shown):
		// These are the exceptions that the question names: it covers all other later rounds.
		e.shown = seen.began
		if end := e.awaitApproval(p.expires); end != nil {
			return nil, end
		}
	}

	_, end = e.step(run.Step{Round: round, Stage: run.StageApply}, run.Applying, func(r *runner.Runner, out string) (*run.Report, error) {
		return r.Apply(e.ctx, runner.Approved{Request: e.request, Digest: p.digest, Dir: e.Locate(e.name, step, "")}, out)
	})
	if end == nil && summary.Deferred == 0 {
		end = &ending{run.Succeeded, "Applied"}
	}
	return p.DeferredUnits(), end
}

func (e *execution) plan(step run.Step, only []string) (p plan, end *ending) {
	if step == run.FirstPlan && e.request.PlanRun != "" {
		p, err := e.takeOverPlans()
		if err != nil {
			return p, &ending{run.Failed, fmt.Sprintf("The plans of run %s cannot be read (%v); plan again", e.request.PlanRun, err)}
		}
		return p, nil
	}
	e.noteRemovals()
	e.run.reading.began = time.Now()
	p.Report, end = e.step(step, run.Planning, func(r *runner.Runner, out string) (report *run.Report, err error) {
		if report, err = r.Plan(e.ctx, e.request, only, out); err == nil {
			p.digest, err = runner.Seal(out, run.Manifest{Run: e.name, Round: step.Round, Operation: e.request.Operation})
			e.update(func(s *run.State) { s.Digest = p.digest })
		}
		return report, err
	})
	e.noteRemovals()
	p.expires = time.Now().Add(planLifetime)
	return p, end
}

// step runs one stage with the working directories to itself.
func (e *execution) step(step run.Step, phase run.Phase, work func(*runner.Runner, string) (*run.Report, error)) (*run.Report, *ending) {
	failed := func(err error) (*run.Report, *ending) { return nil, &ending{run.Failed, err.Error()} }
	r, err := e.runner(e.noteRead)
	if err != nil {
		return failed(err)
	}
	r.OnProgress = func(p run.Progress) { e.update(func(s *run.State) { s.Progress = p }) }
	r.OnWrite = e.noteWritten
	lock, err := e.lockTree()
	if errors.Is(err, context.Canceled) {
		return nil, &ending{phase: run.Cancelled}
	}
	if err != nil {
		return failed(fmt.Errorf("lock the work tree: %w", err))
	}
	defer lock.Close()
	defer e.update(func(*run.State) { e.working = "" })

	e.update(func(s *run.State) { s.Phase, s.Message, e.working = phase, "", e.name })
	report, err := work(r, e.Locate(e.name, step, ""))
	if err != nil && report != nil && step.Stage == run.StageApply {
		err = e.keepInMemory(step, report, err)
	}
	if err != nil {
		return failed(err)
	}
	e.update(func(s *run.State) { s.Steps, s.Progress = append(slices.Clip(s.Steps), step), run.Progress{} })
	if e.ctx.Err() != nil {
		// The client may be gone, and the report goes with the server.
		for _, u := range report.Units {
			e.options.Log.Warn("interrupted", "run", e.name, "stage", step.Stage, "unit", u.Path, "result", u.Result, "cause", u.Cause)
		}
	}
	if failure := report.Summary().Failure; failure != "" {
		return failed(errors.New(failure))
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
	for err == nil {
		if err = e.ctx.Err(); err != nil {
			break
		}
		err = syscall.Flock(int(tree.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return tree, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			e.update(func(s *run.State) { s.Message = waitingFor(e.working) })
			time.Sleep(50 * time.Millisecond)
			err = nil
		}
	}
	_ = tree.Close()
	return nil, err
}

func waitingFor(holder string) string {
	if holder == "" {
		return "Waiting for a run of another mcpenv server on this work tree"
	}
	return fmt.Sprintf("Waiting for run %s, which is at work in this work tree", holder)
}

func (e *execution) awaitApproval(expires time.Time) *ending {
	e.update(func(s *run.State) { s.Phase = run.AwaitingApproval })
	select {
	case approved := <-e.run.decision:
		if !approved {
			return &ending{run.Rejected, "The user declined, so this plan was not applied"}
		}
		return nil
	case <-time.After(time.Until(expires)):
		return &ending{run.Expired, "The plan was not approved within an hour; start another run"}
	case <-e.ctx.Done():
		return &ending{phase: run.Cancelled}
	}
}

func (e *execution) update(change func(*run.State)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.run.state)
}
