package broker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestOutputRuns(t *testing.T) {
	s := operatortest.NewSite(t)
	server := s.ServerPod("staging")
	user, approver := s.OpenSession("user", "staging", "use", time.Hour), s.OpenSession("approver", "staging", "approve", time.Hour)
	start := func(request run.Request) (string, error) {
		return server.StartRun(user, protocol.StartRun{Request: request, Commit: operatortest.Commit})
	}
	read := func(ctx context.Context, name string, sensitive bool) error {
		return operatortest.ErrorOf(server.Artifact(ctx, protocol.ArtifactPath(name, run.FirstPlan, run.OutputsArtifact(sensitive))))
	}
	grant := func(capabilities string, check func() error) {
		s.Must(s.Patch("", &v1alpha1.McpEnvironment{}, "staging", "spec: {capabilities: ["+capabilities+"]}"))
		mcptest.Eventually(t, check)
	}
	finish := func(name string, sensitive bool) *v1alpha1.McpRun {
		job := s.JobPod(name + "-plan-1")
		report, _ := json.Marshal(run.Report{Format: run.Format})
		s.Must(job.ClaimWork())
		s.Refuses("outputs that were not asked for", job.UploadText(run.OutputsArtifact(!sensitive), "{}"), "may not store")
		s.Must(errors.Join(job.UploadText(run.OutputsArtifact(sensitive), "{}"), job.UploadText(run.ReportArtifact, string(report)), job.Retry(job.Finish)))
		return s.AwaitRun(name, v1alpha1.PhaseSucceeded, "Read the outputs")
	}

	s.Refuses("outputsOf for a plan", operatortest.ErrorOf(start(run.Request{Operation: run.Plan, OutputsOf: run.OfUnit})), "needs the operation Output")
	plain, err := start(run.Request{Operation: run.Output})
	s.Must(err)
	s.Refuses("another subject", s.Patch("", &v1alpha1.McpRun{}, plain, "spec: {outputsOf: Dependencies}"), "cannot be changed")
	if r := finish(plain, false); r.Status.Plan != nil {
		t.Errorf("an Output run has the plan %+v", r.Status.Plan)
	}
	s.Refuses("redacted outputs", read(user, plain, false), "")

	asking := run.Request{Operation: run.Output, IncludeSensitive: true}
	s.Refuses("sensitive outputs without the grant", operatortest.ErrorOf(start(asking)), `"sensitive" capability`)
	var secret string
	grant("exec, sensitive", func() (err error) {
		secret, err = start(asking)
		return err
	})
	r := finish(secret, true)
	s.Refuses("sensitive outputs with the grant", read(user, secret, true), "")
	s.Refuses("sensitive outputs for an approver", read(approver, secret, true), "holds secrets")
	grant("exec", func() error { return operatortest.Says(read(user, secret, true), "holds secrets") })

	s.Age(r, time.Hour)
	mcptest.Eventually(t, func() error {
		if err := s.Admin.Get(t.Context(), s.Key(secret), &v1alpha1.McpRun{}); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("run %s is still there", secret), err)
		}
		return nil
	})
	if keys, err := s.Store.Keys(t.Context(), store.RunOf(r), run.FirstPlan); err != nil || len(keys) > 0 {
		t.Errorf("the store still has %v, %v", keys, err)
	}

	admitted := 0
	for ; err == nil && admitted < 100; admitted++ {
		_, err = start(run.Request{Operation: run.Output})
	}
	if s.Refuses("a full queue", err, "waiting for outputs"); admitted <= 20 {
		t.Errorf("refused after %d runs", admitted-1)
	}
	plan, err := start(run.Request{Operation: run.Plan})
	s.Must(err)
	s.AwaitRun(plan, v1alpha1.PhasePlanning, "")
	mcptest.Eventually(t, func() error {
		if listed, err := server.Runs(user); err != nil || len(listed) != 1 || listed[0].Name != plan {
			return errors.Join(fmt.Errorf("listed %v, want only the plan", listed), err)
		}
		return nil
	})
}
