package broker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"path"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run"
)

// seal stores the manifest of the plan as it now lies in the store. It returns
// the digest, and whether that covers saved plans.
func (s *Server) seal(ctx context.Context, r *v1alpha1.McpRun, reportHash string) (digest string, saved bool, err error) {
	step := stepOf(r.Status.Job)
	manifest := run.Manifest{
		Run:         string(r.UID),
		Round:       step.Round,
		Operation:   run.Operation(r.Spec.Operation),
		LockID:      r.Spec.LockID,
		Commit:      r.Status.Commit,
		Ref:         r.Spec.Ref,
		PatchDigest: r.Spec.PatchDigest,
		Setup:       r.Status.Job.SetupHash,
		// The report is not read again: the digest must cover the very one that status sums up.
		Artifacts: map[string]string{run.ReportArtifact: reportHash},
	}
	keys, err := s.Store.Keys(ctx, store.RunOf(r), step)
	if err != nil {
		return "", false, err
	}
	for _, key := range keys {
		if name := path.Base(key); run.IsStepArtifact(name) && name != run.ReportArtifact {
			sum := sha256.New()
			if err := s.Store.Get(ctx, key, sum); err != nil {
				return "", false, err
			}
			manifest.Artifacts[name] = run.FormatHash(sum.Sum(nil))
		}
	}
	data, digest, err := manifest.Encode()
	if err != nil {
		return "", false, err
	}
	return digest, manifest.Artifacts[run.PlansArtifact] != "", s.Store.Put(ctx, store.RunOf(r).Key(step, run.ManifestArtifact), bytes.NewReader(data))
}
