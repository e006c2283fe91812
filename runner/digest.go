package runner

import (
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
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	manifest.Artifacts = map[string]string{}
	for _, entry := range entries {
		if manifest.Artifacts[entry.Name()], err = hashFile(filepath.Join(dir, entry.Name())); err != nil {
			return "", err
		}
	}
	data, digest, err := manifest.Encode()
	if err != nil {
		return "", err
	}
	return digest, os.WriteFile(filepath.Join(dir, run.ManifestArtifact), data, 0o600)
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
	if err := errors.Join(manifest.Verify(run.ReportArtifact, run.Hash(review)), manifest.Verify(run.PlansArtifact, plansHash)); err != nil {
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
