//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// upgrade changes the chart's values, which are given as YAML.
func (s *site) upgrade(values string) {
	s.t.Helper()
	cmd := exec.Command("helm", "upgrade", "mcpenv", filepath.Join(mcptest.ProjectRoot(s.t), "charts", "mcpenv"), inSystem, "--reuse-values", "--force-conflicts", "--wait", "--values=-")
	cmd.Stdin = strings.NewReader(values)
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, out)
	}
}

func TestFaultTheChartIsUninstalled(t *testing.T) {
	slow(t)
	s := newScene(t)
	t.Cleanup(func() { s.hack("cluster", "install") })
	uninstall := exec.Command("helm", "uninstall", "mcpenv", inSystem, "--wait")
	if err := uninstall.Start(); err != nil {
		t.Fatal(err)
	}
	mcptest.Eventually(t, func() error {
		log, _ := s.try(admin, "", "logs", "job/mcpenv-drain", inSystem)
		return with(log, s.applying.Run+" is applying")
	})
	s.approve(s.waiting)
	s.release(s.applyPod)
	if err := uninstall.Wait(); err != nil {
		t.Fatal(err)
	}
	mcptest.Says(t, s.observe(s.applying).Phase, string(run.Succeeded))
	mcptest.Says(t, s.observe(s.waiting).Message, "being uninstalled")
	s.requireStored("applying", "applying_last")
	s.denied(admin, "must name the current digest and yourself", "annotate", "mcprun", s.waiting.Run, annotation("forged", "approve", s.waiting.Digest, "colleague"))

	s.hack("cluster", "install")
	s.reach(s.waiting, run.Succeeded)
	s.release(s.planPod)
	s.finish(s.planning, s.queued)
	s.requireStored(everyResource...)
	mcptest.Says(t, s.kubectl(agent, "mcpenv", "logs", s.applying.Run), "Apply complete!")
}

func TestFaultTheLeaderOfTwoReplicasWithABucketCrashes(t *testing.T) {
	slow(t)
	s := prepareScene(t)
	s.hack("fixtures", "state-clear", "operator")
	s.kubectl(admin, "create", "namespace", "e2e-unwatched")
	t.Cleanup(func() {
		s.hack("cluster", "install")
		s.kubectl(admin, "delete", "namespace", "e2e-unwatched")
	})
	s.upgrade(fmt.Sprintf(`
replicas: 2
watchNamespaces: [%s]
store: {url: "s3://state?prefix=operator/&region=us-east-1&endpoint=http://s3.fixtures.svc:8333&use_path_style=true&disable_https=true"}
env:
- {name: AWS_ACCESS_KEY_ID, value: fixture-write-id}
- {name: AWS_SECRET_ACCESS_KEY, value: fixture-write-secret}
- {name: AWS_EC2_METADATA_DISABLED, value: "true"}`, s.namespace))
	unwatched := &site{t: t, namespace: "e2e-unwatched"}
	unwatched.declare("staging", "")
	s.begin()

	leader := func() string {
		pod, _, _ := strings.Cut(s.kubectl(admin, "get", "lease", "mcpenv-operator", inSystem, "--output=jsonpath={.spec.holderIdentity}"), "_")
		return pod
	}
	first := leader()
	s.crash(first, inSystem)
	s.kubectl(admin, "delete", "pod", first, inSystem)
	s.carryOn()
	if leader() == first {
		t.Error("no other replica leads")
	}
	mcptest.Says(t, s.hack("fixtures", "state-list", "operator"), "report.json", "v1/audit/"+s.namespace)
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "audit", "staging"), s.applying.Run)
	unwatched.denied(admin, "watchNamespaces", "mcpenv", "doctor")
	unwatched.denied("system:serviceaccount:mcpenv-system:mcpenv-operator", "no", "auth", "can-i", "create", "jobs")
}
