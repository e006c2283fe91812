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
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// restrict makes the ResourceQuota or LimitRange "team", and does the quota controller's part, which the plane lacks.
func (s *site) restrict(kind, spec string) {
	s.must(s.create("", fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: team}, spec: %s}", kind, spec)))
	if kind != "ResourceQuota" {
		return
	}
	var quota corev1.ResourceQuota
	s.must(s.admin.Get(s.t.Context(), s.key("team"), &quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
	for name := range quota.Spec.Hard {
		quota.Status.Used[name] = resource.Quantity{}
	}
	s.must(s.admin.Status().Update(s.t.Context(), &quota))
}

// doctor returns what `kubectl mcpenv doctor staging` prints for a plain user. It always finds that no server runs.
func (s *site) doctor() string {
	cluster, err := bridge.NewCluster(configOf("user"), s.namespace)
	s.must(err)
	var out strings.Builder
	s.refuses("doctor", doctor.Examine(s.t.Context(), cluster, "staging", &out), "problems found")
	return out.String()
}

// exampleJob is a plan Job of "staging", as the operator would make it.
func (s *site) exampleJob() *batchv1.Job {
	var env v1alpha1.McpEnvironment
	s.must(s.admin.Get(s.t.Context(), s.key("staging"), &env))
	return plane.builder.Job(&env, &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "example", UID: "example"},
		Status:     v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Name: "example", Stage: v1alpha1.StagePlan}},
	})
}

func (s *site) tryPodOf(job *batchv1.Job) error {
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: job.Name}, Spec: job.Spec.Template.Spec}
	return s.admin.Create(s.t.Context(), object, client.DryRunAll)
}

func TestAQuotaThatRefusesAJobIsNamedUntilItIsLifted(t *testing.T) {
	s := newSite(t)
	s.restrict("ResourceQuota", "{hard: {count/jobs.batch: 0}}")
	mcptest.Eventually(t, func() error {
		return says(s.admin.Create(t.Context(), s.exampleJob(), client.DryRunAll), "exceeded quota")
	})
	s.must(s.create("admin", runOf("r", "staging", "Plan", "admin")))
	s.awaitRun("r", v1alpha1.PhasePlanning, "exceeded quota: team, requested: count/jobs.batch=1")
	mcptest.Says(t, s.doctor(), `PROBLEM  ResourceQuota "team" refuses every Job`, "PROBLEM  run r is held up")

	s.must(s.admin.DeleteAllOf(t.Context(), &corev1.ResourceQuota{}, client.InNamespace(s.namespace)))
	s.awaitRun("r", v1alpha1.PhasePlanning, "Planning round 1")
	mcptest.Omits(t, s.doctor(), "quota", "held up")
}

func TestALimitRangeThatRefusesAPodIsNamedUntilThePodExists(t *testing.T) {
	s := newSite(t)
	s.restrict("LimitRange", "{limits: [{type: Pod, max: {memory: 1Mi}}]}")
	s.must(s.create("admin", runOf("r", "staging", "Plan", "admin")))
	var job batchv1.Job
	mcptest.Eventually(t, func() error { return s.admin.Get(t.Context(), s.key("r-plan-1"), &job) })

	// This is the Job controller's part.
	var refusal error
	mcptest.Eventually(t, func() error {
		refusal = s.tryPodOf(&job)
		return says(refusal, "maximum memory usage per Pod is 1Mi")
	})
	s.must(s.admin.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: s.namespace, Name: "refusal"},
		InvolvedObject: corev1.ObjectReference{Kind: "Job", Namespace: s.namespace, Name: job.Name, UID: job.UID},
		Reason:         "FailedCreate", Message: "Error creating: " + refusal.Error(),
	}))
	s.awaitRun("r", v1alpha1.PhasePlanning, refusal.Error())

	s.must(s.admin.DeleteAllOf(t.Context(), &corev1.LimitRange{}, client.InNamespace(s.namespace)))
	mcptest.Eventually(t, func() error { return s.tryPodOf(&job) })
	s.jobPod("r-plan-1")
	s.awaitRun("r", v1alpha1.PhasePlanning, "Planning round 1")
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
			s := newSite(t)
			s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {runner: {resources: "+c.resources+"}}"))
			s.restrict(c.kind, c.spec)
			if c.says == "" {
				mcptest.Says(t, s.doctor(), "a Job fits")
				mcptest.Eventually(t, func() error { return s.tryPodOf(s.exampleJob()) })
				return
			}
			mcptest.Says(t, s.doctor(), "PROBLEM  "+c.kind+` "team" refuses`, c.says)
			mcptest.Eventually(t, func() error { return says(s.tryPodOf(s.exampleJob()), `"example" is`) })
		})
	}
}
