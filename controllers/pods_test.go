package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/session"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// pod stands in for a container: it is a real Pod with a real token, and the test is its program.
type pod struct {
	*protocol.Client
	*site
	object *corev1.Pod
}

func (s *site) startPod(template corev1.PodTemplateSpec) pod {
	s.t.Helper()
	object := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	object.Namespace, object.GenerateName = s.namespace, "pod-"
	s.must(s.admin.Create(s.t.Context(), object))
	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: object.Name, UID: object.UID}
	return pod{s.brokerClient(object.Spec.ServiceAccountName, []string{protocol.Audience}, bound), s, object}
}

func (s *site) brokerClient(account string, audiences []string, bound *authenticationv1.BoundObjectReference) *protocol.Client {
	s.t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, BoundObjectRef: bound}}
	mcptest.Eventually(s.t, func() error {
		return s.admin.SubResource("token").Create(s.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: account}}, request)
	})
	dir := mcptest.Write(s.t, s.t.TempDir(), mcptest.Files{"ca": plane.builder.BrokerCA, "token": request.Status.Token})
	c, err := protocol.NewClient(plane.builder.BrokerURL, filepath.Join(dir, "ca"), filepath.Join(dir, "token"))
	s.must(err)
	return c
}

func (s *site) serverTemplate(environment string) corev1.PodTemplateSpec {
	var deployment appsv1.Deployment
	mcptest.Eventually(s.t, func() error {
		return s.admin.Get(s.t.Context(), s.key(workload.Name(environment, workload.Server)), &deployment)
	})
	return deployment.Spec.Template
}

func (s *site) serverPod(environment string) pod { return s.startPod(s.serverTemplate(environment)) }

func (s *site) jobPod(name string) pod {
	var job batchv1.Job
	mcptest.Eventually(s.t, func() error { return s.admin.Get(s.t.Context(), s.key(name), &job) })
	job.Spec.Template.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	return s.startPod(job.Spec.Template)
}

// caller opens a session, and returns a context that acts in it.
func (s *site) caller(user, environment, verb string, lifetime time.Duration) context.Context {
	token, created := session.New(s.namespace, environment, verb, authenticationv1.UserInfo{Username: user}, lifetime)
	s.must(as(user).Create(s.t.Context(), created))
	return protocol.WithCaller(s.t.Context(), token)
}

// retry retries as a pod does.
func (p pod) retry(attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	return protocol.Retry(ctx, attempt)
}

func (p pod) claim() error {
	return p.retry(func(ctx context.Context) error {
		_, err := p.Claim(ctx)
		return err
	})
}

func (p pod) upload(name, content string) error {
	file := filepath.Join(mcptest.Write(p.t, p.t.TempDir(), mcptest.Files{name: content}), name)
	return p.retry(func(ctx context.Context) error { return p.Upload(ctx, file) })
}

// succeed reports one unit with one change.
func (p pod) succeed() {
	p.t.Helper()
	report, _ := json.Marshal(run.Report{Format: run.Format, Units: []run.Unit{
		{Path: "vpc", Result: run.ResultSucceeded, Diff: &run.Diff{Resources: []run.Change{{Address: "a.b", Actions: []string{"create"}}}}},
	}})
	p.must(p.claim())
	p.must(p.upload(run.PlansArtifact, "plans"))
	p.must(p.upload(run.ReportArtifact, string(report)))
	p.must(p.retry(p.Finish))
}

// plannedRun returns a run that awaits approval.
func (s *site) plannedRun(name, environment string) *v1alpha1.McpRun {
	s.t.Helper()
	s.must(s.create("admin", runOf(name, environment, "Apply", "admin")))
	s.jobPod(name + "-plan-1").succeed()
	return s.awaitRun(name, v1alpha1.PhaseAwaitingApproval, "")
}

func (s *site) approve(r *v1alpha1.McpRun) {
	s.must(s.patch("approver", &v1alpha1.McpRun{}, r.Name, fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/a: approve %s by approver}}", r.Status.Plan.Digest)))
}

func (s *site) awaitReason(environment, reason string) *v1alpha1.McpEnvironment {
	s.t.Helper()
	var env *v1alpha1.McpEnvironment
	mcptest.Eventually(s.t, func() error {
		env = &v1alpha1.McpEnvironment{}
		s.must(s.admin.Get(s.t.Context(), s.key(environment), env))
		if len(env.Status.Conditions) == 0 || env.Status.Conditions[0].Reason != reason || env.Status.ObservedGeneration != env.Generation {
			return fmt.Errorf("environment %s is not %s: %+v", environment, reason, env.Status)
		}
		return nil
	})
	return env
}
