//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// A test that strikes the operator is not parallel: a cluster has one.

func TestFaultTheOperatorAndTheServerCrashAndTheApplyPodIsDuplicated(t *testing.T) {
	s := newScene(t)
	s.crashOperator()
	s.crash(s.serverPod())

	// As a restore from a backup would: the same Job again, beside the first one's pod.
	var job batchv1.Job
	s.get(&job, "job", s.applying.Run+"-apply-1")
	s.kubectl(admin, "delete", "job", job.Name, "--cascade=orphan")
	job.ObjectMeta = metav1.ObjectMeta{Name: job.Name, Labels: job.Labels, OwnerReferences: job.OwnerReferences}
	job.Spec.Selector, job.Status = nil, batchv1.JobStatus{}
	delete(job.Spec.Template.Labels, batchv1.ControllerUidLabel)
	delete(job.Spec.Template.Labels, "controller-uid")
	manifest, _ := json.Marshal(job)
	s.apply(string(manifest))
	s.kubectl(admin, "wait", "job", job.Name, "--for=condition=Failed", "--timeout=3m")
	mcptest.Says(t, s.logs("job/"+job.Name), "another pod has claimed")

	s.carryOn()
	outcome(s.c, s.applying, run.Succeeded)
}

func TestFaultJobsFinishAndAnApprovalComesWhileTheOperatorIsAway(t *testing.T) {
	slow(t)
	s := newScene(t)
	t.Cleanup(func() { s.patchOperator(`{"spec":{"replicas":1}}`) })
	s.patchOperator(`{"spec":{"replicas":0}}`)
	s.kubectl(admin, "wait", "--for=delete", "pods", inSystem, "--selector=app.kubernetes.io/name=mcpenv-operator", "--timeout=3m")
	s.release(s.planPod)
	s.release(s.applyPod)
	s.kubectl(reviewer, "annotate", "mcprun", s.waiting.Run, annotation("a", "approve", s.waiting.Digest, reviewer))
	for _, pod := range []string{s.planPod, s.applyPod} {
		mcptest.EventuallySays(t, func() string { return s.logs(pod) }, "finished")
	}
	s.requireStored("applying", "applying_last")

	s.patchOperator(`{"spec":{"replicas":1}}`)
	s.reach(s.applying, run.Succeeded)
	s.reach(s.waiting, run.Succeeded)
	s.finish(s.planning, s.queued)
	s.requireStored(everyResource...)
}

func TestFaultTheChartIsUpgraded(t *testing.T) {
	slow(t)
	s := newScene(t)
	t.Cleanup(func() { s.hack("cluster", "install") })
	s.upgrade("resources: {requests: {cpu: 60m}}")
	s.reach(s.waiting, run.AwaitingApproval)
	s.reach(s.planning, run.Planning)

	// Another image ends the runs whose plans it did not make, and leaves the apply alone.
	repository, tag, _ := strings.Cut(s.hack("cluster", "load", "mcpenv"), ":")
	s.upgrade(fmt.Sprintf("image: {repository: %q, tag: %q}", repository, tag))
	for _, r := range []mcptest.Result{s.waiting, s.planning} {
		mcptest.Says(t, s.reach(r, run.Failed).Message, "changed during the run")
	}
	s.kubectl(admin, "mcpenv", "cancel", s.queued.Run)
	s.release(s.applyPod)
	s.reach(s.applying, run.Succeeded)
	s.requireStored("applying", "applying_last")
}

func TestFaultTheStoreIsFull(t *testing.T) {
	slow(t)
	// A tmpfs is the one volume here that has a size.
	const volume = `{"spec":{"template":{"spec":{"volumes":[{"name":"store","emptyDir":%s,"persistentVolumeClaim":%s}]}}}}`
	system := &site{t: t, namespace: "mcpenv-system"}
	t.Cleanup(func() { system.patchOperator(fmt.Sprintf(volume, "null", `{"claimName":"mcpenv-store"}`)) })
	system.patchOperator(fmt.Sprintf(volume, `{"medium":"Memory","sizeLimit":"16Mi"}`, "null"))
	s := newScene(t)
	mcptest.Says(t, s.inOperator("cat /dev/zero 2>&1 >/var/lib/mcpenv/filler || true"), "No space left")

	s.release(s.planPod)
	s.release(s.applyPod)
	for _, r := range []mcptest.Result{s.planning, s.applying} {
		mcptest.EventuallySays(t, func() string {
			return s.kubectl(admin, "get", "mcprun", r.Run, "--output=jsonpath={.status.job.progress.message}")
		}, "no space left")
	}
	s.requireStored("applying", "applying_last")
	s.inOperator("rm /var/lib/mcpenv/filler")
	s.carryOn()
}

