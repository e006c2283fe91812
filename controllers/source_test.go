package controllers_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func (s *site) editEnvironment(name, patch string) {
	s.t.Helper()
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, name, patch))
}

// awaitCheckoutName waits for the name in force and for the operator's record of the default.
func (s *site) awaitCheckoutName(environment, name, record string) {
	s.t.Helper()
	mcptest.Eventually(s.t, func() error {
		var env v1alpha1.McpEnvironment
		s.must(s.admin.Get(s.t.Context(), s.key(environment), &env))
		recorded, annotated := env.Annotations[v1alpha1.AnnotationCheckoutName]
		if env.Status.CheckoutName != name || !annotated || recorded != record || env.Status.ObservedGeneration != env.Generation {
			return fmt.Errorf("want the name %q and the record %q: %v, %+v", name, record, env.Annotations, env.Status)
		}
		return nil
	})
}

func (s *site) reportFetch(environment string) {
	s.t.Helper()
	server := s.serverPod(environment)
	s.must(server.retry(func(ctx context.Context) error {
		env, err := server.Environment(ctx)
		if err != nil {
			return err
		}
		return server.ReportSource(ctx, protocol.SourceReport{SourceHash: env.SourceHash, Commit: commit})
	}))
}

func TestANewEnvironmentsCheckoutIsNamedByItsFirstFetch(t *testing.T) {
	s := newSite(t)
	s.awaitCheckoutName("staging", "infra", "")
	s.editEnvironment("staging", `spec: {source: {url: "https://git.example.com/live.git"}}`)
	s.awaitCheckoutName("staging", "live", "")
	s.reportFetch("staging")
	s.awaitCheckoutName("staging", "live", "live")

	s.editEnvironment("staging", `spec: {source: {url: "https://git.example.com/mirror.git"}}`)
	s.awaitCheckoutName("staging", "live", "live")
	s.editEnvironment("staging", "metadata: {annotations: null, finalizers: null}")
	s.awaitCheckoutName("staging", "live", "live")
}

func TestAnEnvironmentOfAnEarlierReleaseKeepsItsCheckoutsNameUntilTheFieldIsSet(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", strings.Replace(environment("old", "capabilities: [exec, apply]"), "name: old", "name: old, finalizers: ["+v1alpha1.Finalizer+"]", 1)))
	s.awaitCheckoutName("old", "repository", "repository")
	before := s.serverTemplate("old").Annotations["mcpenv.dev/source-hash"]
	s.plannedRun("waiting", "old")

	s.editEnvironment("old", "spec: {source: {checkoutName: infra}}")
	s.awaitCheckoutName("old", "infra", "repository")
	s.awaitRun("waiting", v1alpha1.PhaseFailed, "changed during the run")
	if s.serverTemplate("old").Annotations["mcpenv.dev/source-hash"] == before {
		t.Error("the server goes on with the old name")
	}
	s.must(s.create("admin", runOf("next", "old", "Plan", "admin")))
	planner := s.jobPod("next-plan-1")
	s.must(planner.claim())
	if work, err := planner.Claim(t.Context()); err != nil || work.Environment.CheckoutName != "infra" {
		t.Errorf("the Job got %+v, %v", work.Environment, err)
	}

	s.editEnvironment("old", "spec: {source: {checkoutName: null}}")
	s.awaitCheckoutName("old", "repository", "repository")
}

func TestAServersCheckoutHasTheName(t *testing.T) {
	h := newHosted(t, "exec, patch")
	patch := newUnit("new", `inputs = { "${basename(get_repo_root())}/state" = 1 }`)
	rendered := h.connect("user", "").Call("render_config", mcptest.Args{"working_dir": "new", "patch": patch})
	mcptest.Says(t, rendered.Text, filepath.Base(h.origin)+"/state")
}

func TestACheckoutNameIsOneDirectory(t *testing.T) {
	s := newSite(t)
	set := func(name string) error {
		return s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", fmt.Sprintf("spec: {source: {checkoutName: %q}}", name), client.DryRunAll)
	}
	for _, name := range []string{"infra", "My Repo", "prüf", ".infra", "git", "Cc"} {
		s.refuses(name, set(name), "")
	}
	for _, name := range []string{"", ".", "..", ".git", "a/b", "/a", "a\n", strings.Repeat("ü", 128)} {
		s.refuses(name, set(name), "the name of one directory")
	}
}

func TestAWaitingRunOutlivesAnEditThatDoesNotTouchItsPlan(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", environment("dev", `source: {url: "https://git.example.com/infra.git", allowedRefs: ["agent/*"]},
  capabilities: [exec, apply], approval: {refs: [main, "agent/*"]}`)))
	waiting := s.plannedRun("waiting", "dev")
	s.must(s.create("admin", runWith("of-agent", "Apply", fmt.Sprintf("ref: agent/x, commit: %q", commit))))
	s.jobPod("of-agent-plan-1").succeed()
	s.awaitRun("of-agent", v1alpha1.PhaseAwaitingApproval, "")

	// The name that it sets is the one in force.
	s.editEnvironment("dev", `spec: {source: {interval: 5m, allowedRefs: ["other/*"], checkoutName: infra}}`)
	s.awaitRun("of-agent", v1alpha1.PhaseFailed, "allowedRefs")
	s.approve(waiting)
	s.must(s.jobPod("waiting-apply-1").claim())
}

func TestAPodKnowsEachSecretByNameAndWhichKeysAreHarmless(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", environment("dev", `harmlessKeys: [{secretName: read, keys: [AWS_REGION]}],
  env: [{name: A, valueFrom: {secretKeyRef: {name: shared, key: a}}}, {name: B, valueFrom: {secretKeyRef: {name: shared, key: a}}},
    {name: C, valueFrom: {secretKeyRef: {name: read, key: c}}}],
  identities: {server: {envFrom: [{secretRef: {name: read}}], volumes: [{mountPath: /keys, secretRef: {name: files}}]}}`)))
	server := s.serverPod("dev")
	var mounted []string
	for i, mount := range server.object.Spec.Containers[0].VolumeMounts {
		if dir, masked := strings.CutPrefix(mount.MountPath, protocol.SecretsDir+"/"); masked {
			secret := server.object.Spec.Volumes[i].Secret
			mounted = append(mounted, dir+"="+secret.SecretName)
			for _, item := range secret.Items {
				mounted = append(mounted, item.Path+"="+item.Key)
			}
		}
	}
	if got, want := strings.Join(mounted, " "), "files=files read=read shared=shared a=a"; got != want {
		t.Errorf("the pod has %s, want %s", got, want)
	}
	if env, err := server.Environment(t.Context()); err != nil || fmt.Sprint(env.HarmlessKeys) != "map[read:[AWS_REGION]]" {
		t.Errorf("the pod is told %v, %v", env.HarmlessKeys, err)
	}

	const settings = "mcpenv.dev/settings-hash"
	s.editEnvironment("dev", "spec: {harmlessKeys: null}")
	mcptest.Eventually(t, func() error {
		if hash := s.serverTemplate("dev").Annotations[settings]; hash == server.object.Annotations[settings] {
			return fmt.Errorf("the server keeps the settings %s", hash)
		}
		return nil
	})
}
