package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Manifest is everything that an approval covers. Its hash is the digest.
type Manifest struct {
	Format int `json:"format"`
	// Run is unique for all time: a McpRun's UID.
	Run       string    `json:"run"`
	Round     int       `json:"round"`
	Operation Operation `json:"operation"`
	Commit    string    `json:"commit,omitempty"`
	// Ref and PatchDigest are the request's.
	Ref         string `json:"ref,omitempty"`
	PatchDigest string `json:"patch_digest,omitempty"`
	LockID      string `json:"lock_id,omitempty"`
	// Repair is the request's too. What extra_arguments add to it is in the report.
	Repair
	// Setup is a hash of the source, the identities and the image.
	Setup string `json:"setup,omitempty"`
	// Artifacts holds the hash of each artifact of the plan, by name.
	Artifacts map[string]string `json:"artifacts"`
}

// Encode returns the manifest's bytes and their digest.
func (m Manifest) Encode() (data []byte, digest string, err error) {
	m.Format = Format
	data, err = json.Marshal(m)
	return data, Hash(data), err
}

// StoredPlan is a round's plan where an executor keeps it: in a directory, or in the operator's store.
type StoredPlan interface {
	// Artifacts names all that an approval is to cover.
	Artifacts(ctx context.Context) ([]string, error)
	// Hash returns the hash of an artifact's stored bytes, spelt as FormatHash does.
	Hash(ctx context.Context, artifact string) (string, error)
	// WriteManifest stores the manifest beside the artifacts.
	WriteManifest(ctx context.Context, data []byte) error
}

// Seal sets the manifest's Artifacts to those of the plan, stores the manifest with them, and returns its digest.
func Seal(ctx context.Context, plan StoredPlan, manifest *Manifest) (digest string, err error) {
	names, err := plan.Artifacts(ctx)
	if err != nil {
		return "", err
	}
	manifest.Artifacts = map[string]string{}
	for _, name := range names {
		hash, err := plan.Hash(ctx, name)
		if err != nil {
			return "", err
		}
		manifest.Artifacts[name] = hash
	}
	data, digest, err := manifest.Encode()
	if err != nil {
		return "", err
	}
	return digest, plan.WriteManifest(ctx, data)
}

// ParseManifest decodes a manifest, if it is the one that digest names.
func ParseManifest(data []byte, digest string) (*Manifest, error) {
	if Hash(data) != digest {
		return nil, alteredError(ManifestArtifact)
	}
	var m Manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("decode the manifest: %w", err)
	}
	if m.Format != Format {
		return nil, fmt.Errorf("the plan has format %d and this program reads format %d; plan again", m.Format, Format)
	}
	return &m, nil
}

// Verify checks an artifact's hash against the manifest.
func (m *Manifest) Verify(name, hash string) error {
	if hash != m.Artifacts[name] {
		return alteredError(name)
	}
	return nil
}

func alteredError(name string) error {
	return fmt.Errorf("the saved plan was altered after planning (%s does not match the digest); nothing was applied, plan again", name)
}

// Hash returns "sha256:" and the hash in hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return FormatHash(sum[:])
}

// FormatHash spells a SHA-256 sum as Hash does.
func FormatHash(sum []byte) string { return "sha256:" + hex.EncodeToString(sum) }

// PatchDigest names a run's patch. It is empty for none.
func PatchDigest(patch []byte) string {
	if len(patch) == 0 {
		return ""
	}
	return Hash(patch)
}
