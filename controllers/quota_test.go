package controllers_test

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/plugin/doctor"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// restrict makes the ResourceQuota or LimitRange "team", and does the quota controller's part, which the plane lacks.
func restrict(s *operatortest.Site, kind, spec string) {
	s.Must(s.Create("", fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: team}, spec: %s}", kind, spec)))
	if kind != "ResourceQuota" {
		return
	}
	var quota corev1.ResourceQuota
	s.Must(s.Admin.Get(s.T.Context(), s.Key("team"), &quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
	for name := range quota.Spec.Hard {
		quota.Status.Used[name] = resource.Quantity{}
	}
	s.Must(s.Admin.Status().Update(s.T.Context(), &quota))
}

// runDoctor returns what `kubectl mcpenv doctor staging` prints for a plain user. It always finds that no server runs.
func runDoctor(s *operatortest.Site) string {
	cluster, err := bridge.NewCluster(s.ConfigOf("user"), s.Namespace)
	s.Must(err)
	var out strings.Builder
	s.Refuses("doctor", doctor.Examine(s.T.Context(), cluster, "staging", &out), "problems found")
	return out.String()
}

// exampleJob is a plan Job of "staging", as the operator would make it.
func exampleJob(s *operatortest.Site) *batchv1.Job {
	var env v1alpha1.McpEnvironment
	s.Must(s.Admin.Get(s.T.Context(), s.Key("staging"), &env))
	return s.Builder.Job(&env, &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "example", UID: "example"},
		Status:     v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Name: "example", Stage: v1alpha1.StagePlan}},
	})
}

func tryPodOf(s *operatortest.Site, job *batchv1.Job) error {
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: job.Name}, Spec: job.Spec.Template.Spec}
	return s.Admin.Create(s.T.Context(), object, client.DryRunAll)
}

func TestAQuotaThatRefusesAJobIsNamedUntilItIsLifted(t *testing.T) {
	s := operatortest.NewSite(t)
	restrict(s, "ResourceQuota", "{hard: {count/jobs.batch: 0}}")
	mcptest.Eventually(t, func() error {
		return operatortest.Says(s.Admin.Create(t.Context(), exampleJob(s), client.DryRunAll), "exceeded quota")
	})
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Plan", "admin")))
	s.AwaitRun("r", v1alpha1.PhasePlanning, "exceeded quota: team, requested: count/jobs.batch=1")
	mcptest.Says(t, runDoctor(s), `PROBLEM  ResourceQuota "team" refuses every Job`, "PROBLEM  run r is held up")

	s.Must(s.Admin.DeleteAllOf(t.Context(), &corev1.ResourceQuota{}, client.InNamespace(s.Namespace)))
	s.AwaitRun("r", v1alpha1.PhasePlanning, "Planning round 1")
	mcptest.Omits(t, runDoctor(s), "quota", "held up")
}

func TestALimitRangeThatRefusesAPodIsNamedUntilThePodExists(t *testing.T) {
	s := operatortest.NewSite(t)
	restrict(s, "LimitRange", "{limits: [{type: Pod, max: {memory: 1Mi}}]}")
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Plan", "admin")))
	var job batchv1.Job
	mcptest.Eventually(t, func() error { return s.Admin.Get(t.Context(), s.Key("r-plan-1"), &job) })

	// This is the Job controller's part.
	var refusal error
	mcptest.Eventually(t, func() error {
		refusal = tryPodOf(s, &job)
		return operatortest.Says(refusal, "maximum memory usage per Pod is 1Mi")
	})
	s.Must(s.Admin.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: s.Namespace, Name: "refusal"},
		InvolvedObject: corev1.ObjectReference{Kind: "Job", Namespace: s.Namespace, Name: job.Name, UID: job.UID},
		Reason:         "FailedCreate", Message: "Error creating: " + refusal.Error(),
	}))
	s.AwaitRun("r", v1alpha1.PhasePlanning, refusal.Error())

	s.Must(s.Admin.DeleteAllOf(t.Context(), &corev1.LimitRange{}, client.InNamespace(s.Namespace)))
	mcptest.Eventually(t, func() error { return tryPodOf(s, &job) })
	s.JobPod("r-plan-1")
	s.AwaitRun("r", v1alpha1.PhasePlanning, "Planning round 1")
}

func TestDoctorJudgesAJobsPodAsTheAPIServerDoes(t *testing.T) {
	t.Parallel()
	const small = "{requests: {cpu: 100m, memory: 1Gi}}"
	const limited = "{requests: {cpu: 100m}, limits: {cpu: 1, memory: 1Gi}}"
	for claim, c := range map[string]struct {
		resources, kind, spec string
		// says is empty for a pod that is admitted.
		says string
	}{
		"the default requests count":   {"null", "ResourceQuota", "{hard: {requests.memory: 1Mi}}", "one needs requests.memory="},
		"a quota with room":            {limited, "ResourceQuota", "{hard: {pods: 1, memory: 1Gi, limits.cpu: 1, limits.ephemeral-storage: 1Ti, secrets: 0}}", ""},
		"a quota on pods":              {small, "ResourceQuota", "{hard: {pods: 0}}", "one needs pods=1"},
		"a quota that needs a limit":   {small, "ResourceQuota", "{hard: {limits.memory: 1Ti}}", "must specify limits.memory"},
		"a limit stands for a request": {limited, "ResourceQuota", "{hard: {memory: 512Mi}}", "one needs memory=1Gi"},
		"a quota of another scope":     {small, "ResourceQuota", "{hard: {pods: 0}, scopes: [Terminating]}", ""},
		"a quota of its scope":         {small, "ResourceQuota", "{hard: {pods: 0}, scopes: [NotTerminating, NotBestEffort]}", "one needs pods=1"},
		"a quota of another priority":  {small, "ResourceQuota", "{hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}", ""},
		"a range that fits":            {small, "LimitRange", "{limits: [{type: Container, min: {cpu: 100m}, max: {memory: 1Gi}}]}", ""},
		"a default under the request":  {small, "LimitRange", "{limits: [{type: Container, default: {memory: 512Mi}}]}", "over its default limit of 512Mi"},
		"a minimum":                    {small, "LimitRange", "{limits: [{type: Container, min: {cpu: 200m}}]}", "under its minimum of 200m"},
		"a maximum":                    {limited, "LimitRange", "{limits: [{type: Pod, max: {cpu: 500m}}]}", "limit on cpu of at most 500m"},
		"a ratio":                      {limited, "LimitRange", "{limits: [{type: Container, maxLimitRequestRatio: {cpu: 4}}]}", "at most 4 times"},
	} {
		t.Run(claim, func(t *testing.T) {
			s := operatortest.NewSite(t)
			s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {runner: {resources: "+c.resources+"}}"))
			restrict(s, c.kind, c.spec)
			if c.says == "" {
				mcptest.Says(t, runDoctor(s), "a Job fits")
				mcptest.Eventually(t, func() error { return tryPodOf(s, exampleJob(s)) })
				return
			}
			mcptest.Says(t, runDoctor(s), "PROBLEM  "+c.kind+` "team" refuses`, c.says)
			mcptest.Eventually(t, func() error { return operatortest.Says(tryPodOf(s, exampleJob(s)), `"example" is`) })
		})
	}
}
