package run

import (
	"context"
	"fmt"
	"maps"
)

// PlanTransfer carries the artifacts of a Plan run, the source, to the Apply that takes them over.
type PlanTransfer interface {
	// ReadManifest returns the source's manifest.
	ReadManifest(ctx context.Context) ([]byte, error)
	// Copy gives the Apply one of the source's artifacts.
	Copy(ctx context.Context, name string) error
	// WriteManifest stores the Apply's manifest, and HasManifest reports whether that was done before.
	WriteManifest(ctx context.Context, data []byte) error
	HasManifest(ctx context.Context) (bool, error)
}

// ManifestError means that the source's manifest is not the one that its digest names, or is of another format.
type ManifestError struct{ error }

// TakeOver makes the saved plans that sourceDigest names those of the Apply, and
// returns their new digest. That digest covers the Apply's own name, so no approval
// of another run counts for it. The caller then deletes the source's PlansArtifact.
func TakeOver(ctx context.Context, transfer PlanTransfer, sourceDigest, apply string) (digest string, err error) {
	stored, err := transfer.ReadManifest(ctx)
	if err != nil {
		return "", err
	}
	source, err := ParseManifest(stored, sourceDigest)
	if err != nil {
		return "", ManifestError{err}
	}
	manifest := source.TakenOverBy(apply)
	data, digest, err := manifest.Encode()
	if err != nil {
		return "", err
	}

	// The manifest is stored last, so it shows that an earlier attempt copied everything.
	copied, err := transfer.HasManifest(ctx)
	if err != nil {
		return "", err
	}
	if copied {
		return digest, nil
	}
	for name := range manifest.Artifacts {
		if err := transfer.Copy(ctx, name); err != nil {
			return "", err
		}
	}
	if err := transfer.WriteManifest(ctx, data); err != nil {
		return "", err
	}
	return digest, nil
}

// TakenOverBy returns the manifest of the same plans as an Apply's own. It
// leaves out their JSON documents, which only a plan gives.
func (m Manifest) TakenOverBy(run string) Manifest {
	m.Run = run
	m.Operation = Apply
	m.Artifacts = maps.Clone(m.Artifacts)
	maps.DeleteFunc(m.Artifacts, func(name, _ string) bool { return IsPlanJSON(name) })
	return m
}

// UnreadablePlans is why an Apply fails that could not take over the plans of the named run.
func UnreadablePlans(name string, cause error) error {
	return fmt.Errorf("the plans of run %s cannot be read (%w); plan again", name, cause)
}
