package broker

import (
	"bytes"
	"context"
	"path"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run"
)

// seal stores the manifest of the plan as it now lies in the store. It returns
// the digest, and whether that covers saved plans.
func (s *Server) seal(ctx context.Context, r *v1alpha1.McpRun, reportHash string) (digest string, saved bool, err error) {
	plan := storedPlan{store: s.Store, run: store.RunOf(r), step: stepOf(r.Status.Job), reportHash: reportHash}
	manifest := &run.Manifest{
		Run:         string(r.UID),
		Round:       plan.step.Round,
		Operation:   run.Operation(r.Spec.Operation),
		LockID:      r.Spec.LockID,
		Commit:      r.Status.Commit,
		Ref:         r.Spec.Ref,
		PatchDigest: r.Spec.PatchDigest,
		Repair:      grant.RequestOf(r).Repair,
		Setup:       r.Status.Job.SetupHash,
	}
	digest, err = run.Seal(ctx, plan, manifest)
	if err != nil {
		return "", false, err
	}
	_, saved = manifest.Artifacts[run.PlansArtifact]
	return digest, saved, nil
}

// storedPlan is a run.StoredPlan in the operator's store.
type storedPlan struct {
	store *store.Store
	run   store.Run
	step  run.Step
	// reportHash is that of the report which status sums up. The digest must
	// cover that very report, so the store is not asked about it again.
	reportHash string
}

func (p storedPlan) Artifacts(ctx context.Context) ([]string, error) {
	keys, err := p.store.Keys(ctx, p.run, p.step)
	if err != nil {
		return nil, err
	}
	names := []string{run.ReportArtifact}
	for _, key := range keys {
		name := path.Base(key)
		if run.IsStepArtifact(name) && name != run.ReportArtifact {
			names = append(names, name)
		}
	}
	return names, nil
}

func (p storedPlan) Hash(ctx context.Context, artifact string) (string, error) {
	if artifact == run.ReportArtifact {
		return p.reportHash, nil
	}
	return p.store.Hash(ctx, p.run.Key(p.step, artifact))
}

func (p storedPlan) WriteManifest(ctx context.Context, data []byte) error {
	return p.store.Put(ctx, p.run.Key(p.step, run.ManifestArtifact), bytes.NewReader(data))
}