func TestFaultTheServerPodIsDeleted(t *testing.T) {
	slow(t)
	t.Parallel()
	s := newScene(t)
	s.kubectl(admin, "delete", "pod", s.serverPod(), "--force", "--grace-period=0")
	s.carryOn()
	outcome(s.c, s.applying, run.Succeeded)
}

func TestFaultTheJobPodsAreEvicted(t *testing.T) {
	slow(t)
	t.Parallel()
	s := newScene(t)
	// This takes the finished pod of the waiting run too.
	s.kubectl(admin, "delete", "pods", "--selector", v1alpha1.LabelRun)
	s.reach(s.planning, run.Failed)
	s.reach(s.applying, run.Failed)
	s.requireStored("applying")
	s.finish(s.waiting, s.queued)
	s.requireStored("applying", "queued", "waiting")
}

func TestFaultTheJobPodsAreKilled(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	var lock struct{ ID string }
	if err := json.Unmarshal([]byte(s.hack("fixtures", "state-get", s.namespace+"/staging/applying/tofu.tfstate.tflock")), &lock); err != nil || lock.ID == "" {
		t.Fatalf("the apply holds no lock: %v", err)
	}
	s.crash(s.planPod)
	s.crash(s.applyPod)
	mcptest.Says(t, s.reach(s.planning, run.Failed).Message, "did not report")
	s.reach(s.applying, run.Interrupted)
	s.says(s.applying, lock.ID)
	s.finish(s.waiting, s.queued)
	s.requireCreated("applying", "queued", "waiting")

	s.says(s.applying, "is gone; release it with")
	mcptest.Says(t, s.kubectl(agent, "mcpenv", "logs", s.applying.Run), "applying | terraform_data.applying: Creation complete")
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "doctor"), lock.ID)
	unlock := regexp.MustCompile(`staging-unlock-\w+`).FindString(s.kubectl(admin, "mcpenv", "unlock", "staging", lock.ID))
	mcptest.Says(t, s.stateKeys(), "tflock")
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "approve", unlock), "releases the lock "+lock.ID)
	s.reach(mcptest.Result{Run: unlock}, run.Succeeded)
	mcptest.Omits(t, s.stateKeys(), "tflock")
}

func TestFaultTheEnvironmentIsDeleted(t *testing.T) {
	slow(t)
	t.Parallel()
	s := newScene(t)
	s.kubectl(admin, "delete", "mcpenv", "staging", "--wait=false")
	mcptest.Eventually(t, func() error { return with(s.awaitCondition("staging", v1alpha1.ReasonDeleting), "to finish applying") })
	mcptest.Eventually(t, func() error {
		return without(s.kubectl(admin, "get", "mcpruns", "--output=jsonpath={.items[*].status.phase}"), "Planning")
	})
	s.release(s.applyPod)
	s.kubectl(admin, "wait", "--for=delete", "mcpenv/staging", "--timeout=3m")
	s.requireStored("applying", "applying_last")
}

func TestFaultGitIsAway(t *testing.T) {
	slow(t)
	t.Parallel()
	s := newScene(t)
	giveBack := s.takeAway("git")
	s.c.Refused("plan", mcptest.Args{"working_dir": "queued"}, "git.fixtures.svc")
	mcptest.Says(t, s.c.Call("discover", nil).Text, "queued")

	// The pods that have their checkout need git no more. Those that come later do nothing.
	s.release(s.planPod)
	s.release(s.applyPod)
	s.reach(s.applying, run.Succeeded)
	s.reach(s.planning, run.AwaitingApproval)
	s.approve(s.waiting)
	for _, r := range []mcptest.Result{s.queued, s.waiting} {
		mcptest.Says(t, s.reach(r, run.Failed).Message, "git.fixtures.svc")
	}
	giveBack()
	s.finish(s.planning, s.start("queued"))
	s.requireStored("applying", "applying_last", "planning", "queued")
}

func TestFaultS3IsAway(t *testing.T) {
	slow(t)
	t.Parallel()
	s := newScene(t)
	uid := s.kubectl(admin, "get", "mcprun", s.applying.Run, "--output=jsonpath={.metadata.uid}")
	giveBack := s.takeAway("s3")
	s.release(s.planPod)
	s.release(s.applyPod)
	mcptest.Says(t, s.reach(s.applying, run.Failed).Message, "is rescued")
	s.reach(s.planning, run.Failed)
	s.reach(s.queued, run.Failed)
	giveBack()

	rescued := s.inOperator(`mcpenv-operator rescued "$(mcpenv-operator rescued | grep ` + uid + `)"`)
	mcptest.Says(t, regexp.MustCompile(`\s`).ReplaceAllString(rescued, ""), `"name":"applying"`, `"name":"applying_last"`)
	s.finish(s.waiting)
	s.requireCreated("applying", "applying_last", "waiting")
}
