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
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestARuleThatDoesNotCompileIsAConditionAndBlocksApplies(t *testing.T) {
	s := operatortest.NewSite(t)
	rule := func(rule string) {
		s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {approval: {rules: [{name: a, "+rule+"}]}}"))
	}
	r := s.PlannedRun("r", "staging")
	rule(`required: 2, when: "changes.exists(c, c.unit == 'vpc' && c.address == 'a.b')"`)
	s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, `0 of 2 approvals, as rule "a" requires`)
	s.Approve(r)
	s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "1 of 2")

	rule(`deny: true, when: "changes.exists(c, c.kind == 'x')"`)
	mcptest.Says(t, fmt.Sprint(s.AwaitReason("staging", v1alpha1.ReasonInvalidRules).Status.Conditions), `rule "a"`, "kind", "Stalled")
	s.AwaitRun("r", v1alpha1.PhaseFailed, "does not compile")

	rule(`deny: true, when: "changes.exists(c, 'delete' in c.actions)"`)
	s.AwaitReason("staging", v1alpha1.ReasonServerStarting)
	s.Approve(s.PlannedRun("harmless", "staging"))
	s.AwaitRun("harmless", v1alpha1.PhaseApplying, "")
}

func TestHistoryDeletesOldRunsWithAllThatTheyStored(t *testing.T) {
	s := operatortest.NewSite(t)
	var runs []*v1alpha1.McpRun
	for i, name := range []string{"older", "newer"} {
		s.PlannedRun(name, "staging")
		s.Must(s.Patch("admin", &v1alpha1.McpRun{}, name, "spec: {cancel: true}"))
		r := s.AwaitRun(name, v1alpha1.PhaseCancelled, "")
		s.Age(r, time.Duration(2-i)*time.Hour)
		runs = append(runs, r)
	}
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {history: {limit: 1}}"))
	mcptest.Eventually(t, func() error {
		return operatortest.Says(s.Admin.Get(t.Context(), s.Key("older"), &v1alpha1.McpRun{}), "not found")
	})
	s.AwaitRun("newer", v1alpha1.PhaseCancelled, "")
	if left, _ := os.ReadDir(filepath.Join(s.StoreDir, "v1/runs", s.Namespace)); len(left) != 1 || left[0].Name() != string(runs[1].UID) {
		t.Errorf("the store holds %v, want only %s", left, runs[1].UID)
	}
	var log strings.Builder
	s.Must(s.Audit.Copy(t.Context(), &log, s.Namespace, "staging", time.Time{}))
	mcptest.Says(t, log.String(), string(runs[0].UID)+"/result/")
}

func TestAWebhookIsToldOnceAndARefusalIsAnEvent(t *testing.T) {
	s := operatortest.NewSite(t)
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
	s.Must(s.Create("", operatortest.Environment("dev", fmt.Sprintf("%s, capabilities: [exec, apply], notify: {url: %q}", operatortest.Sourceless(t), webhook.URL))))
	s.Serve("dev")
	s.Must(s.Create("admin", operatortest.RunOf("plan", "dev", "Plan", "admin")))
	s.JobPod("plan-plan-1").Succeed()

	digest := s.PlannedRun("r", "dev").Status.Plan.Digest
	if n := <-notices; n.Run != "r" || n.Subject() != "1/AwaitingApproval" || n.Digest != digest || n.Changes != "+1 ~0 -0" {
		t.Errorf("the first notice is %+v", n)
	}
	s.Must(s.Patch("approver", &v1alpha1.McpRun{}, "r", fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/a: reject %s by approver, reason.mcpenv.dev/a: <!channel>}}", digest)))
	mcptest.Says(t, (<-notices).Text, "is Rejected", "&lt;!channel&gt;")

	s.PlannedRun("unheard", "dev")
	mcptest.EventuallySays(t, func() string {
		var events eventsv1.EventList
		s.Must(s.Admin.List(t.Context(), &events, client.InNamespace(s.Namespace)))
		return fmt.Sprint(events.Items)
	}, "was not told: it answered 410 Gone")
}
