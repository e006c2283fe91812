package run

import (
	"crypto/sha256"
	"encoding/hex"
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
