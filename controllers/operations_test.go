package controllers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestARuleThatDoesNotCompileIsAConditionAndBlocksApplies(t *testing.T) {
	s := newSite(t)
	rule := func(rule string) {
		s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {approval: {rules: [{name: a, "+rule+"}]}}"))
	}
	r := s.plannedRun("r", "staging")
	rule(`required: 2, when: "changes.exists(c, c.unit == 'vpc' && c.address == 'a.b')"`)
	s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, `0 of 2 approvals, as rule "a" requires`)
	s.approve(r)
	s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, "1 of 2")

	rule(`deny: true, when: "changes.exists(c, c.kind == 'x')"`)
	mcptest.Says(t, fmt.Sprint(s.awaitReason("staging", v1alpha1.ReasonInvalidRules).Status.Conditions), `rule "a"`, "kind", "Stalled")
	s.awaitRun("r", v1alpha1.PhaseFailed, "does not compile")

	rule(`deny: true, when: "changes.exists(c, 'delete' in c.actions)"`)
	s.awaitReason("staging", v1alpha1.ReasonServerStarting)
	s.approve(s.plannedRun("harmless", "staging"))
	s.awaitRun("harmless", v1alpha1.PhaseApplying, "")
}

func TestHistoryDeletesOldRunsWithAllThatTheyStored(t *testing.T) {
	s := newSite(t)
	var runs []*v1alpha1.McpRun
	for i, name := range []string{"older", "newer"} {
		s.plannedRun(name, "staging")
		s.must(s.patch("admin", &v1alpha1.McpRun{}, name, "spec: {cancel: true}"))
		r := s.awaitRun(name, v1alpha1.PhaseCancelled, "")
		s.age(r, time.Duration(2-i)*time.Hour)
		runs = append(runs, r)
	}
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {history: {limit: 1}}"))
	mcptest.Eventually(t, func() error { return says(s.admin.Get(t.Context(), s.key("older"), &v1alpha1.McpRun{}), "not found") })
	s.awaitRun("newer", v1alpha1.PhaseCancelled, "")
	if left, _ := os.ReadDir(filepath.Join(plane.storeDir, "v1/runs", s.namespace)); len(left) != 1 || left[0].Name() != string(runs[1].UID) {
		t.Errorf("the store holds %v, want only %s", left, runs[1].UID)
	}
	var log strings.Builder
	s.must(plane.audit.Copy(t.Context(), &log, s.namespace, "staging", time.Time{}))
	mcptest.Says(t, log.String(), string(runs[0].UID)+"/result/")
}

func TestAWebhookIsToldOnceAndARefusalIsAnEvent(t *testing.T) {
	s := newSite(t)
	var requests atomic.Int32
	notices := make(chan protocol.Notice, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notice protocol.Notice
		_ = json.NewDecoder(r.Body).Decode(&notice)
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2, 3:
			notices <- notice
		default:
			w.WriteHeader(http.StatusGone)
		}
	}))
	t.Cleanup(webhook.Close)
	s.must(s.create("", environment("dev", fmt.Sprintf("%s, capabilities: [exec, apply], notify: {url: %q}", sourceless(t), webhook.URL))))
	s.serve("dev")
	s.must(s.create("admin", runOf("plan", "dev", "Plan", "admin")))
	s.jobPod("plan-plan-1").succeed()

	digest := s.plannedRun("r", "dev").Status.Plan.Digest
	if n := <-notices; n.Run != "r" || n.Subject() != "1/AwaitingApproval" || n.Digest != digest || n.Changes != "+1 ~0 -0" {
		t.Errorf("the first notice is %+v", n)
	}
	s.must(s.patch("approver", &v1alpha1.McpRun{}, "r", fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/a: reject %s by approver, reason.mcpenv.dev/a: <!channel>}}", digest)))
	mcptest.Says(t, (<-notices).Text, "is Rejected", "&lt;!channel&gt;")

	s.plannedRun("unheard", "dev")
	mcptest.EventuallySays(t, func() string {
		var events eventsv1.EventList
		s.must(s.admin.List(t.Context(), &events, client.InNamespace(s.namespace)))
		return fmt.Sprint(events.Items)
	}, "was not told: it answered 410 Gone")
}

// age makes an ended run look old. It patches, since the operator may still write to the run.
func (s *site) age(r *v1alpha1.McpRun, by time.Duration) {
	s.t.Helper()
	before := client.MergeFrom(r.DeepCopy())
	r.Status.CompletionTime.Time = time.Now().Add(-by)
	s.must(s.admin.Status().Patch(s.t.Context(), r, before))
}
