package broker_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestTheDigestCoversTheLastUploadOfEachArtifact(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Apply", "admin")))
	planner := s.JobPod("r-plan-1")
	planner.UploadResults(operatortest.Creating("vpc", 1))
	plans, log := strings.Repeat("b", 1<<20), run.LogArtifact("vpc")
	s.Must(planner.UploadText(run.PlansArtifact, strings.Repeat("a", 1<<20)))
	s.Must(planner.UploadText(run.PlansArtifact, plans))
	s.Must(planner.UploadText(log, "planned"))
	s.Must(planner.UploadText(run.InterimArtifact, "no approval covers this"))
	s.Must(planner.Retry(planner.Finish))

	r := s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "")
	s.Approve(r)
	applier := s.JobPod("r-apply-1")
	s.Must(applier.ClaimWork())
	var data strings.Builder
	s.Must(applier.DownloadPlan(t.Context(), run.ManifestArtifact, &data))
	manifest, err := run.ParseManifest([]byte(data.String()), r.Status.Plan.Digest)
	s.Must(err)
	want := map[string]string{
		run.ReportArtifact: r.Status.Plan.ReviewHash,
		run.PlansArtifact:  run.Hash([]byte(plans)),
		log:                run.Hash([]byte("planned")),
	}
	if !maps.Equal(manifest.Artifacts, want) {
		t.Errorf("the digest covers %v, want %v", manifest.Artifacts, want)
	}
}
