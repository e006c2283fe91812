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
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func editEnvironment(s *operatortest.Site, name, patch string) {
	s.T.Helper()
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, name, patch))
}

// awaitCheckoutName waits for the name in force and for the operator's record of the default.
func awaitCheckoutName(s *operatortest.Site, environment, name, record string) {
	s.T.Helper()
	mcptest.Eventually(s.T, func() error {
		var env v1alpha1.McpEnvironment
		s.Must(s.Admin.Get(s.T.Context(), s.Key(environment), &env))
		recorded, annotated := env.Annotations[v1alpha1.AnnotationCheckoutName]
		if env.Status.CheckoutName != name || !annotated || recorded != record || env.Status.ObservedGeneration != env.Generation {
			return fmt.Errorf("want the name %q and the record %q: %v, %+v", name, record, env.Annotations, env.Status)
		}
		return nil
	})
}

func reportFetch(s *operatortest.Site, environment string) {
	s.T.Helper()
	server := s.ServerPod(environment)
	s.Must(server.Retry(func(ctx context.Context) error {
		env, err := server.Environment(ctx)
		if err != nil {
			return err
		}
		return server.ReportSource(ctx, protocol.SourceReport{SourceHash: env.SourceHash, Commit: operatortest.Commit})
	}))
}

func TestANewEnvironmentsCheckoutIsNamedByItsFirstFetch(t *testing.T) {
	s := operatortest.NewSite(t)
	awaitCheckoutName(s, "staging", "infra", "")
	editEnvironment(s, "staging", `spec: {source: {url: "https://git.example.com/live.git"}}`)
	awaitCheckoutName(s, "staging", "live", "")
	reportFetch(s, "staging")
	awaitCheckoutName(s, "staging", "live", "live")

	editEnvironment(s, "staging", `spec: {source: {url: "https://git.example.com/mirror.git"}}`)
	awaitCheckoutName(s, "staging", "live", "live")
	editEnvironment(s, "staging", "metadata: {annotations: null, finalizers: null}")
	awaitCheckoutName(s, "staging", "live", "live")
}

func TestAnEnvironmentOfAnEarlierReleaseKeepsItsCheckoutsNameUntilTheFieldIsSet(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", strings.Replace(operatortest.Environment("old", "capabilities: [exec, apply]"), "name: old", "name: old, finalizers: ["+v1alpha1.Finalizer+"]", 1)))
	awaitCheckoutName(s, "old", "repository", "repository")
	before := s.ServerTemplate("old").Annotations["mcpenv.dev/source-hash"]
	s.PlannedRun("waiting", "old")

	editEnvironment(s, "old", "spec: {source: {checkoutName: infra}}")
	awaitCheckoutName(s, "old", "infra", "repository")
	s.AwaitRun("waiting", v1alpha1.PhaseFailed, "changed during the run")
	if s.ServerTemplate("old").Annotations["mcpenv.dev/source-hash"] == before {
		t.Error("the server goes on with the old name")
	}
	s.Must(s.Create("admin", operatortest.RunOf("next", "old", "Plan", "admin")))
	planner := s.JobPod("next-plan-1")
	s.Must(planner.ClaimWork())
	if work, err := planner.Claim(t.Context()); err != nil || work.Environment.CheckoutName != "infra" {
		t.Errorf("the Job got %+v, %v", work.Environment, err)
	}

	editEnvironment(s, "old", "spec: {source: {checkoutName: null}}")
	awaitCheckoutName(s, "old", "repository", "repository")
}

func TestAServersCheckoutHasTheName(t *testing.T) {
	h := newHosted(t, "exec, patch")
	patch := newUnit("new", `inputs = { "${basename(get_repo_root())}/state" = 1 }`)
	rendered := h.connect("user", "").Call("render_config", mcptest.Args{"working_dir": "new", "patch": patch})
	mcptest.Says(t, rendered.Text, filepath.Base(h.origin)+"/state")
}

func TestACheckoutNameIsOneDirectory(t *testing.T) {
	s := operatortest.NewSite(t)
	set := func(name string) error {
		return s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", fmt.Sprintf("spec: {source: {checkoutName: %q}}", name), client.DryRunAll)
	}
	for _, name := range []string{"infra", "My Repo", "prüf", ".infra", "git", "Cc"} {
		s.Refuses(name, set(name), "")
	}
	for _, name := range []string{"", ".", "..", ".git", "a/b", "/a", "a\n", strings.Repeat("ü", 128)} {
		s.Refuses(name, set(name), "the name of one directory")
	}
}

func TestAWaitingRunOutlivesAnEditThatDoesNotTouchItsPlan(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", operatortest.Environment("dev", `source: {url: "https://git.example.com/infra.git", allowedRefs: ["agent/*"]},
  capabilities: [exec, apply], approval: {refs: [main, "agent/*"]}`)))
	waiting := s.PlannedRun("waiting", "dev")
	s.Must(s.Create("admin", runWith("of-agent", "Apply", fmt.Sprintf("ref: agent/x, commit: %q", operatortest.Commit))))
	s.JobPod("of-agent-plan-1").Succeed()
	s.AwaitRun("of-agent", v1alpha1.PhaseAwaitingApproval, "")

	// The name that it sets is the one in force.
	editEnvironment(s, "dev", `spec: {source: {interval: 5m, allowedRefs: ["other/*"], checkoutName: infra}}`)
	s.AwaitRun("of-agent", v1alpha1.PhaseFailed, "allowedRefs")
	s.Approve(waiting)
	s.Must(s.JobPod("waiting-apply-1").ClaimWork())
}

func TestAPodKnowsEachSecretByNameAndWhichKeysAreHarmless(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", operatortest.Environment("dev", `harmlessKeys: [{secretName: read, keys: [AWS_REGION]}],
  env: [{name: A, valueFrom: {secretKeyRef: {name: shared, key: a}}}, {name: B, valueFrom: {secretKeyRef: {name: shared, key: a}}},
    {name: C, valueFrom: {secretKeyRef: {name: read, key: c}}}],
  identities: {server: {envFrom: [{secretRef: {name: read}}], volumes: [{mountPath: /keys, secretRef: {name: files}}]}}`)))
	server := s.ServerPod("dev")
	var mounted []string
	for i, mount := range server.Object.Spec.Containers[0].VolumeMounts {
		if dir, masked := strings.CutPrefix(mount.MountPath, protocol.SecretsDir+"/"); masked {
			secret := server.Object.Spec.Volumes[i].Secret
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
	editEnvironment(s, "dev", "spec: {harmlessKeys: null}")
	mcptest.Eventually(t, func() error {
		if hash := s.ServerTemplate("dev").Annotations[settings]; hash == server.Object.Annotations[settings] {
			return fmt.Errorf("the server keeps the settings %s", hash)
		}
		return nil
	})
}
