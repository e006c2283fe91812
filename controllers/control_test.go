package controllers_test

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// The schema names each field, so one that is added must be added there.
func TestNoFieldOfARunsSpecChangesButCancel(t *testing.T) {
	s := newSite(t)
	s.must(s.create("admin", runOf("r", "staging", "Apply", "admin")))
	values := map[reflect.Kind]string{reflect.String: "other", reflect.Slice: "[other]", reflect.Bool: "true", reflect.Int32: "2", reflect.Pointer: "{}"}
	special := map[string]string{"operation": "Destroy", "outputsOf": "Unit", "commit": strings.Repeat("a", 40), "patchDigest": run.Hash(nil)}
	for field := range reflect.TypeFor[v1alpha1.McpRunSpec]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		value, ok := special[name]
		if !ok {
			value = values[field.Type.Kind()]
		}
		if name != "cancel" {
			s.refuses(name, s.patch("", &v1alpha1.McpRun{}, "r", fmt.Sprintf("spec: {%s: %s}", name, value)), "cannot be changed")
		}
	}
	s.must(s.patch("admin", &v1alpha1.McpRun{}, "r", "spec: {cancel: true}"))
	for _, value := range []string{"false", "null"} {
		s.refuses(value, s.patch("admin", &v1alpha1.McpRun{}, "r", "spec: {cancel: "+value+"}"), "cannot be taken back")
	}
}

