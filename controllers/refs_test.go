package controllers_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	pods "github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/pod/job"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func runWith(name, operation, fields string) string {
	return fmt.Sprintf("{apiVersion: mcpenv.dev/v1alpha1, kind: McpRun, metadata: {name: %s}, spec: {environment: dev, operation: %s, requester: admin, %s}}", name, operation, fields)
}

func TestAPatchIsPlannedAndNeverApplied(t *testing.T) {
	h := newHosted(t, "exec, apply, destroy, patch")
	c, patch := h.connect("user", ""), newUnit("new", "")
	digest := run.PatchDigest([]byte(patch))
	for _, tool := range []string{"apply", "destroy"} {
		c.Refused(tool, mcptest.Args{"patch": patch}, "patched workspace", `push or merge them to one of ["main"]`)
	}
	if runs := c.Call("get_run", nil).Runs; len(runs) > 0 {
		t.Errorf("something is planned: %v", runs)
	}

	name := c.Call("plan", mcptest.Args{"patch": patch, "wait_seconds": 0}).Run
	planner := h.JobPod(name + "-plan-1")
	h.Must(planner.ClaimWork())
	if work, err := planner.Claim(t.Context()); err != nil || string(work.Patch) != patch || work.Request.PatchDigest != digest {
		t.Errorf("the Job got %+v, %v", work, err)
	}
	h.Refuses("a Job that replaces the patch", planner.UploadText(run.PatchArtifact, ""), "may not store")
	planner.Succeed()
	planned := c.Reach(run.Succeeded, "get_run", mcptest.Args{"run": name, "wait_seconds": 180})
	mcptest.Says(t, planned.Text, `"appliable":false`, digest, "cannot be applied, because a patched workspace", "commit the changes")
	if plan := h.AwaitRun(name, v1alpha1.PhaseSucceeded, "").Status.Plan; plan.Appliable || plan.ExpiresAt != nil {
		t.Errorf("its plans are kept: %+v", plan)
	}
	c.Refused("apply", mcptest.Args{"run": name}, "patched workspace")
	c.Refused("apply", mcptest.Args{"run": name, "patch": patch}, "a run keeps the ref and patch")

	server := h.ServerPod("dev")
	for user, words := range map[string]string{"user use": "", "approver approve": "", "admin use": "shown only to user"} {
		user, verb, _ := strings.Cut(user, " ")
		got, err := server.Artifact(h.OpenSession(user, "dev", verb, time.Hour), protocol.ArtifactPath(name, run.FirstPlan, run.PatchArtifact))
		if h.Refuses(user, err, words); err == nil && string(got) != patch {
			t.Errorf("%s read %q", user, got)
		}
	}

	// The broker and the controller do not rely on the server.
	user := h.OpenSession("user", "dev", "use", time.Hour)
	start := func(request run.Request, patch string) error {
		return operatortest.ErrorOf(server.StartRun(user, protocol.StartRun{Request: request, Commit: operatortest.Commit, Patch: []byte(patch)}))
	}
	h.Refuses("its saved plans", start(run.Request{Operation: run.Apply, PlanRun: name, PatchDigest: digest}, patch), "patched workspace")
	h.Refuses("a patch without its digest", start(run.Request{Operation: run.Apply}, patch), "digest")
	h.Refuses("a ref that is not allowed", start(run.Request{Operation: run.Plan, Ref: "private"}, ""), "allowedRefs")
	h.Must(h.Create("admin", runWith("by-hand", "Apply", "patchDigest: "+digest)))
	h.AwaitRun("by-hand", v1alpha1.PhaseFailed, "patched workspace")
	h.Refuses("dropping a run's patch", h.Patch("admin", &v1alpha1.McpRun{}, "by-hand", "spec: {patchDigest: null}"), "cannot be changed")
	h.Must(h.Create("admin", strings.Replace(runWith("ungranted", "Plan", "patchDigest: "+digest), "dev,", "staging,", 1)))
	h.AwaitRun("ungranted", v1alpha1.PhaseFailed, `"patch" capability`)
}

func TestAnotherRefIsAppliedOnlyWhileItIsApproved(t *testing.T) {
	h := newHosted(t, "exec, apply")
	c, tip := h.connect("user", ""), h.branch("agent/x", "agent")
	approveRefs := func(refs string) {
		h.Must(h.Patch("admin", &v1alpha1.McpEnvironment{}, "dev", "spec: {approval: {refs: "+refs+"}}"))
	}
	start := func() (name string) {
		mcptest.Eventually(t, func() error {
			r := c.Call("apply", mcptest.Args{"ref": "agent/x", "wait_seconds": 0})
			if name = r.Run; r.IsError {
				return fmt.Errorf("still refused: %s", r.Text)
			}
			return nil
		})
		h.JobPod(name + "-plan-1").Succeed()
		return name
	}

	c.Refused("apply", mcptest.Args{"ref": "agent/x"}, "spec.approval.refs")
	plan := c.Call("plan", mcptest.Args{"ref": "agent/x", "wait_seconds": 0}).Run
	h.JobPod(plan + "-plan-1").Succeed()
	mcptest.Says(t, c.Reach(run.Succeeded, "get_run", mcptest.Args{"run": plan, "wait_seconds": 180}).NextStep, "cannot be applied", `merge it into one of ["main"]`)
	c.Refused("apply", mcptest.Args{"run": plan}, "spec.approval.refs")

	approveRefs(`["agent/*"]`)
	waiting, applied := start(), h.AwaitRun(start(), v1alpha1.PhaseAwaitingApproval, "")
	c.Refused("apply", nil, `ref "main"`)
	h.Approve(applied)
	applier := h.JobPod(applied.Name + "-apply-1")
	h.Must(applier.ClaimWork())
	var data strings.Builder
	h.Must(applier.DownloadPlan(t.Context(), run.ManifestArtifact, &data))
	if manifest, err := run.ParseManifest([]byte(data.String()), applied.Status.Plan.Digest); err != nil || manifest.Ref != "agent/x" || manifest.Commit != tip {
		t.Errorf("the digest covers %+v, %v", manifest, err)
	}

	h.AwaitRun(waiting, v1alpha1.PhaseAwaitingApproval, "")
	approveRefs("null")
	h.AwaitRun(waiting, v1alpha1.PhaseFailed, "spec.approval.refs")
}

func TestAJobRunsNoCommitThatIsNotOnItsRef(t *testing.T) {
	h := newHosted(t, "exec")
	agent, private := h.branch("agent/x", "agent"), h.branch("private", "private")
	h.Refuses("a ref without a commit", h.Create("admin", runWith("r", "Plan", "ref: agent/x")), "ref needs commit")
	for name, c := range map[string]struct{ fields, words string }{
		"of-another-ref": {fmt.Sprintf("ref: agent/x, commit: %q", private), `is not on ref "agent/x"`},
		"without-ref":    {fmt.Sprintf("commit: %q", agent), `is not on ref "main"`},
		// Getting this far takes the checkout, and needs no OpenTofu.
		"on-its-ref": {fmt.Sprintf("ref: agent/x, commit: %q, workingDir: agent/terragrunt.hcl", agent), "is a file"},
	} {
		h.Must(h.Create("admin", runWith(name, "Plan", c.fields)))
		h.Must(job.Run(t.Context(), &pods.Pod{Broker: h.JobPod(name + "-plan-1").Client, WorkDir: t.TempDir()}, slog.New(slog.DiscardHandler)))
		h.AwaitRun(name, v1alpha1.PhaseFailed, c.words)
	}
}
