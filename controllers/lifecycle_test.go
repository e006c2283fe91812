package controllers_test

import (
	"context"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAnEnvironmentIsReadyWhenItsServerAnswersWithTheCurrentSource(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	server := s.serverPod("staging")
	env, err := server.Environment(ctx)
	s.must(err)
	report := func(r protocol.SourceReport) error {
		r.SourceHash = env.SourceHash
		return server.retry(func(ctx context.Context) error { return server.ReportSource(ctx, r) })
	}
	s.must(report(protocol.SourceReport{Reason: v1alpha1.ReasonRefNotFound, Message: "no such ref"}))
	if conditions := s.awaitReason("staging", v1alpha1.ReasonRefNotFound).Status.Conditions; len(conditions) != 2 || conditions[1].Type != v1alpha1.ConditionStalled {
		t.Errorf("want Stalled too: %+v", conditions)
	}
	s.must(report(protocol.SourceReport{Commit: commit}))
	mcptest.Says(t, s.awaitReason("staging", v1alpha1.ReasonServerStarting).Status.Conditions[0].Message, "Deployment")

	var deployment appsv1.Deployment
	s.must(s.admin.Get(ctx, s.key("mcpenv-staging-server"), &deployment))
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	server.object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	deployment.ResourceVersion = "" // the operator may have written since
	s.must(s.admin.Status().Update(ctx, &deployment))
	s.must(s.admin.Status().Update(ctx, server.object))
	if status := s.awaitReason("staging", v1alpha1.ReasonServing).Status; len(status.Conditions) != 1 || status.ServerPod != server.object.Name || status.ShortCommit != commit[:7] {
		t.Errorf("the status is %+v", status)
	}

	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {source: {path: elsewhere}}"))
	if status := s.awaitReason("staging", v1alpha1.ReasonServerStarting).Status; status.ShortCommit != "" {
		t.Errorf("the old source's commit is still shown: %+v", status)
	}
	s.refuses("a report on the old source", report(protocol.SourceReport{Commit: commit}), "has changed")
}

func TestADeletedChildIsMadeAgain(t *testing.T) {
	s := newSite(t)
	for _, child := range []client.Object{&appsv1.Deployment{}, &corev1.Service{}, &corev1.ServiceAccount{}} {
		get := func() error { return s.admin.Get(t.Context(), s.key("mcpenv-staging-server"), child) }
		mcptest.Eventually(t, get)
		s.must(s.admin.Delete(t.Context(), child))
		mcptest.Eventually(t, get)
	}
}

func TestAnEnvironmentAppliesOneRunAtATime(t *testing.T) {
	s := newSite(t)
	runs := []*v1alpha1.McpRun{s.plannedRun("a", "staging"), s.plannedRun("b", "staging"), s.plannedRun("elsewhere", "prod")}
	for _, r := range runs {
		s.approve(r)
	}
	s.awaitRun("elsewhere", v1alpha1.PhaseApplying, "")
	var first, second string
	mcptest.Eventually(t, func() error {
		for _, r := range runs[:2] {
			s.must(s.admin.Get(t.Context(), s.key(r.Name), r))
			if r.Status.Phase == v1alpha1.PhaseApplying {
				first, second = r.Name, map[string]string{"a": "b", "b": "a"}[r.Name]
				return nil
			}
		}
		return fmt.Errorf("neither applies: %+v", runs[0].Status)
	})
	s.awaitRun(second, v1alpha1.PhaseAwaitingApproval, "waiting for run "+first)
	s.must(s.create("admin", runOf("plan", "staging", "Plan", "admin")))
	s.awaitRun("plan", v1alpha1.PhaseQueued, first)

	s.jobPod(first + "-apply-1").succeed()
	s.awaitRun(first, v1alpha1.PhaseSucceeded, "")
	s.awaitRun(second, v1alpha1.PhaseApplying, "")
}

func TestAPlanExpires(t *testing.T) {
	s := newSite(t)
	s.must(s.create("admin", environment("brief", "capabilities: [exec, apply], approval: {expiresAfter: 1s}")))
	s.must(s.create("admin", runOf("r", "brief", "Apply", "admin")))
	s.jobPod("r-plan-1").succeed()
	s.awaitRun("r", v1alpha1.PhaseExpired, "start another run")
}

func TestAChangeOfIdentityEndsAWaitingRun(t *testing.T) {
	s := newSite(t)
	s.plannedRun("r", "staging")
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {identities: {apply: {env: [{name: AWS_PROFILE, value: prod}]}}}"))
	s.awaitRun("r", v1alpha1.PhaseFailed, "changed during the run")
}

func TestAWaitingRunDoesNotHoldUpItsNamespacesDeletion(t *testing.T) {
	s := newSite(t)
	s.plannedRun("r", "staging")
	s.must(s.admin.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	mcptest.Eventually(t, func() error { return says(s.create("", environment("late", "")), "being terminated") })

	env := s.awaitReason("staging", v1alpha1.ReasonServerStarting)
	s.must(s.admin.Delete(t.Context(), env))
	mcptest.Eventually(t, func() error { return says(s.admin.Get(t.Context(), s.key("staging"), env), "not found") })
}
