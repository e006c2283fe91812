package controllers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// creating is a unit whose plan creates so many resources.
func creating(path string, resources int) run.Unit {
	changes := slices.Repeat([]run.Change{{Address: "a.b", Actions: []string{"create"}}}, resources)
	return run.Unit{Path: path, Result: run.ResultSucceeded, Diff: &run.Diff{Resources: changes}}
}

// uploadResults claims the work, and does all but finish it.
func (p pod) uploadResults(units ...run.Unit) {
	p.t.Helper()
	report, _ := json.Marshal(run.Report{Format: run.Format, Units: units})
	p.must(p.claim())
	p.must(p.upload(run.PlansArtifact, "plans"))
	p.must(p.upload(run.ReportArtifact, string(report)))
}

func (p pod) reportUnits(units ...run.Unit) {
	p.t.Helper()
	p.uploadResults(units...)
	p.must(p.retry(p.Finish))
}

// changesColumn returns what `kubectl get` prints under CHANGES.
func (s *site) changesColumn(name string) string {
	data, err := kubernetes.NewForConfigOrDie(plane.config).RESTClient().Get().
		AbsPath("/apis/mcpenv.dev/v1alpha1/namespaces", s.namespace, "mcpruns", name).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(s.t.Context())
	s.must(err)
	var table metav1.Table
	s.must(json.Unmarshal(data, &table))
	column := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Name == "Changes" })
	return fmt.Sprint(table.Rows[0].Cells[column])
}

// recordedChanges lists what the audit log says of each apply and of the result.
func (s *site) recordedChanges() string {
	var stream strings.Builder
	s.must(plane.audit.Copy(s.t.Context(), &stream, s.namespace, "staging", time.Time{}))
	records, err := audit.Collect(strings.NewReader(stream.String()), time.Time{})
	s.must(err)
	var lines strings.Builder
	for _, r := range records {
		fmt.Fprintf(&lines, "%s %d: %s, applied %s\n", r.Kind, r.Round, r.Changes, r.Applied)
	}
	return lines.String()
}

// planRound plans a round of the run "r", and approves it.
func (s *site) planRound(round int, units ...run.Unit) {
	planner := s.jobPod(fmt.Sprint("r-plan-", round))
	planner.reportUnits(units...)
	// A Job that lost the answer says it again, which must not count twice.
	s.must(planner.retry(planner.Finish))
	s.approveRound(round)
}

func (s *site) approveRound(round int) {
	digest := s.awaitRun("r", v1alpha1.PhaseAwaitingApproval, "").Status.Plan.Digest
	s.must(s.patch("approver", &v1alpha1.McpRun{}, "r", fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/r%d: approve %s by approver}}", round, digest)))
}

func applied(unit run.Unit) run.Unit {
	unit.Applied = true
	return unit
}

func deferred(unit run.Unit) run.Unit {
	unit.Deferred = "it waits for outputs"
	return unit
}

func TestARunsTotalsAreThoseOfAllItsRounds(t *testing.T) {
	s := newSite(t)
	s.must(s.create("admin", runOf("r", "staging", "Apply", "admin")))
	units := []run.Unit{creating("a", 8), creating("b", 6), creating("c", 4), creating("d", 2), creating("e", 1)}
	for i, unit := range units {
		planned := []run.Unit{unit}
		for _, later := range units[i+1:] {
			planned = append(planned, deferred(later))
		}
		s.planRound(i+1, planned...)
		s.jobPod(fmt.Sprint("r-apply-", i+1)).reportUnits(applied(unit))
	}
	r := s.awaitRun("r", v1alpha1.PhaseSucceeded, "Applied")
	if got := s.changesColumn("r"); got != "+21 ~0 -0" {
		t.Errorf("kubectl get shows %s", got)
	}
	mcptest.EventuallySays(t, s.recordedChanges, "result 5: +21 ~0 -0, applied +21 ~0 -0")
	mcptest.Says(t, s.recordedChanges(), "apply 1: +8 ~0 -0", "apply 5: +1 ~0 -0")

	s.must(s.admin.Status().Patch(t.Context(), r, client.RawPatch(types.MergePatchType, []byte(`{"status":{"totals":null,"applied":null}}`))))
	if got := s.changesColumn("r"); got != "+1 ~0 -0" {
		t.Errorf("for a run of an earlier release, kubectl get shows %s", got)
	}
}

func TestTheResultOfAFailedRunTellsWhatWasApplied(t *testing.T) {
	s := newSite(t)
	s.must(s.create("admin", runOf("r", "staging", "Apply", "admin")))
	a, b, c := creating("a", 1), creating("b", 2), creating("c", 4)
	s.planRound(1, a, deferred(b), deferred(c))
	s.jobPod("r-apply-1").reportUnits(applied(a))
	s.planRound(2, b, c)
	c.Result = run.ResultFailed
	s.jobPod("r-apply-2").reportUnits(applied(b), c)
	s.awaitRun("r", v1alpha1.PhaseFailed, "unit c failed")
	mcptest.EventuallySays(t, s.recordedChanges, "result 2: +7 ~0 -0, applied +3 ~0 -0")
}

func TestAWebhookIsAskedAboutARoundAndToldOfTheWholeRun(t *testing.T) {
	s := newSite(t)
	notices := make(chan protocol.Notice, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice protocol.Notice
		_ = json.NewDecoder(r.Body).Decode(&notice)
		notices <- notice
	}))
	t.Cleanup(webhook.Close)
	s.must(s.create("", environment("dev", fmt.Sprintf("%s, capabilities: [exec, apply], notify: {url: %q}", sourceless(t), webhook.URL))))
	s.serve("dev")
	s.must(s.create("admin", runOf("r", "dev", "Apply", "admin")))
	requireNotice := func(subject, changes string) {
		t.Helper()
		if n := <-notices; n.Subject() != subject || n.Changes != changes {
			t.Fatalf("got %s with %s, want %s with %s", n.Subject(), n.Changes, subject, changes)
		}
	}

	a, b := creating("a", 1), creating("b", 2)
	s.jobPod("r-plan-1").reportUnits(a, deferred(b))
	requireNotice("1/AwaitingApproval", "+1 ~0 -0")
	s.approveRound(1)
	s.jobPod("r-apply-1").reportUnits(applied(a))
	s.jobPod("r-plan-2").reportUnits(b)
	requireNotice("2/AwaitingApproval", "+2 ~0 -0")
	s.approveRound(2)
	s.jobPod("r-apply-2").reportUnits(applied(b))
	requireNotice("2/Succeeded", "+3 ~0 -0")
}
