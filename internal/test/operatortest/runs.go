package operatortest

import (
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// PlannedRun returns a run that awaits approval.
func (s *Site) PlannedRun(name, environment string) *v1alpha1.McpRun {
	s.T.Helper()
	s.Must(s.Create("admin", RunOf(name, environment, "Apply", "admin")))
	s.JobPod(name + "-plan-1").Succeed()
	return s.AwaitRun(name, v1alpha1.PhaseAwaitingApproval, "")
}

// Approve approves the run's plan as the user "approver".
func (s *Site) Approve(r *v1alpha1.McpRun) {
	s.Must(s.Patch("approver", &v1alpha1.McpRun{}, r.Name, fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/a: approve %s by approver}}", r.Status.Plan.Digest)))
}

// AwaitRun waits until the run is in the phase and its message has the words.
func (s *Site) AwaitRun(name string, phase v1alpha1.RunPhase, words string) *v1alpha1.McpRun {
	s.T.Helper()
	var r *v1alpha1.McpRun
	mcptest.Eventually(s.T, func() error {
		r = &v1alpha1.McpRun{}
		s.Must(s.Admin.Get(s.T.Context(), s.Key(name), r))
		if r.Status.Phase != phase || !strings.Contains(r.Status.Conditions[0].Message, words) {
			return fmt.Errorf("run %s is not %s: %+v", name, phase, r.Status)
		}
		return nil
	})
	return r
}

// Age makes an ended run look old. It patches, since the operator may still write to the run.
func (s *Site) Age(r *v1alpha1.McpRun, by time.Duration) {
	s.T.Helper()
	before := client.MergeFrom(r.DeepCopy())
	r.Status.CompletionTime.Time = time.Now().Add(-by)
	s.Must(s.Admin.Status().Patch(s.T.Context(), r, before))
}

// AwaitReason waits until the environment's Ready condition has the reason.
func (s *Site) AwaitReason(environment, reason string) *v1alpha1.McpEnvironment {
	s.T.Helper()
	var env *v1alpha1.McpEnvironment
	mcptest.Eventually(s.T, func() error {
		env = &v1alpha1.McpEnvironment{}
		s.Must(s.Admin.Get(s.T.Context(), s.Key(environment), env))
		if len(env.Status.Conditions) == 0 || env.Status.Conditions[0].Reason != reason || env.Status.ObservedGeneration != env.Generation {
			return fmt.Errorf("environment %s is not %s: %+v", environment, reason, env.Status)
		}
		return nil
	})
	return env
}
