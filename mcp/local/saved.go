package local

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

// keepPlans offers a Plan run's saved plans, if it has any, to one apply.
func (e *execution) keepPlans(expires time.Time) {
	archive := e.Locate(e.name, run.FirstPlan, run.PlansArtifact)
	if _, err := os.Stat(archive); err != nil {
		return
	}
	e.update(func(s *run.State) { s.Saved.Expires = expires })
	time.AfterFunc(time.Until(expires), func() { _ = os.Remove(archive) })
}

// reservePlans makes this the one run that uses the plans of request.PlanRun. The caller holds the mutex.
func (e *execution) reservePlans() error {
	source, err := e.find(e.request.PlanRun)
	if err != nil {
		return err
	}
	if err := source.state.Saved.Check(source.state.Name, time.Now()); err != nil {
		return err
	}
	source.state.Saved.UsedBy = e.name
	e.wakeWatchers()
	e.planRun = *source
	e.run.reading = source.reading
	return nil
}

// useSavedPlans makes the reserved plans this run's first round.
func (e *execution) useSavedPlans() (plan, *run.Ending) {
	p, err := e.takeOverPlans()
	if err != nil {
		message := run.UnreadablePlans(e.request.PlanRun, err).Error()
		return p, &run.Ending{Phase: run.Failed, Message: strings.ToUpper(message[:1]) + message[1:]}
	}
	return p, nil
}

// takeOverPlans moves the reserved plans to this run, under a digest of its own.
func (e *execution) takeOverPlans() (plan, error) {
	source := e.planRun.state
	transfer := linkTransfer{
		from: e.Locate(source.Name, run.FirstPlan, ""),
		to:   e.Locate(e.name, run.FirstPlan, ""),
	}
	// No other run can use them, even if this one fails to.
	defer os.Remove(filepath.Join(transfer.from, run.PlansArtifact))

	digest, err := run.TakeOver(e.ctx, transfer, source.Digest, e.name)
	if err != nil {
		return plan{}, err
	}
	e.update(func(s *run.State) {
		s.Digest = digest
		s.Steps = []run.Step{run.FirstPlan}
	})
	data, err := os.ReadFile(filepath.Join(transfer.to, run.ReportArtifact))
	if err != nil {
		return plan{}, err
	}
	report, err := run.ParseReport(data)
	return plan{Report: report, digest: digest, expires: source.Saved.Expires}, err
}

// linkTransfer is a run.PlanTransfer from one directory to another, by hard links.
type linkTransfer struct{ from, to string }

func (t linkTransfer) ReadManifest(context.Context) ([]byte, error) {
	return os.ReadFile(filepath.Join(t.from, run.ManifestArtifact))
}

func (t linkTransfer) Copy(_ context.Context, name string) error {
	if err := os.MkdirAll(t.to, 0o700); err != nil {
		return err
	}
	return os.Link(filepath.Join(t.from, name), filepath.Join(t.to, name))
}

func (t linkTransfer) WriteManifest(_ context.Context, data []byte) error {
	return os.WriteFile(filepath.Join(t.to, run.ManifestArtifact), data, 0o600)
}

// HasManifest is false, since a local run ends with its server and so never tries twice.
func (linkTransfer) HasManifest(context.Context) (bool, error) { return false, nil }
