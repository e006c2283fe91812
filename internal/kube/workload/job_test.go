package workload_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
)

func environmentWith(t *testing.T, spec string) *v1alpha1.McpEnvironment {
	t.Helper()
	var env v1alpha1.McpEnvironment
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: dev}, spec: {"+spec+"}}"), &env); err != nil {
		t.Fatal(err)
	}
	return &env
}

func TestAJobHasItsStagesIdentityAndOnlyAnApplyHasNoDeadline(t *testing.T) {
	type limits struct {
		Account         string
		Deadline, Grace int64
		Retries         int32
		APIToken        bool
	}
	const deployer = "runner: {timeout: 5m}, identities: {apply: {serviceAccountName: deployer}}"
	for claim, c := range map[string]struct {
		spec      string
		operation v1alpha1.Operation
		stage     v1alpha1.Stage
		want      limits
	}{
		"a plan":                {"", v1alpha1.OperationApply, v1alpha1.StagePlan, limits{Account: "mcpenv-dev-plan", Deadline: 7200}},
		"a plan with a timeout": {deployer, v1alpha1.OperationApply, v1alpha1.StagePlan, limits{Account: "mcpenv-dev-plan", Deadline: 300}},
		"reading outputs":       {deployer, v1alpha1.OperationOutput, v1alpha1.StagePlan, limits{Account: "mcpenv-dev-plan", Deadline: 600}},
		"an apply":              {deployer, v1alpha1.OperationApply, v1alpha1.StageApply, limits{Account: "deployer", Grace: 3600}},
	} {
		r := &v1alpha1.McpRun{
			Spec:   v1alpha1.McpRunSpec{Operation: c.operation},
			Status: v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Stage: c.stage}},
		}
		job := workload.Builder{}.Job(environmentWith(t, c.spec), r).Spec
		got := limits{
			Account:  job.Template.Spec.ServiceAccountName,
			Deadline: ptr.Deref(job.ActiveDeadlineSeconds, 0),
			Grace:    ptr.Deref(job.Template.Spec.TerminationGracePeriodSeconds, 0),
			Retries:  *job.BackoffLimit,
			APIToken: *job.Template.Spec.AutomountServiceAccountToken,
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", claim, diff)
		}
	}
}

func TestReferencesNameEachRequiredSecretAndConfigMapOnce(t *testing.T) {
	env := environmentWith(t, `source: {url: "https://git.example.com/infra.git", secretRef: {name: git}},
  env: [{name: A, value: a}, {name: B, valueFrom: {secretKeyRef: {name: optional, key: b, optional: true}}}],
  identities: {plan: {envFrom: [{configMapRef: {name: settings}}]}, apply: {envFrom: [{secretRef: {name: write}}]}}`)
	want := []workload.Reference{
		{Kind: "Secret", Name: "git", Component: workload.Server},
		{Kind: "ConfigMap", Name: "settings", Component: workload.Plan},
		{Kind: "Secret", Name: "write", Component: workload.Apply},
	}
	if diff := cmp.Diff(want, workload.References(env)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
