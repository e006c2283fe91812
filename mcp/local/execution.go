package local

import (
	"cmp"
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

// planLifetime is how long a plan waits for its approval.
const planLifetime = time.Hour

// execution takes one run through its rounds, as the run controller does in a cluster.
type execution struct {
	*Host
	run     *localRun
	name    string
	request run.Request

	// shown is when the planning began of the last plan that the user was asked about.
	shown time.Time
	// lastEdit is the latest change to a file that the run has read.
	lastEdit time.Time
}

// ending is how a run ended.
type ending struct {
	phase   run.Phase
	message string
}

func (e *execution) execute() {
	var end *ending
	var only []string
	for round := 1; end == nil; round++ {
		e.update(func(s *run.State) { s.Phase, s.Round, s.Message = run.Queued, round, "" })
		only, end = e.round(round, only)
	}
	if end.phase != run.Succeeded && e.ctx.Err() != nil {
		end.phase = run.Cancelled
	}
	e.options.Log.Info("run ended", "run", e.name, "phase", end.phase, "message", end.message)
	e.update(func(s *run.State) { s.Phase, s.Message = end.phase, end.message })
}

// round plans, waits and applies. It returns the units of the next round, or the run's end.
func (e *execution) round(round int, only []string) ([]string, *ending) {
	plan := run.Step{Round: round, Stage: run.StagePlan}
	defer os.Remove(e.Locate(e.name, plan, run.PlansArtifact))

	var digest string
	began := time.Now()
	report, end := e.step(plan, run.Planning, func(r *runner.Runner, out string) (report *run.Report, err error) {
		if report, err = r.Plan(e.ctx, e.request, only, out); err == nil {
			digest, err = runner.Seal(out, run.Manifest{Run: e.name, Round: round, Operation: e.request.Operation})
			e.update(func(s *run.State) { s.Digest = digest })
		}
		return report, err
	})
	if end != nil {
		return nil, end
	}
	summary := report.Summary()
	switch {
	case e.request.Operation == run.Plan:
		return nil, &ending{run.Succeeded, fmt.Sprintf("Planned; units with changes: %d, deferred: %d", summary.Pending, summary.Deferred)}
	case summary.Pending == 0 && round == 1:
		return nil, &ending{run.Succeeded, "No changes"}
	case summary.Pending == 0:
		return nil, &ending{run.Succeeded, "Applied; the deferred units needed no changes"}
	case round == 1 || report.Destructive() || e.lastEdit.After(e.shown):
		// These are the exceptions that the question names: it covers all other later rounds.
		e.shown = began
		if end := e.awaitApproval(); end != nil {
			return nil, end
		}
	}

	_, end = e.step(run.Step{Round: round, Stage: run.StageApply}, run.Applying, func(r *runner.Runner, out string) (*run.Report, error) {
		return r.Apply(e.ctx, runner.Approved{Request: e.request, Digest: digest, Dir: e.Locate(e.name, plan, "")}, out)
	})
	if end == nil && summary.Deferred == 0 {
		end = &ending{run.Succeeded, "Applied"}
	}
	return report.DeferredUnits(), end
}

// noteRead keeps track of edits, since a later round plans the files as they are by then.
func (e *execution) noteRead(path string) {
	if runner.Writes(path) {
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if info.ModTime().After(e.lastEdit) {
			e.lastEdit = info.ModTime()
		}
	}
}

// step runs one stage with the working directories to itself.
func (e *execution) step(step run.Step, phase run.Phase, work func(*runner.Runner, string) (*run.Report, error)) (*run.Report, *ending) {
	failed := func(err error) (*run.Report, *ending) { return nil, &ending{run.Failed, err.Error()} }
	r, err := e.runner(e.noteRead)
	if err != nil {
		return failed(err)
	}
	lock, err := e.lockTree()
	if err != nil {
		return failed(fmt.Errorf("lock the work tree: %w", err))
	}
	defer lock.Close()

	e.update(func(s *run.State) { s.Phase = phase })
	report, err := work(r, e.Locate(e.name, step, ""))
	if err != nil {
		return failed(err)
	}
	e.update(func(s *run.State) { s.Steps = append(slices.Clip(s.Steps), step) })
	if failure := report.Summary().Failure; failure != "" {
		return failed(errors.New(failure))
	}
	return report, nil
}

// lockTree queues the runs of this and other servers on one work tree, since
// they share its .terragrunt-cache directories. Closing the file unlocks.
func (e *execution) lockTree() (*os.File, error) {
	tree, err := os.Open(cmp.Or(capability.WorkTree(e.options.Root), e.options.Root))
	for err == nil {
		err = syscall.Flock(int(tree.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return tree, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			time.Sleep(50 * time.Millisecond)
			err = e.ctx.Err()
		}
	}
	_ = tree.Close()
	return nil, err
}

func (e *execution) awaitApproval() *ending {
	e.update(func(s *run.State) { s.Phase = run.AwaitingApproval })
	select {
	case approved := <-e.run.decision:
		if !approved {
			return &ending{run.Rejected, "The user declined, so this plan was not applied"}
		}
		return nil
	case <-time.After(planLifetime):
		return &ending{run.Expired, "The plan was not approved within an hour; start another run"}
	case <-e.ctx.Done():
		return &ending{run.Cancelled, "The server stopped"}
	}
}

func (e *execution) update(change func(*run.State)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.run.state)
}
