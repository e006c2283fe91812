package broker_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// outlasts requires that the broker asks a pod to try again while reads of the key break, and serves it afterwards.
func outlasts(p operatortest.Pod, key string, attempt func(context.Context) error) {
	p.Site.T.Helper()
	heal := p.Site.Strike(key, &operatortest.Fault{})
	err := attempt(p.Site.T.Context())
	if answer, ok := errors.AsType[*protocol.Error](err); !ok || answer.Status < http.StatusInternalServerError || !strings.Contains(answer.Message, "connection reset") {
		p.Site.T.Errorf("while reads of %s break: got %v", key, err)
	}
	heal()
	p.Site.Must(p.Retry(attempt))
}

func TestReadsThatBreakSpendNoApprovalAndInterruptNoApply(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Apply", "admin")))
	stored := store.RunOf(s.AwaitRun("r", v1alpha1.PhasePlanning, ""))
	plans := stored.Key(run.FirstPlan, run.PlansArtifact)
	planner := s.JobPod("r-plan-1")
	planner.UploadResults(operatortest.Creating("vpc", 1))
	outlasts(planner, plans, planner.Finish)
	s.Approve(s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, ""))

	applier := s.JobPod("r-apply-1")
	applier.UploadResults(operatortest.Creating("vpc", 1))
	outlasts(applier, plans, func(ctx context.Context) error { return applier.DownloadPlan(ctx, run.PlansArtifact, io.Discard) })
	outlasts(applier, stored.Key(run.Step{Round: 1, Stage: run.StageApply}, run.ReportArtifact), applier.Finish)
	s.AwaitRun("r", v1alpha1.PhaseSucceeded, "Applied")
}
