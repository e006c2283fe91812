package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// takeOverTimeout bounds a pass's copying of saved plans. What is copied by then stays so for the next pass.
const takeOverTimeout = 5 * time.Minute

// takesOverPlans reports whether the decided status has a plan that no Job of the run made.
func takesOverPlans(run *v1alpha1.McpRun, decided v1alpha1.McpRunStatus) bool {
	return decided.Plan != nil && run.Status.Plan == nil
}

// takeOver completes the decided status with the digest of the plans that it takes from source.
// If those are lost or altered, it returns the status of a failed run instead.
//
// This alone is done before the run's status is written, which needs the digest.
// It starts nothing, and may be done twice.
func (r *reconciler) takeOver(ctx context.Context, run, source *v1alpha1.McpRun, decided v1alpha1.McpRunStatus, now time.Time) (v1alpha1.McpRunStatus, error) {
	digest, err := r.movePlans(ctx, run, source)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAltered) {
		failure := unusable(runs.UnreadablePlans(run.Spec.PlanRun, err))
		return newDecision(run, facts{}, now).conclude(failure), nil
	}
	if err != nil {
		return decided, fmt.Errorf("take over the plans of run %s: %w", run.Spec.PlanRun, err)
	}
	decided.Plan.Digest = digest
	return decided, nil
}

// movePlans moves the saved plans of source to run, and returns their new digest.
func (r *reconciler) movePlans(ctx context.Context, run, source *v1alpha1.McpRun) (string, error) {
	if err := r.reservePlans(ctx, run, source); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, takeOverTimeout)
	defer cancel()
	transfer := storeTransfer{store: r.store, from: store.RunOf(source), to: store.RunOf(run)}
	digest, err := runs.TakeOver(ctx, transfer, source.Status.Plan.Digest, string(run.UID))
	if _, altered := errors.AsType[runs.ManifestError](err); altered {
		return "", fmt.Errorf("%s: %w", runs.ManifestArtifact, store.ErrAltered)
	}
	if err != nil {
		return "", err
	}
	return digest, r.store.Delete(ctx, transfer.from.Key(runs.FirstPlan, runs.PlansArtifact))
}

// reservePlans names the run in the status of source. That write is conditional, so only one run ever gets the plans.
func (r *reconciler) reservePlans(ctx context.Context, run, source *v1alpha1.McpRun) error {
	if source.Status.Plan.UsedBy != "" {
		// decide has seen that the name is this run's.
		return nil
	}
	source.Status.Plan.UsedBy = run.Name
	return r.Status().Update(ctx, source)
}

// storeTransfer is a PlanTransfer within the operator's store.
type storeTransfer struct {
	store    *store.Store
	from, to store.Run
}

func (t storeTransfer) ReadManifest(ctx context.Context) ([]byte, error) {
	var stored bytes.Buffer
	err := t.store.Get(ctx, t.from.Key(runs.FirstPlan, runs.ManifestArtifact), &stored)
	return stored.Bytes(), err
}

// Copy skips what is there, so that a takeover that was cut short goes on where it stopped.
func (t storeTransfer) Copy(ctx context.Context, name string) error {
	target := t.to.Key(runs.FirstPlan, name)
	copied, err := t.store.Exists(ctx, target)
	if err != nil || copied {
		return err
	}
	return t.store.Copy(ctx, t.from.Key(runs.FirstPlan, name), target)
}

func (t storeTransfer) WriteManifest(ctx context.Context, data []byte) error {
	return t.store.Put(ctx, t.to.Key(runs.FirstPlan, runs.ManifestArtifact), bytes.NewReader(data))
}

// HasManifest reads the manifest through, so that a damaged one is an error.
func (t storeTransfer) HasManifest(ctx context.Context) (bool, error) {
	err := t.store.Get(ctx, t.to.Key(runs.FirstPlan, runs.ManifestArtifact), io.Discard)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
