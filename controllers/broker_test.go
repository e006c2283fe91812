package controllers_test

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
)

func errorOf[T any](_ T, err error) error { return err }

func TestTheBrokerKnowsAServerByItsPod(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	server := s.serverPod("staging")
	if env, err := server.Environment(ctx); err != nil || env.Name != "staging" || env.Ref != "main" {
		t.Fatalf("got %+v, %v", env, err)
	}

	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: server.object.Name}
	s.refuses("a token for the API", errorOf(s.brokerClient("mcpenv-staging-server", nil, bound).Environment(ctx)), "not valid for the broker")
	s.refuses("a token of no pod", errorOf(s.brokerClient("mcpenv-staging-server", []string{protocol.Audience}, nil).Environment(ctx)), "not bound to a pod")
	s.refuses("a server that claims work", server.claim(), "belongs to no run")

	template := s.serverTemplate("prod")
	template.Spec.ServiceAccountName = "mcpenv-staging-server"
	s.refuses("the labels of another server", errorOf(s.startPod(template).Environment(ctx)), "does not have the server identity")
}

func TestAServerActsOnlyForLiveCallersOfItsOwnEnvironment(t *testing.T) {
	s := newSite(t)
	server := s.serverPod("staging")
	user, approver := s.caller("user", "staging", "use", time.Hour), s.caller("approver", "staging", "approve", time.Hour)
	start := func(ctx context.Context, operation run.Operation) (string, error) {
		return server.StartRun(ctx, protocol.StartRun{Request: run.Request{Operation: operation}, Commit: commit})
	}
	s.must(errorOf(server.Caller(user)))
	name, err := start(user, run.Apply)
	s.must(err)
	if r := s.awaitRun(name, v1alpha1.PhasePlanning, ""); r.Spec.Requester != "user" {
		t.Errorf("the requester is %q", r.Spec.Requester)
	}

	s.refuses("no caller", errorOf(start(t.Context(), run.Plan)), "no live session")
	s.refuses("a caller of another environment", errorOf(start(s.caller("user", "prod", "use", time.Hour), run.Plan)), "no live session")
	s.refuses("an approver", errorOf(start(approver, run.Plan)), `needs the verb "use"`)
	s.refuses("what is not granted", errorOf(start(user, run.Destroy)), `"destroy" capability`)

	s.plannedRun("own", "staging")
	s.plannedRun("foreign", "prod")
	read := func(name, artifact string) error {
		return errorOf(server.Artifact(approver, protocol.ArtifactPath(name, run.Step{Round: 1, Stage: run.StagePlan}, artifact)))
	}
	s.refuses("its own report", read("own", run.ReportArtifact), "")
	s.refuses("its own saved plans", read("own", run.PlansArtifact), "holds secrets")
	s.refuses("a path for a name", read("own", "../../x.log"), "no such artifact")
	s.refuses("another environment's report", read("foreign", run.ReportArtifact), "has no run")
	s.refuses("another environment's run", errorOf(server.Run(user, "foreign")), "has no run")

	brief := s.caller("user", "staging", "use", time.Second)
	mcptest.Eventually(t, func() error { return says(errorOf(server.Caller(brief)), "no live session") })
	mcptest.Eventually(t, func() error {
		var sessions v1alpha1.McpSessionList
		s.must(s.admin.List(t.Context(), &sessions, client.InNamespace(s.namespace)))
		if len(sessions.Items) != 3 {
			return fmt.Errorf("there are %d sessions, want the three that have not expired", len(sessions.Items))
		}
		return nil
	})

	admitted := 1
	for err = nil; err == nil && admitted < 100; admitted++ {
		_, err = start(user, run.Plan)
	}
	if s.refuses("a full queue", err, "which is the limit"); admitted <= 20 {
		t.Errorf("refused after %d runs", admitted-1)
	}
}

func TestAJobsWorkGoesToOnePodOnce(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.must(s.create("admin", runOf("r", "staging", "Apply", "admin")))
	planner, twin := s.jobPod("r-plan-1"), s.jobPod("r-plan-1")
	s.refuses("an upload before the claim", planner.upload(run.ReportArtifact, ""), "has not claimed")
	s.must(planner.claim())
	s.refuses("the same pod again", planner.claim(), "")
	s.refuses("a second pod", twin.claim(), "another pod has claimed")
	s.refuses("its upload", twin.upload(run.ReportArtifact, ""), "has not claimed")
	s.refuses("a Job that plays server", errorOf(planner.Environment(ctx)), "not a server")
	s.refuses("a manifest of the Job's own", planner.upload(run.ManifestArtifact, ""), "may not store")
	s.refuses("an oversized report", planner.upload(run.ReportArtifact, strings.Repeat(" ", protocol.MaxReportBytes+1)), "over the limit")
	s.refuses("a plan that reads plans", planner.DownloadPlan(ctx, run.PlansArtifact, io.Discard), "may not read")
	planner.succeed()
	s.refuses("an upload after the report", planner.upload(run.PlansArtifact, "others"), "no longer waits")

	r := s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, "")
	s.approve(r)
	applier, twin := s.jobPod("r-apply-1"), s.jobPod("r-apply-1")
	s.refuses("the plan's pod", planner.claim(), "not of the current Job")
	s.must(applier.claim())
	s.refuses("a second apply pod", twin.claim(), "another pod has claimed")

	var data strings.Builder
	s.must(applier.DownloadPlan(ctx, run.ManifestArtifact, &data))
	manifest, err := run.ParseManifest([]byte(data.String()), r.Status.Plan.Digest)
	s.must(err)
	if manifest.Run != string(r.UID) || manifest.Commit != commit || manifest.Setup == "" || manifest.Verify(run.PlansArtifact, run.Hash([]byte("plans"))) != nil {
		t.Errorf("the digest covers %+v", manifest)
	}
}
