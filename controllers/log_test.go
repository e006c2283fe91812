package controllers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// awaitLog waits until the transitions that a controller has logged for the objects with that prefix are exactly these.
func awaitLog(s *operatortest.Site, controller, prefix string, want ...string) {
	s.T.Helper()
	mcptest.Eventually(s.T, func() error {
		var got []string
		for _, record := range s.Logs() {
			if record["controller"] != controller || record["level"] != "INFO" || !strings.HasPrefix(fmt.Sprint(record["name"]), prefix) {
				continue
			}
			line := fmt.Sprint(record["msg"], " (", record["reason"], ")")
			for _, key := range []string{"from", "to", "round", "type", "status", "grant", "run", "environment"} {
				if value, ok := record[key]; ok {
					line += fmt.Sprintf(" %s=%v", key, value)
				}
			}
			got = append(got, line)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the log of %s differs (-want +got):\n%s", controller, diff)
		}
		return nil
	})
}

func TestARunLogsEachTransitionOnceAndNoMessage(t *testing.T) {
	s := operatortest.NewSite(t)
	r := s.PlannedRun("r", "staging")
	editEnvironment(s, "staging", "spec: {suspend: true}")
	s.AwaitReason("staging", v1alpha1.ReasonSuspended)
	s.Approve(r)
	s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "to be resumed")
	editEnvironment(s, "staging", "spec: {suspend: false}")
	s.JobPod("r-apply-1").ReportUnits(run.Unit{Path: "vpc", Result: run.ResultFailed, Cause: "the password hunter22 is wrong"})
	r = s.AwaitRun("r", v1alpha1.PhaseFailed, "hunter22")

	s.Age(r, time.Hour)
	editEnvironment(s, "staging", "spec: {history: {maxAge: 1m}}")
	mcptest.Eventually(t, func() error { return operatortest.Says(s.Admin.Get(t.Context(), s.Key("r"), r), "not found") })

	awaitLog(s, "mcprun", "r",
		"Run changed (Planning) from= to=Planning round=1",
		"Run changed (AwaitingApproval) from=Planning to=AwaitingApproval round=1",
		"Run changed (Queued) from=AwaitingApproval to=AwaitingApproval round=1",
		"Run changed (Applying) from=AwaitingApproval to=Applying round=1",
		"Run changed (ApplyFailed) from=Applying to=Failed round=1")
	awaitLog(s, "history", "staging", "Run deleted (OverMaxAge) run=r")
	mcptest.Omits(t, fmt.Sprint(s.Logs()), "hunter22")
}

func TestAnEnvironmentLogsItsReadinessGrantsAndDeletion(t *testing.T) {
	s := operatortest.NewSite(t)
	want := []string{"Condition changed (ServerStarting) type=Ready status=False", "Grant changed (Granted) grant=spec.capabilities"}
	expect := func(lines ...string) {
		t.Helper()
		want = append(want, lines...)
		awaitLog(s, "mcpenvironment", "staging", want...)
	}
	expect()
	editEnvironment(s, "staging", "spec: {grants: [{name: debug, allowedCommands: [login hunter22]}]}")
	expect("Grant changed (Granted) grant=debug")
	editEnvironment(s, "staging", "spec: {grants: null}")
	expect("Grant changed (Revoked) grant=debug")
	editEnvironment(s, "staging", "spec: {suspend: true}")
	expect("Condition changed (Suspended) type=Ready status=False")

	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Plan", "admin")))
	s.AwaitRun("r", v1alpha1.PhaseQueued, "resumed")
	s.Must(s.Admin.Delete(t.Context(), s.AwaitReason("staging", v1alpha1.ReasonSuspended)))
	expect("Run deleted (Deleting) run=r", "Condition changed (Deleting) type=Ready status=False", "Grant changed (Revoked) grant=spec.capabilities")
	mcptest.Omits(t, fmt.Sprint(s.Logs()), "hunter22")
}

// makeReady plays the server of "staging", the Deployment controller and the kubelet.
func makeReady(s *operatortest.Site) {
	reportFetch(s, "staging")
	pod := s.ServerPod("staging").Object
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	s.Must(s.Admin.Status().Update(s.T.Context(), pod))
	mcptest.Eventually(s.T, func() error {
		var d appsv1.Deployment
		s.Must(s.Admin.Get(s.T.Context(), s.Key("mcpenv-staging-server"), &d))
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
		return s.Admin.Status().Update(s.T.Context(), &d)
	})
	s.AwaitReason("staging", v1alpha1.ReasonServing)
}

func TestDriftLogsItsPlanAndItsCondition(t *testing.T) {
	s := operatortest.NewSite(t)
	makeReady(s)
	editEnvironment(s, "staging", "spec: {drift: {interval: 1h}}")
	s.AwaitReason("staging", v1alpha1.ReasonServing)
	awaitPhases(s, map[v1alpha1.RunPhase]int{v1alpha1.PhasePlanning: 1})
	name := listRuns(s)[0].Name
	s.JobPod(name + "-plan-1").Succeed()
	want := []string{"Run created (DriftCheckDue) run=" + name, "Condition changed (ChangesFound) type=Drifted status=True"}
	awaitLog(s, "drift", "staging", want...)

	editEnvironment(s, "staging", "spec: {drift: null}")
	awaitLog(s, "drift", "staging", append(want, "Condition removed (DriftNotChecked) type=Drifted")...)
}

func TestASearchForLocksIsLogged(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Approve(s.PlannedRun("r", "staging"))
	reportLocks(s.JobPod("r-apply-1"), run.Unit{Path: "vpc", Result: run.ResultFailed, Killed: true})
	search := fmt.Sprintf("staging-locks-%.8s", s.AwaitRun("r", v1alpha1.PhaseInterrupted, "").UID)
	want := []string{"Run created (ApplyInterrupted) run=" + search, "Condition changed (Searching) type=Locked status=Unknown"}
	awaitLog(s, "lock", "r", want...)

	reportLocks(s.JobPod(search+"-plan-1"), lockedBy("laptop", false))
	awaitLog(s, "lock", "r", append(want, "Condition changed (LocksFound) type=Locked status=True")...)
}

func TestAnExpiredSessionIsLogged(t *testing.T) {
	s := operatortest.NewSite(t)
	s.OpenSession("user", "prod", v1alpha1.VerbUse, time.Hour)
	s.OpenSession("user", "staging", v1alpha1.VerbUse, time.Second)
	awaitLog(s, "mcpsession", "", "Session deleted (Expired) environment=staging")
}
