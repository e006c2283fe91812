package controllers_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestEachIdentityAndTuningReachesOnlyItsOwnPods(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", operatortest.Environment("dev", `capabilities: [exec, apply],
  runner: {image: example.com/own:1, imagePullSecrets: [{name: pull}], timeout: 5m, scheduling: {tolerations: [{key: batch, operator: Exists}]}},
  server: {scheduling: {nodeSelector: {pool: small}}},
  identities: {
    plan: {podLabels: {azure.workload.identity/use: "true", mcpenv.dev/component: apply}, volumes: [{mountPath: /var/run/google, tokenAudience: sts.example.com}]},
    apply: {kubernetesToken: true, podAnnotations: {mcpenv.dev/broker-ca: forged}}}`)))
	s.PlannedRun("waiting", "dev")
	s.Approve(s.PlannedRun("r", "dev"))
	text := func(v any) string {
		data, _ := json.Marshal(v)
		return string(data)
	}
	// Each of these pods is admitted under the restricted level.
	server, apply := text(s.ServerPod("dev").Object), text(s.JobPod("r-apply-1").Object)
	var planJob batchv1.Job
	s.Must(s.Admin.Get(t.Context(), s.Key("r-plan-1"), &planJob))
	plan := text(planJob.Spec)

	for _, pod := range []string{server, plan, apply} {
		mcptest.Says(t, pod, "example.com/own:1", "copy-mcpenv", `"name":"pull"`)
	}
	mcptest.Says(t, server, `"pool":"small"`)
	mcptest.Says(t, plan, `"key":"batch"`, "azure.workload", "sts.example.com", `"activeDeadlineSeconds":300`, `"mcpenv.dev/component":"plan"`)
	mcptest.Says(t, apply, `"key":"batch"`, `"automountServiceAccountToken":true`)
	mcptest.Omits(t, server+apply, "azure.workload", "sts.example.com", "forged")
	mcptest.Omits(t, server+plan, `"automountServiceAccountToken":true`)

	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "dev", "spec: {runner: {image: example.com/own:2}}"))
	s.AwaitRun("waiting", v1alpha1.PhaseFailed, "changed during the run")
}

func TestAChildThatIsEditedIsPutRight(t *testing.T) {
	s := operatortest.NewSite(t)
	s.AwaitReason("staging", v1alpha1.ReasonServerStarting)
	s.Must(s.Patch("", &appsv1.Deployment{}, "mcpenv-staging-server", "spec: {template: {spec: {serviceAccountName: other}}}"))
	mcptest.EventuallySays(t, func() string { return s.ServerTemplate("staging").Spec.ServiceAccountName }, "mcpenv-staging-server")
}

// borrowed are the fields whose types are Kubernetes' own.
var borrowed = regexp.MustCompile(`\.(metadata|apiVersion|kind|env|envFrom|resources|nodeAffinity|tolerations|conditions|podSelector|namespaceSelector)$`)

func TestEveryFieldIsExplainedAndBounded(t *testing.T) {
	var check func(path string, field apiextensionsv1.JSONSchemaProps)
	check = func(path string, field apiextensionsv1.JSONSchemaProps) {
		bounded := map[string]bool{
			"string": field.MaxLength != nil || field.Enum != nil || field.Format != "",
			"array":  field.MaxItems != nil,
			"object": field.AdditionalProperties == nil || field.MaxProperties != nil,
		}
		if isBounded, needs := bounded[field.Type]; needs && !isBounded && (field.Type == "array" || !borrowed.MatchString(path)) {
			t.Errorf("%s has no bound", path)
		}
		if borrowed.MatchString(path) {
			return
		}
		if field.Description == "" && !strings.HasSuffix(path, "[]") {
			t.Errorf("%s has no description", path)
		}
		for name, inner := range field.Properties {
			check(path+"."+name, inner)
		}
		if field.Items != nil {
			check(path+"[]", *field.Items.Schema)
		}
	}
	files, _ := filepath.Glob("../config/crd/*.yaml")
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal([]byte(mcptest.Read(t, file)), &crd); err != nil {
			t.Fatal(err)
		}
		check(crd.Spec.Names.Kind, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
	if len(files) != 3 {
		t.Errorf("checked %v", files)
	}
}

func TestTheChartRefusesWrongValues(t *testing.T) {
	mcptest.Need(t, "helm")
	for values, words := range map[string]string{
		"replicas=2,store.url=gs://b,metrics.monitor.enabled=true": "McpenvDrifted",
		"proxy.url=http://p:3128,proxy.noProxy={a,b}":              "--no-proxy=a,b",
		"image.tag=20270101":       "example.com/mcpenv:20270101",
		"replicas=2":               "set store.url",
		"replica=2":                "'replica' not allowed",
		"store.url=file:///tmp":    "/store/url",
		"proxy.url=http://me:pw@p": "/proxy/url",
		"audit.retention=400d":     "/audit/retention",
	} {
		out, _ := exec.Command("helm", "template", "../charts/mcpenv", "--kube-version=1.34.0", "--set", "image.repository=example.com/mcpenv,"+values).CombinedOutput()
		if !strings.Contains(string(out), words) {
			t.Errorf("%s: %q is missing from %.300s", values, words, out)
		}
	}
}
