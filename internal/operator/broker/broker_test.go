package broker_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestTheBrokerKnowsAServerByItsPod(t *testing.T) {
	s, ctx := operatortest.NewSite(t), t.Context()
	server := s.ServerPod("staging")
	if env, err := server.Environment(ctx); err != nil || env.Name != "staging" || env.Ref != "main" {
		t.Fatalf("got %+v, %v", env, err)
	}

	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: server.Object.Name}
	s.Refuses("a token for the API", operatortest.ErrorOf(s.BrokerClient("mcpenv-staging-server", nil, bound).Environment(ctx)), "not valid for the broker")
	s.Refuses("a token of no pod", operatortest.ErrorOf(s.BrokerClient("mcpenv-staging-server", []string{protocol.Audience}, nil).Environment(ctx)), "not bound to a pod")
	s.Refuses("a server that claims work", server.ClaimWork(), "belongs to no run")

	template := s.ServerTemplate("prod")
	template.Spec.ServiceAccountName = "mcpenv-staging-server"
	s.Refuses("the labels of another server", operatortest.ErrorOf(s.StartPod(template).Environment(ctx)), "does not have the server identity")
}

func TestAServerActsOnlyForLiveCallersOfItsOwnEnvironment(t *testing.T) {
	s := operatortest.NewSite(t)
	server := s.ServerPod("staging")
	user, approver := s.OpenSession("user", "staging", "use", time.Hour), s.OpenSession("approver", "staging", "approve", time.Hour)
	start := func(ctx context.Context, operation run.Operation) (string, error) {
		return server.StartRun(ctx, protocol.StartRun{Request: run.Request{Operation: operation}, Commit: operatortest.Commit})
	}
	s.Must(operatortest.ErrorOf(server.Caller(user)))
	name, err := start(user, run.Apply)
	s.Must(err)
	if r := s.AwaitRun(name, v1alpha1.PhasePlanning, ""); r.Spec.Requester != "user" {
		t.Errorf("the requester is %q", r.Spec.Requester)
	}

	s.Refuses("no caller", operatortest.ErrorOf(start(t.Context(), run.Plan)), "no live session")
	s.Refuses("a caller of another environment", operatortest.ErrorOf(start(s.OpenSession("user", "prod", "use", time.Hour), run.Plan)), "no live session")
	s.Refuses("an approver", operatortest.ErrorOf(start(approver, run.Plan)), `needs the verb "use"`)
	s.Refuses("what is not granted", operatortest.ErrorOf(start(user, run.Destroy)), `"destroy" capability`)

	s.PlannedRun("own", "staging")
	s.PlannedRun("foreign", "prod")
	read := func(name, artifact string) error {
		return operatortest.ErrorOf(server.Artifact(approver, protocol.ArtifactPath(name, run.Step{Round: 1, Stage: run.StagePlan}, artifact)))
	}
	s.Refuses("its own report", read("own", run.ReportArtifact), "")
	s.Refuses("its own saved plans", read("own", run.PlansArtifact), "holds secrets")
	s.Refuses("a path for a name", read("own", "../../x.log"), "no such artifact")
	s.Refuses("another environment's report", read("foreign", run.ReportArtifact), "has no run")
	s.Refuses("another environment's run", operatortest.ErrorOf(server.Run(user, "foreign")), "has no run")

	brief := s.OpenSession("user", "staging", "use", time.Second)
	mcptest.Eventually(t, func() error { return operatortest.Says(operatortest.ErrorOf(server.Caller(brief)), "no live session") })
	mcptest.Eventually(t, func() error {
		var sessions v1alpha1.McpSessionList
		s.Must(s.Admin.List(t.Context(), &sessions, client.InNamespace(s.Namespace)))
		if len(sessions.Items) != 3 {
			return fmt.Errorf("there are %d sessions, want the three that have not expired", len(sessions.Items))
		}
		return nil
	})

	admitted := 1
	for err = nil; err == nil && admitted < 100; admitted++ {
		_, err = start(user, run.Plan)
	}
	if s.Refuses("a full queue", err, "which is the limit"); admitted <= 20 {
		t.Errorf("refused after %d runs", admitted-1)
	}
}

