package controllers_test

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
)

func TestOutputRuns(t *testing.T) {
	s := newSite(t)
	server := s.serverPod("staging")
	user, approver := s.caller("user", "staging", "use", time.Hour), s.caller("approver", "staging", "approve", time.Hour)
	start := func(request run.Request) (string, error) {
		return server.StartRun(user, protocol.StartRun{Request: request, Commit: commit})
	}
	read := func(ctx context.Context, name string, sensitive bool) error {
		return errorOf(server.Artifact(ctx, protocol.ArtifactPath(name, run.FirstPlan, run.OutputsArtifact(sensitive))))
	}
	grant := func(capabilities string, check func() error) {
		s.must(s.patch("", &v1alpha1.McpEnvironment{}, "staging", "spec: {capabilities: ["+capabilities+"]}"))
		mcptest.Eventually(t, check)
	}
	finish := func(name string, sensitive bool) *v1alpha1.McpRun {
		job := s.jobPod(name + "-plan-1")
		report, _ := json.Marshal(run.Report{Format: run.Format})
		s.must(job.claim())
		s.refuses("outputs that were not asked for", job.upload(run.OutputsArtifact(!sensitive), "{}"), "may not store")
		s.must(errors.Join(job.upload(run.OutputsArtifact(sensitive), "{}"), job.upload(run.ReportArtifact, string(report)), job.retry(job.Finish)))
		return s.awaitRun(name, v1alpha1.PhaseSucceeded, "Read the outputs")
	}

	s.refuses("outputsOf for a plan", errorOf(start(run.Request{Operation: run.Plan, OutputsOf: run.OfUnit})), "needs the operation Output")
	plain, err := start(run.Request{Operation: run.Output})
	s.must(err)
	s.refuses("another subject", s.patch("", &v1alpha1.McpRun{}, plain, "spec: {outputsOf: Dependencies}"), "cannot be changed")
	if r := finish(plain, false); r.Status.Plan != nil {
		t.Errorf("an Output run has the plan %+v", r.Status.Plan)
	}
	s.refuses("redacted outputs", read(user, plain, false), "")

	asking := run.Request{Operation: run.Output, IncludeSensitive: true}
	s.refuses("sensitive outputs without the grant", errorOf(start(asking)), `"sensitive" capability`)
	var secret string
	grant("exec, sensitive", func() (err error) {
		secret, err = start(asking)
		return err
	})
	r := finish(secret, true)
	s.refuses("sensitive outputs with the grant", read(user, secret, true), "")
	s.refuses("sensitive outputs for an approver", read(approver, secret, true), "holds secrets")
	grant("exec", func() error { return says(read(user, secret, true), "holds secrets") })

	s.age(r, time.Hour)
	mcptest.Eventually(t, func() error {
		if err := s.admin.Get(t.Context(), s.key(secret), &v1alpha1.McpRun{}); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("run %s is still there", secret), err)
		}
		return nil
	})
	if keys, err := plane.store.Keys(t.Context(), store.RunOf(r), run.FirstPlan); err != nil || len(keys) > 0 {
		t.Errorf("the store still has %v, %v", keys, err)
	}

	admitted := 0
	for ; err == nil && admitted < 100; admitted++ {
		_, err = start(run.Request{Operation: run.Output})
	}
	if s.refuses("a full queue", err, "waiting for outputs"); admitted <= 20 {
		t.Errorf("refused after %d runs", admitted-1)
	}
	plan, err := start(run.Request{Operation: run.Plan})
	s.must(err)
	s.awaitRun(plan, v1alpha1.PhasePlanning, "")
	mcptest.Eventually(t, func() error {
		if listed, err := server.Runs(user); err != nil || len(listed) != 1 || listed[0].Name != plan {
			return errors.Join(fmt.Errorf("listed %v, want only the plan", listed), err)
		}
		return nil
	})
}
