//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// scene is an environment with one run in each phase, so that a fault strikes them all.
// Each run applies the unit that is named after its phase.
type scene struct {
	*site
	c                                   *mcptest.Client
	queued, planning, waiting, applying mcptest.Result
	planPod, applyPod                   string
}

// recorded is a resource whose creation the ledger notes, as a cloud would.
func recorded(name, after string) string {
	return fmt.Sprintf(`
resource "terraform_data" %q {
  depends_on = [%s]
  provisioner "local-exec" { command = "wget -qO- --post-data %[1]s http://git.fixtures.svc/ledger/$STATE_PREFIX" }
}`, name, after)
}

// everyResource is what the four runs of a scene create.
var everyResource = []string{"applying", "applying_last", "planning", "queued", "waiting"}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := prepareScene(t)
	s.begin()
	return s
}

func prepareScene(t *testing.T) *scene {
	t.Helper()
	files := unit("queued", "", recorded("queued", ""))
	maps.Copy(files, unit("planning", `inputs = { held = run_cmd("sh", "-c", "`+hold+`") }`, recorded("planning", "")))
	maps.Copy(files, unit("waiting", "", recorded("waiting", "")))
	maps.Copy(files, unit("applying", "", strings.Replace(heldApply, "{", "{\n  depends_on = [terraform_data.applying]", 1)+
		recorded("applying", "")+recorded("applying_last", "terraform_data.held")))
	s := &scene{site: newSite(t, files)}
	s.hack("fixtures", "ledger-clear", s.namespace)
	return s
}

func (s *scene) begin() {
	s.t.Helper()
	s.c = s.serve(`allowedCommands: ["sh -c *"]`)

	s.waiting, s.applying = s.start("waiting"), s.start("applying")
	s.waiting, s.applying = s.reach(s.waiting, run.AwaitingApproval), s.reach(s.applying, run.AwaitingApproval)
	s.planning = s.start("planning")
	s.planPod = s.heldPod("plan")
	s.approve(s.applying)
	s.applyPod = s.heldPod("apply")
	s.queued = s.start("queued")
	s.says(s.queued, "to finish applying")
}

func (s *scene) start(unit string) mcptest.Result {
	return s.c.Call("apply", mcptest.Args{"working_dir": unit, "wait_seconds": 0})
}

// reach waits for the phase, asking the API server alone. It fails as soon as the run ends in another.
func (s *site) reach(r mcptest.Result, phase run.Phase) mcptest.Result {
	s.t.Helper()
	mcptest.Eventually(s.t, func() error {
		r = s.observe(r)
		if r.Phase != "" && r.Phase != string(phase) && run.Phase(r.Phase).Ended() {
			s.t.Fatalf("run %s ended as %s, want %s: %s", r.Run, r.Phase, phase, r.Message)
		}
		return with(r.Phase+": "+r.Message, string(phase)+":")
	})
	return r
}

func (s *scene) says(r mcptest.Result, words string) {
	s.t.Helper()
	mcptest.EventuallySays(s.t, func() string { return s.observe(r).Message }, words)
}

func (s *site) observe(r mcptest.Result) mcptest.Result {
	var found v1alpha1.McpRun
	s.get(&found, "mcprun", r.Run)
	r.Phase = string(found.Status.Phase)
	if ready := meta.FindStatusCondition(found.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		r.Message = ready.Message
	}
	if plan := found.Status.Plan; plan != nil {
		r.Digest = plan.Digest
	}
	return r
}

// finish approves runs by annotation, which needs no server, and requires that they succeed.
func (s *scene) finish(runs ...mcptest.Result) {
	s.t.Helper()
	for _, r := range runs {
		r = s.reach(r, run.AwaitingApproval)
		s.kubectl(reviewer, "annotate", "mcprun", r.Run, annotation("a", "approve", r.Digest, reviewer))
	}
	for _, r := range runs {
		s.reach(r, run.Succeeded)
	}
}

// carryOn lets the held pods go, and requires that all four runs end as if nothing had happened.
func (s *scene) carryOn() {
	s.t.Helper()
	s.release(s.planPod)
	s.release(s.applyPod)
	s.reach(s.applying, run.Succeeded)
	s.reach(s.planning, run.AwaitingApproval)
	s.reach(s.queued, run.AwaitingApproval)
	if now := s.reach(s.waiting, run.AwaitingApproval); now.Digest != s.waiting.Digest {
		s.t.Errorf("the waiting run's digest changed from %s to %s", s.waiting.Digest, now.Digest)
	}
	s.requireStored("applying", "applying_last")
	s.finish(s.waiting, s.planning, s.queued)
	s.requireStored(everyResource...)
}

// requireCreated requires that these resources were created, each once, and no other.
func (s *scene) requireCreated(resources ...string) {
	s.t.Helper()
	var got []string
	for line := range strings.Lines(s.hack("fixtures", "ledger", s.namespace)) {
		got = append(got, strings.Fields(line)[1])
	}
	if slices.Sort(got); !slices.Equal(got, resources) {
		s.t.Errorf("created: %v, want %v", got, resources)
	}
}

// requireStored also requires that each is in its unit's state, and that no lock is left.
func (s *scene) requireStored(resources ...string) {
	s.t.Helper()
	s.requireCreated(resources...)
	for _, name := range resources {
		mcptest.Says(s.t, s.state(strings.TrimSuffix(name, "_last")), `"name":"`+name+`"`)
	}
	mcptest.Omits(s.t, s.stateKeys(), "tflock")
}

// crash ends a pod's program with no chance to clean up, and the kernel then
// sends SIGKILL to its children. The first process ignores a SIGKILL from inside its container.
func (s *site) crash(pod string, flags ...string) {
	s.t.Helper()
	stops := func() string {
		return s.kubectl(admin, slices.Concat([]string{"get", "pod", pod}, flags,
			[]string{"--output=jsonpath={.status.phase} {.status.containerStatuses[0].restartCount}"})...)
	}
	before := stops()
	// exec may die with the pod.
	_, _ = s.try(admin, "", slices.Concat([]string{"exec", pod}, flags, []string{"--", "kill", "-QUIT", "1"})...)
	mcptest.Eventually(s.t, func() error { return without(stops(), before) })
}

const inSystem = "--namespace=mcpenv-system"

func (s *site) crashOperator() {
	s.t.Helper()
	s.crash(s.kubectl(admin, "get", "pods", inSystem, "--selector=app.kubernetes.io/name=mcpenv-operator", "--output=jsonpath={.items[0].metadata.name}"), inSystem)
}

// patchOperator changes the operator's Deployment and waits for it.
func (s *site) patchOperator(patch string) {
	s.t.Helper()
	s.kubectl(admin, "patch", "deployment/mcpenv-operator", inSystem, "--field-manager=faults", "--patch", patch)
	s.kubectl(admin, "rollout", "status", "deployment/mcpenv-operator", inSystem, "--timeout=3m")
}

// takeAway makes a fixture server drop this site's requests, until the function that it returns is called.
func (s *site) takeAway(server string) (giveBack func()) {
	s.hack("fixtures", "away", server, s.namespace)
	giveBack = func() { s.hack("fixtures", "back", server, s.namespace) }
	s.t.Cleanup(giveBack)
	return giveBack
}
