//go:build e2e

package e2e

import (
	"maps"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// heldParts waits until each part of the run's plan has a pod that runs hold, and returns those, the first pod last.
func (s *site) heldParts(r mcptest.Result) (pods []string) {
	s.t.Helper()
	mcptest.Eventually(s.t, func() error {
		var found v1alpha1.McpRun
		if s.get(&found, "mcprun", r.Run); found.Status.Job == nil || len(found.Status.Job.Shards) == 0 {
			return with(string(found.Status.Phase), "a split plan")
		}
		pods = []string{found.Status.Job.Pod}
		for _, shard := range found.Status.Job.Shards {
			if _, err := s.shell(shard.Pod, "test -e /tmp/held"); err != nil {
				return err
			}
			if shard.Pod != found.Status.Job.Pod {
				pods = append([]string{shard.Pod}, pods...)
			}
		}
		return nil
	})
	return pods
}

func TestALargePlanIsSplitOverPodsAndHasOneDigest(t *testing.T) {
	t.Parallel()
	// A pod that is held cannot take the other's part.
	const held = "terraform {\n  before_hook \"held\" {\n    commands = [\"plan\"]\n    execute = [\"sh\", \"-c\", \"" + hold + "\"]\n  }\n}\n"
	const echo = "variable \"value\" { default = \"made\" }\noutput \"value\" { value = var.value }"
	files := unit("split/a", held, echo)
	maps.Copy(files, unit("split/b", held+`dependencies { paths = ["../a"] }`, echo))
	maps.Copy(files, unit("split/c", "dependency \"a\" { config_path = \"../a\" }\ninputs = dependency.a.outputs", echo))
	s := newSite(t, files)
	c := s.serve("allowedCommands: [\"sh -c *\"]\nrunner: {split: {unitsPerPod: 2}}")
	start := func() mcptest.Result { return c.Call("apply", mcptest.Args{"working_dir": "split", "wait_seconds": 0}) }

	lost := start()
	s.crash(s.heldParts(lost)[0])
	mcptest.Says(t, s.awaitEnd(lost, run.Failed), "did not report")

	r := start()
	pods := s.heldParts(r)
	var job batchv1.Job
	if s.get(&job, "job", r.Run+"-plan-1"); len(pods) != 2 || *job.Spec.CompletionMode != batchv1.IndexedCompletion {
		t.Fatalf("want two pods of an Indexed Job, got %v", pods)
	}
	for _, pod := range pods {
		s.release(pod)
	}
	s.reach(r, run.AwaitingApproval)
	r = c.Call("get_run", mcptest.Args{"run": r.Run})
	if r.Unit("c").Deferred == "" || r.Unit("b").Deferred != "" {
		t.Errorf("want only c deferred: %s", r.Text)
	}
	mcptest.Says(t, c.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log, "--- a, round 1", "--- b, round 1")
	mcptest.Omits(t, s.inOperator("ls "+s.stored(r)), "shard")
	s.kubectl(admin, "wait", "job", job.Name, "--for=condition=Complete", "--timeout=3m")

	s.approve(r)
	mcptest.EventuallySays(t, func() string { return c.Call("get_run", mcptest.Args{"run": r.Run}).Text }, `"phase":"AwaitingApproval","round":2`)
	s.approve(r)
	outcome(c, r, run.Succeeded)
	for name := range strings.FieldsSeq("a b c") {
		mcptest.Says(t, s.state("split/"+name), `"made"`)
	}
}
