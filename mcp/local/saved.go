package local

import (
	"os"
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
	e.planRun, e.run.reading = *source, source.reading
	return nil
}

// takeOverPlans moves the reserved plans to this run, under a digest of its own.
func (e *execution) takeOverPlans() (plan, error) {
	source := e.planRun.state
	from := func(name string) string { return e.Locate(source.Name, run.FirstPlan, name) }
	to := func(name string) string { return e.Locate(e.name, run.FirstPlan, name) }
	defer os.Remove(from(run.PlansArtifact))

	data, err := os.ReadFile(from(run.ManifestArtifact))
	if err != nil {
		return plan{}, err
	}
	theirs, err := run.ParseManifest(data, source.Digest)
	if err != nil {
		return plan{}, err
	}
	manifest := theirs.TakenOverBy(e.name)
	if err := os.MkdirAll(to(""), 0o700); err != nil {
		return plan{}, err
	}
	for name := range manifest.Artifacts {
		if err := os.Link(from(name), to(name)); err != nil {
			return plan{}, err
		}
	}
	p := plan{expires: source.Saved.Expires}
	if data, p.digest, err = manifest.Encode(); err != nil {
		return plan{}, err
	}
	if err := os.WriteFile(to(run.ManifestArtifact), data, 0o600); err != nil {
		return plan{}, err
	}
	e.update(func(s *run.State) { s.Digest, s.Steps = p.digest, []run.Step{run.FirstPlan} })

	if data, err = os.ReadFile(to(run.ReportArtifact)); err == nil {
		p.Report, err = run.ParseReport(data)
	}
	return p, err
}
