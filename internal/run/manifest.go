package run

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// The artifacts that a step has at most one of.
const (
	ReportArtifact   = "report.json"
	PlansArtifact    = "plans.zip"
	ManifestArtifact = "manifest.json"
)

// InterimArtifact is a Report of the units that a Job has begun. It is no part of what is approved.
const InterimArtifact = "interim.json"

// IsInterim reports whether a Job sends the artifact while it works.
func IsInterim(name string) bool {
	return name == InterimArtifact || unitArtifact.MatchString(name) && strings.HasSuffix(name, ".log")
}

// PatchArtifact is a run's patch. It lies with the first plan, but no Job can store it.
const PatchArtifact = "patch.diff"

// ApprovedArtifacts are those of a plan that its apply needs.
var ApprovedArtifacts = []string{ManifestArtifact, ReportArtifact, PlansArtifact}

const rescuedSuffix = ".rescued.tfstate"

// LogArtifact names a unit's log.
func LogArtifact(unit string) string { return unitID(unit) + ".log" }

// PlanJSONArtifact names a unit's `show -json` document.
func PlanJSONArtifact(unit string) string { return unitID(unit) + ".plan.json" }

// RescuedArtifact names a state file that could not be pushed to its backend.
func RescuedArtifact(unit string) string { return unitID(unit) + rescuedSuffix }

// IsRescued reports whether the artifact is a rescued state file.
func IsRescued(name string) bool { return strings.HasSuffix(name, rescuedSuffix) }

// IsPlanJSON reports whether the artifact is a plan with its secrets in clear.
func IsPlanJSON(name string) bool { return strings.HasSuffix(name, ".plan.json") }

// IsRedacted reports whether the artifact may be shown to any caller.
func IsRedacted(name string) bool {
	return name == ReportArtifact || name == OutputsArtifact(false) || name == SchemasArtifact || IsInterim(name)
}

// IsSensitive reports whether the artifact may be shown to a caller who is granted secrets.
func IsSensitive(name string) bool { return IsPlanJSON(name) || name == OutputsArtifact(true) }

var unitArtifact = regexp.MustCompile(`^[0-9a-f]{24}\.(log|plan\.json|rescued\.tfstate)$`)

// IsStepArtifact reports whether the runner makes artifacts of this name.
func IsStepArtifact(name string) bool {
	return name == ReportArtifact || name == PlansArtifact || IsOutputs(name) || unitArtifact.MatchString(name)
}

// unitID keeps a path, which may hold any character, out of keys and URLs.
func unitID(unit string) string {
	sum := sha256.Sum256([]byte(unit))
	return hex.EncodeToString(sum[:12])
}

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