func TestWhoMayCancelARun(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: editor}, rules: [
  {apiGroups: [mcpenv.dev], resources: [mcpruns], verbs: [create, patch]},
  {apiGroups: [mcpenv.dev], resources: [mcpenvironments], verbs: [use]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: editor},
  roleRef: {kind: Role, name: editor}, subjects: [{kind: User, name: requester}, {kind: User, name: bystander}]}`))
	for _, user := range []string{"requester", "approver", "admin"} {
		mcptest.Eventually(t, func() error { return s.create("requester", runOf(user, "staging", "Plan", "requester")) })
		s.refuses("a bystander", s.patch("bystander", &v1alpha1.McpRun{}, user, "spec: {cancel: true}"), "may cancel it")
		s.must(s.patch(user, &v1alpha1.McpRun{}, user, "spec: {cancel: true}"))
		s.awaitRun(user, v1alpha1.PhaseCancelled, "was cancelled")
	}

	server, user := s.serverPod("staging"), s.caller("user", "staging", "use", time.Hour)
	s.must(errorOf(server.Caller(user)))
	name, err := server.StartRun(user, protocol.StartRun{Request: run.Request{Operation: run.Plan}, Commit: commit})
	s.must(err)
	late := s.jobPod(name + "-plan-1")
	s.refuses("another user", server.CancelRun(s.caller("admin", "staging", "use", time.Hour), name), "was requested by user")
	s.refuses("a session that only reads", server.CancelRun(s.caller("approver", "staging", "approve", time.Hour), name), `needs the verb "use"`)
	s.must(server.CancelRun(user, name))
	if late.claim() == nil {
		t.Error("the work of a cancelled run was given out")
	}
	s.awaitRun(name, v1alpha1.PhaseCancelled, "")
}

func TestAJobTellsItsProgressAndLearnsOfACancellation(t *testing.T) {
	s := newSite(t)
	s.approve(s.plannedRun("r", "staging"))
	applier := s.jobPod("r-apply-1")
	s.must(applier.claim())
	tell := func(done int) (instruction protocol.Instruction) {
		s.must(applier.retry(func(ctx context.Context) (err error) {
			instruction, err = applier.ReportProgress(ctx, run.Progress{Done: done, Total: 100, Message: "vpc\n" + strings.Repeat("x", 5000)})
			return err
		}))
		return instruction
	}
	mcptest.Eventually(t, func() error {
		if tell(1).Cancel {
			t.Fatal("told to cancel")
		}
		if p := s.awaitRun("r", v1alpha1.PhaseApplying, "").Status.Job.Progress; p == nil || p.Done != 1 || !strings.HasPrefix(p.Message, "vpc x") {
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
		if int(s.awaitRun("r", v1alpha1.PhaseApplying, "").Status.Job.Progress.Done) == done {
			return fmt.Errorf("all %d reports were written", done)
		}
		return nil
	})

	s.must(s.patch("approver", &v1alpha1.McpRun{}, "r", "spec: {cancel: true}"))
	s.awaitRun("r", v1alpha1.PhaseApplying, "Cancelling")
	if !tell(done).Cancel {
		t.Error("not told to cancel")
	}
	s.must(applier.upload(run.ReportArtifact, `{"format": 1, "error": "interrupted half-way"}`))
	s.must(applier.retry(applier.Finish))
	s.awaitRun("r", v1alpha1.PhaseCancelled, "interrupted half-way")
}

func (s *site) planRun(name, environment string) *v1alpha1.McpRun {
	s.must(s.create("admin", runOf(name, environment, "Plan", "admin")))
	s.jobPod(name + "-plan-1").succeed()
	return s.awaitRun(name, v1alpha1.PhaseSucceeded, "")
}

func (s *site) applySaved(name, environment, planRun string) {
	s.must(s.create("admin", strings.Replace(runOf(name, environment, "Apply", "admin"), "spec: {", "spec: {planRun: "+planRun+", ", 1)))
}

func (s *site) readPlans(r *v1alpha1.McpRun) error {
	return plane.store.Get(s.t.Context(), store.RunOf(r).Key(run.FirstPlan, run.PlansArtifact), io.Discard)
}

func TestSavedPlansMoveToOneRunUnderItsOwnDigest(t *testing.T) {
	s := newSite(t)
	planned := s.planRun("p", "staging")
	s.applySaved("a", "staging", "p")
	r := s.awaitRun("a", v1alpha1.PhaseAwaitingApproval, "")
	s.refuses("the Plan run's copy", s.readPlans(planned), "not in the store")
	s.applySaved("b", "staging", "p")
	s.awaitRun("b", v1alpha1.PhaseFailed, "used by run a")

	s.must(s.admin.Delete(t.Context(), planned))
	mcptest.Eventually(t, func() error { return says(s.admin.Get(t.Context(), s.key("p"), planned), "not found") })
	s.approve(r)
	applier := s.jobPod("a-apply-1")
	s.must(applier.claim())
	var manifestData, plans strings.Builder
	s.must(applier.DownloadPlan(t.Context(), run.ManifestArtifact, &manifestData))
	s.must(applier.DownloadPlan(t.Context(), run.PlansArtifact, &plans))
	manifest, err := run.ParseManifest([]byte(manifestData.String()), r.Status.Plan.Digest)
	s.must(err)
	s.must(manifest.Verify(run.PlansArtifact, run.Hash([]byte(plans.String()))))
	if manifest.Run != string(r.UID) || manifest.Operation != run.Apply || manifest.Commit != commit {
		t.Errorf("the digest covers %+v", manifest)
	}
}

func TestSavedPlansThatAreGoneEndTheRun(t *testing.T) {
	s := newSite(t)
	s.must(plane.store.Delete(t.Context(), store.RunOf(s.planRun("lost", "staging")).Key(run.FirstPlan, run.PlansArtifact)))
	s.applySaved("a", "staging", "lost")
	s.awaitRun("a", v1alpha1.PhaseFailed, "not in the store")

	s.must(s.create("admin", environment("brief", "capabilities: [exec, apply], approval: {expiresAfter: 1s}")))
	expired := s.planRun("expired", "brief")
	mcptest.Eventually(t, func() error { return says(s.readPlans(expired), "not in the store") })
	s.applySaved("b", "brief", "expired")
	s.awaitRun("b", v1alpha1.PhaseFailed, "expired at")
}
