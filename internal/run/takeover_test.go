package run_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
)

// memoryTransfer holds the artifacts of both runs by name.
type memoryTransfer struct{ source, apply map[string][]byte }

func (m memoryTransfer) ReadManifest(context.Context) ([]byte, error) {
	return m.source[run.ManifestArtifact], nil
}

func (m memoryTransfer) Copy(_ context.Context, name string) error {
	if m.source[name] == nil {
		return fs.ErrNotExist
	}
	m.apply[name] = m.source[name]
	return nil
}

func (m memoryTransfer) WriteManifest(_ context.Context, data []byte) error {
	m.apply[run.ManifestArtifact] = data
	return nil
}

func (m memoryTransfer) HasManifest(context.Context) (bool, error) {
	return m.apply[run.ManifestArtifact] != nil, nil
}

func savedPlans(t *testing.T) (transfer memoryTransfer, digest string) {
	source := map[string][]byte{}
	manifest := run.Manifest{Run: "plan", Round: 1, Operation: run.Plan, Commit: "c0ffee", Artifacts: map[string]string{}}
	for _, name := range []string{run.PlansArtifact, run.ReportArtifact, run.PlanJSONArtifact("vpc")} {
		source[name] = []byte(name)
		manifest.Artifacts[name] = run.Hash(source[name])
	}
	data, digest, err := manifest.Encode()
	if err != nil {
		t.Fatal(err)
	}
	source[run.ManifestArtifact] = data
	return memoryTransfer{source: source, apply: map[string][]byte{}}, digest
}

func TestATakeoverGivesThePlansANewDigestAndLeavesTheirJSON(t *testing.T) {
	transfer, sourceDigest := savedPlans(t)
	digest, err := run.TakeOver(t.Context(), transfer, sourceDigest, "apply")
	if err != nil {
		t.Fatal(err)
	}
	got, err := run.ParseManifest(transfer.apply[run.ManifestArtifact], digest)
	if err != nil {
		t.Fatal(err)
	}
	want := &run.Manifest{Format: run.Format, Run: "apply", Round: 1, Operation: run.Apply, Commit: "c0ffee", Artifacts: map[string]string{
		run.PlansArtifact:  run.Hash([]byte(run.PlansArtifact)),
		run.ReportArtifact: run.Hash([]byte(run.ReportArtifact)),
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the manifest differs (-want +got):\n%s", diff)
	}
	if names := slices.Sorted(maps.Keys(transfer.apply)); !slices.Equal(names, []string{run.ManifestArtifact, run.PlansArtifact, run.ReportArtifact}) {
		t.Errorf("the Apply has %v", names)
	}

	delete(transfer.source, run.PlansArtifact)
	if again, err := run.TakeOver(t.Context(), transfer, sourceDigest, "apply"); again != digest || err != nil {
		t.Errorf("a second attempt gives %q, %v", again, err)
	}
}

func TestATakeoverRefusesAnAlteredManifest(t *testing.T) {
	transfer, sourceDigest := savedPlans(t)
	transfer.source[run.ManifestArtifact] = append(transfer.source[run.ManifestArtifact], '\n')
	_, err := run.TakeOver(t.Context(), transfer, sourceDigest, "apply")
	if _, refused := errors.AsType[run.ManifestError](err); !refused || len(transfer.apply) > 0 {
		t.Errorf("got %v, and %d artifacts were copied", err, len(transfer.apply))
	}
}

func TestATakeoverThatLacksAnArtifactStoresNoManifest(t *testing.T) {
	transfer, sourceDigest := savedPlans(t)
	delete(transfer.source, run.PlansArtifact)
	_, err := run.TakeOver(t.Context(), transfer, sourceDigest, "apply")
	if !errors.Is(err, fs.ErrNotExist) || transfer.apply[run.ManifestArtifact] != nil {
		t.Errorf("got %v and the manifest %s", err, transfer.apply[run.ManifestArtifact])
	}
}