func TestAJobsWorkGoesToOnePodOnce(t *testing.T) {
	s, ctx := operatortest.NewSite(t), t.Context()
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Apply", "admin")))
	planner, twin := s.JobPod("r-plan-1"), s.JobPod("r-plan-1")
	s.Refuses("an upload before the claim", planner.UploadText(run.ReportArtifact, ""), "has not claimed")
	s.Must(planner.ClaimWork())
	s.Refuses("the same pod again", planner.ClaimWork(), "")
	s.Refuses("a second pod", twin.ClaimWork(), "another pod has claimed")
	s.Refuses("its upload", twin.UploadText(run.ReportArtifact, ""), "has not claimed")
	s.Refuses("a Job that plays server", operatortest.ErrorOf(planner.Environment(ctx)), "not a server")
	s.Refuses("a manifest of the Job's own", planner.UploadText(run.ManifestArtifact, ""), "may not store")
	s.Refuses("an oversized report", planner.UploadText(run.ReportArtifact, strings.Repeat(" ", protocol.MaxReportBytes+1)), "over the limit")
	s.Refuses("a plan that reads plans", planner.DownloadPlan(ctx, run.PlansArtifact, io.Discard), "may not read")
	planner.Succeed()
	s.Refuses("an upload after the report", planner.UploadText(run.PlansArtifact, "others"), "no longer waits")

	r := s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "")
	s.Approve(r)
	applier, twin := s.JobPod("r-apply-1"), s.JobPod("r-apply-1")
	s.Refuses("the plan's pod", planner.ClaimWork(), "not of the current Job")
	s.Must(applier.ClaimWork())
	s.Refuses("a second apply pod", twin.ClaimWork(), "another pod has claimed")

	var data strings.Builder
	s.Must(applier.DownloadPlan(ctx, run.ManifestArtifact, &data))
	manifest, err := run.ParseManifest([]byte(data.String()), r.Status.Plan.Digest)
	s.Must(err)
	if manifest.Run != string(r.UID) || manifest.Commit != operatortest.Commit || manifest.Setup == "" || manifest.Verify(run.PlansArtifact, run.Hash([]byte("plans"))) != nil {
		t.Errorf("the digest covers %+v", manifest)
	}
}

func TestAJobTellsItsProgressAndLearnsOfACancellation(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Approve(s.PlannedRun("r", "staging"))
	applier := s.JobPod("r-apply-1")
	s.Must(applier.ClaimWork())
	tell := func(done int) (instruction protocol.Instruction) {
		s.Must(applier.Retry(func(ctx context.Context) (err error) {
			instruction, err = applier.ReportProgress(ctx, run.Progress{Done: done, Total: 100, Message: "vpc\n" + strings.Repeat("x", 5000)})
			return err
		}))
		return instruction
	}
	mcptest.Eventually(t, func() error {
		if tell(1).Cancel {
			t.Fatal("told to cancel")
		}
		if p := s.AwaitRun("r", v1alpha1.PhaseApplying, "").Status.Job.Progress; p == nil || p.Done != 1 || !strings.HasPrefix(p.Message, "vpc x") {
			return fmt.Errorf("the progress is %+v", p)
		}
		return nil
	})
	// Of reports in quick succession, one is soon left out.
	done := 1
	mcptest.Eventually(t, func() error {
		tell(done + 1)
		done += 2
		tell(done)
		if int(s.AwaitRun("r", v1alpha1.PhaseApplying, "").Status.Job.Progress.Done) == done {
			return fmt.Errorf("all %d reports were written", done)
		}
		return nil
	})

	s.Must(s.Patch("approver", &v1alpha1.McpRun{}, "r", "spec: {cancel: true}"))
	s.AwaitRun("r", v1alpha1.PhaseApplying, "Cancelling")
	if !tell(done).Cancel {
		t.Error("not told to cancel")
	}
	s.Must(applier.UploadText(run.ReportArtifact, `{"format": 1, "error": "interrupted half-way"}`))
	s.Must(applier.Retry(applier.Finish))
	s.AwaitRun("r", v1alpha1.PhaseCancelled, "interrupted half-way")
}
