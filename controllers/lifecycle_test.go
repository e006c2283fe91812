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
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestAnEnvironmentIsReadyWhenItsServerAnswersWithTheCurrentSource(t *testing.T) {
	s, ctx := operatortest.NewSite(t), t.Context()
	server := s.ServerPod("staging")
	env, err := server.Environment(ctx)
	s.Must(err)
	report := func(r protocol.SourceReport) error {
		r.SourceHash = env.SourceHash
		return server.Retry(func(ctx context.Context) error { return server.ReportSource(ctx, r) })
	}
	s.Must(report(protocol.SourceReport{Reason: v1alpha1.ReasonRefNotFound, Message: "no such ref"}))
	if conditions := s.AwaitReason("staging", v1alpha1.ReasonRefNotFound).Status.Conditions; len(conditions) != 2 || conditions[1].Type != v1alpha1.ConditionStalled {
		t.Errorf("want Stalled too: %+v", conditions)
	}
	s.Must(report(protocol.SourceReport{Commit: operatortest.Commit}))
	mcptest.Says(t, s.AwaitReason("staging", v1alpha1.ReasonServerStarting).Status.Conditions[0].Message, "Deployment")

	var deployment appsv1.Deployment
	s.Must(s.Admin.Get(ctx, s.Key("mcpenv-staging-server"), &deployment))
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	server.Object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	deployment.ResourceVersion = "" // the operator may have written since
	s.Must(s.Admin.Status().Update(ctx, &deployment))
	s.Must(s.Admin.Status().Update(ctx, server.Object))
	if status := s.AwaitReason("staging", v1alpha1.ReasonServing).Status; len(status.Conditions) != 1 || status.ServerPod != server.Object.Name || status.ShortCommit != operatortest.Commit[:7] {
		t.Errorf("the status is %+v", status)
	}

	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {source: {path: elsewhere}}"))
	if status := s.AwaitReason("staging", v1alpha1.ReasonServerStarting).Status; status.ShortCommit != "" {
		t.Errorf("the old source's commit is still shown: %+v", status)
	}
	s.Refuses("a report on the old source", report(protocol.SourceReport{Commit: operatortest.Commit}), "has changed")
}

func TestADeletedChildIsMadeAgain(t *testing.T) {
	s := operatortest.NewSite(t)
	for _, child := range []client.Object{&appsv1.Deployment{}, &corev1.Service{}, &corev1.ServiceAccount{}} {
		get := func() error { return s.Admin.Get(t.Context(), s.Key("mcpenv-staging-server"), child) }
		mcptest.Eventually(t, get)
		s.Must(s.Admin.Delete(t.Context(), child))
		mcptest.Eventually(t, get)
	}
}

func TestAnEnvironmentAppliesOneRunAtATime(t *testing.T) {
	s := operatortest.NewSite(t)
	runs := []*v1alpha1.McpRun{s.PlannedRun("a", "staging"), s.PlannedRun("b", "staging"), s.PlannedRun("elsewhere", "prod")}
	for _, r := range runs {
		s.Approve(r)
	}
	s.AwaitRun("elsewhere", v1alpha1.PhaseApplying, "")
	var first, second string
	mcptest.Eventually(t, func() error {
		for _, r := range runs[:2] {
			s.Must(s.Admin.Get(t.Context(), s.Key(r.Name), r))
			if r.Status.Phase == v1alpha1.PhaseApplying {
				first, second = r.Name, map[string]string{"a": "b", "b": "a"}[r.Name]
				return nil
			}
		}
		return fmt.Errorf("neither applies: %+v", runs[0].Status)
	})
	s.AwaitRun(second, v1alpha1.PhaseAwaitingApproval, "waiting for run "+first)
	s.Must(s.Create("admin", operatortest.RunOf("plan", "staging", "Plan", "admin")))
	s.AwaitRun("plan", v1alpha1.PhaseQueued, first)

	s.JobPod(first + "-apply-1").Succeed()
	s.AwaitRun(first, v1alpha1.PhaseSucceeded, "")
	s.AwaitRun(second, v1alpha1.PhaseApplying, "")
}

func TestAPlanExpires(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("admin", operatortest.Environment("brief", "capabilities: [exec, apply], approval: {expiresAfter: 1s}")))
	s.Must(s.Create("admin", operatortest.RunOf("r", "brief", "Apply", "admin")))
	s.JobPod("r-plan-1").Succeed()
	s.AwaitRun("r", v1alpha1.PhaseExpired, "start another run")
}

func TestAChangeOfIdentityEndsAWaitingRun(t *testing.T) {
	s := operatortest.NewSite(t)
	s.PlannedRun("r", "staging")
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {identities: {apply: {env: [{name: AWS_PROFILE, value: prod}]}}}"))
	s.AwaitRun("r", v1alpha1.PhaseFailed, "changed during the run")
}

func TestAWaitingRunDoesNotHoldUpItsNamespacesDeletion(t *testing.T) {
	s := operatortest.NewSite(t)
	s.PlannedRun("r", "staging")
	s.Must(s.Admin.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
	mcptest.Eventually(t, func() error {
		return operatortest.Says(s.Create("", operatortest.Environment("late", "")), "being terminated")
	})

	env := s.AwaitReason("staging", v1alpha1.ReasonServerStarting)
	s.Must(s.Admin.Delete(t.Context(), env))
	mcptest.Eventually(t, func() error { return operatortest.Says(s.Admin.Get(t.Context(), s.Key("staging"), env), "not found") })
}
