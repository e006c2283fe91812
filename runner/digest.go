package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Seal adds the artifacts in dir to the manifest, writes it there, and returns
// its digest. In a cluster the broker does this, out of the repository's reach.
func Seal(dir string, manifest run.Manifest) (string, error) {
	return run.Seal(context.Background(), planDirectory(dir), &manifest)
}

// planDirectory is a run.StoredPlan that has a file for each artifact.
type planDirectory string

func (d planDirectory) Artifacts(context.Context) ([]string, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

func (d planDirectory) Hash(_ context.Context, artifact string) (string, error) {
	return hashFile(filepath.Join(string(d), artifact))
}

func (d planDirectory) WriteManifest(_ context.Context, data []byte) error {
	return os.WriteFile(filepath.Join(string(d), run.ManifestArtifact), data, 0o600)
}

// Approved is a round's plan that someone has approved.
type Approved struct {
	Request run.Request
	// Digest is what was approved.
	Digest string
	// Dir holds the plan's manifest, report and archive.
	Dir string
}

// verify checks the bytes against the digest, and returns the review that they hold.
func (a Approved) verify() (*run.Report, error) {
	manifestData, manifestErr := os.ReadFile(filepath.Join(a.Dir, run.ManifestArtifact))
	review, reviewErr := os.ReadFile(filepath.Join(a.Dir, run.ReportArtifact))
	plansHash, plansErr := hashFile(filepath.Join(a.Dir, run.PlansArtifact))
	if err := errors.Join(manifestErr, reviewErr, plansErr); err != nil {
		return nil, fmt.Errorf("read the saved plans: %w", err)
	}
	manifest, err := run.ParseManifest(manifestData, a.Digest)
	if err != nil {
		return nil, err
	}
	reviewErr = manifest.Verify(run.ReportArtifact, run.Hash(review))
	plansErr = manifest.Verify(run.PlansArtifact, plansHash)
	if err := errors.Join(reviewErr, plansErr); err != nil {
		return nil, err
	}
	return run.ParseReport(review)
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return run.FormatHash(sum.Sum(nil)), err
}
