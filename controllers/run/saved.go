package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// plansKeptFor is how much longer a Plan run keeps its saved plans for an Apply to take over.
func plansKeptFor(run *v1alpha1.McpRun, now time.Time) time.Duration {
	plan := run.Status.Plan
	if run.Spec.Operation != v1alpha1.OperationPlan || run.DeletionTimestamp != nil || plan == nil || plan.ExpiresAt == nil {
		return 0
	}
	return plan.ExpiresAt.Sub(now)
}

// usePlanRun makes another run's plan this one's first, as if its own Job had reported it.
func (d *decision) usePlanRun() {
	source := d.planRun
	if source != nil && source.Spec.Operation == v1alpha1.OperationPlan && !ended(source.Status.Phase) && source.Spec.Environment == d.env.Name {
		d.enter(v1alpha1.PhaseQueued, v1alpha1.ReasonQueued, "Waiting for run %s to finish planning", source.Name)
		return
	}
	if err := d.checkPlanRun(); err != nil {
		d.fail(v1alpha1.ReasonPlanUnusable, "%v", err)
		return
	}
	d.status.Commit, d.status.Job, d.status.Plan = source.Status.Commit, source.Status.Job.DeepCopy(), source.Status.Plan.DeepCopy()
	d.status.Plan.UsedBy, d.status.Plan.Rules = "", nil
	d.status.Totals = source.Status.Totals.DeepCopy()
	d.enter(v1alpha1.PhasePlanning, v1alpha1.ReasonPlanning, "Using the saved plans of run %s", source.Name)
}

func (d *decision) checkPlanRun() error {
	source, name := d.planRun, d.run.Spec.PlanRun
	switch {
	case source == nil || source.DeletionTimestamp != nil || source.Spec.Operation != v1alpha1.OperationPlan || source.Spec.Environment != d.env.Name:
		return fmt.Errorf("environment %s has no Plan run %q; plan again", d.env.Name, name)
	case source.Spec.Requester != d.run.Spec.Requester:
		// Otherwise its author could approve the plan as another's.
		return fmt.Errorf("run %s was requested by %s, who alone can apply its plans; plan again", name, source.Spec.Requester)
	case d.unreadable != nil:
		return fmt.Errorf("the plans of run %s cannot be read (%w); plan again", name, d.unreadable)
	}
	var saved runs.SavedPlans
	if plan := source.Status.Plan; plan != nil && plan.ExpiresAt != nil {
		saved.Expires = plan.ExpiresAt.Time
		if plan.UsedBy != d.run.Name {
			saved.UsedBy = plan.UsedBy
		}
	}
	if err := saved.Check(name, d.now); err != nil {
		return err
	}
	switch commit := source.Status.Commit; {
	case !equality.Semantic.DeepEqual(subject(d.run), subject(source)) || cmp.Or(d.run.Spec.Commit, commit) != commit:
		return fmt.Errorf("run %s planned another commit or other units; give this run the same spec", name)
	case source.Status.Job.SetupHash != d.setupHash:
		return fmt.Errorf("the source, variables, identities or image of McpEnvironment %q have changed since run %s; plan again", d.env.Name, name)
	}
	return nil
}

// subject is a run's spec without the fields in which an Apply may differ from its Plan.
func subject(run *v1alpha1.McpRun) v1alpha1.McpRunSpec {
	spec := run.Spec
	spec.Operation, spec.Commit, spec.PlanRun = "", "", ""
	spec.Parallelism, spec.ExpectedUnits, spec.IncludeSensitive, spec.Cancel = 0, 0, false, false
	return spec
}

// takeOver moves the saved plans of source to run, and returns their new digest.
// The write to source's status is conditional, so only one run ever gets them.
func (r *reconciler) takeOver(ctx context.Context, run, source *v1alpha1.McpRun) (string, error) {
	if source.Status.Plan.UsedBy == "" {
		source.Status.Plan.UsedBy = run.Name
		if err := r.Status().Update(ctx, source); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, takeOverTimeout)
	defer cancel()
	from := func(name string) string { return store.RunOf(source).Key(runs.FirstPlan, name) }
	to := func(name string) string { return store.RunOf(run).Key(runs.FirstPlan, name) }

	var stored bytes.Buffer
	if err := r.store.Get(ctx, from(runs.ManifestArtifact), &stored); err != nil {
		return "", err
	}
	theirs, err := runs.ParseManifest(stored.Bytes(), source.Status.Plan.Digest)
	if err != nil {
		return "", fmt.Errorf("%s: %w", runs.ManifestArtifact, store.ErrAltered)
	}
	manifest := theirs.TakenOverBy(string(run.UID))
	data, digest, err := manifest.Encode()
	if err != nil {
		return "", err
	}
	// The manifest is stored last, so it shows that an earlier pass copied everything.
	if err = r.store.Get(ctx, to(runs.ManifestArtifact), io.Discard); errors.Is(err, store.ErrNotFound) {
		for name := range manifest.Artifacts {
			if err := r.copyOnce(ctx, from(name), to(name)); err != nil {
				return "", err
			}
		}
		err = r.store.Put(ctx, to(runs.ManifestArtifact), bytes.NewReader(data))
	}
	if err != nil {
		return "", err
	}
	return digest, r.store.Delete(ctx, from(runs.PlansArtifact))
}

// copyOnce lets a takeover that was cut short go on where it stopped.
func (r *reconciler) copyOnce(ctx context.Context, from, to string) error {
	if copied, err := r.store.Exists(ctx, to); err != nil || copied {
		return err
	}
	return r.store.Copy(ctx, from, to)
}
