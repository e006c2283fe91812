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
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// changesColumn returns what `kubectl get` prints under CHANGES.
func changesColumn(s *operatortest.Site, name string) string {
	data, err := kubernetes.NewForConfigOrDie(s.Config).RESTClient().Get().
		AbsPath("/apis/mcpenv.dev/v1alpha1/namespaces", s.Namespace, "mcpruns", name).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(s.T.Context())
	s.Must(err)
	var table metav1.Table
	s.Must(json.Unmarshal(data, &table))
	column := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Name == "Changes" })
	return fmt.Sprint(table.Rows[0].Cells[column])
}

// recordedChanges lists what the audit log says of each apply and of the result.
func recordedChanges(s *operatortest.Site) string {
	var stream strings.Builder
	s.Must(s.Audit.Copy(s.T.Context(), &stream, s.Namespace, "staging", time.Time{}))
	records, err := auditlog.Collect(strings.NewReader(stream.String()), time.Time{})
	s.Must(err)
	var lines strings.Builder
	for _, r := range records {
		fmt.Fprintf(&lines, "%s %d: %s, applied %s\n", r.Kind, r.Round, r.Changes, r.Applied)
	}
	return lines.String()
}

// planRound plans a round of the run "r", and approves it.
func planRound(s *operatortest.Site, round int, units ...run.Unit) {
	planner := s.JobPod(fmt.Sprint("r-plan-", round))
	planner.ReportUnits(units...)
	// A Job that lost the answer says it again, which must not count twice.
	s.Must(planner.Retry(planner.Finish))
	approveRound(s, round)
}

func approveRound(s *operatortest.Site, round int) {
	digest := s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "").Status.Plan.Digest
	s.Must(s.Patch("approver", &v1alpha1.McpRun{}, "r", fmt.Sprintf("metadata: {annotations: {approval.mcpenv.dev/r%d: approve %s by approver}}", round, digest)))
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
	s := operatortest.NewSite(t)
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Apply", "admin")))
	units := []run.Unit{operatortest.Creating("a", 8), operatortest.Creating("b", 6), operatortest.Creating("c", 4), operatortest.Creating("d", 2), operatortest.Creating("e", 1)}
	for i, unit := range units {
		planned := []run.Unit{unit}
		for _, later := range units[i+1:] {
			planned = append(planned, deferred(later))
		}
		planRound(s, i+1, planned...)
		s.JobPod(fmt.Sprint("r-apply-", i+1)).ReportUnits(applied(unit))
	}
	r := s.AwaitRun("r", v1alpha1.PhaseSucceeded, "Applied")
	if got := changesColumn(s, "r"); got != "+21 ~0 -0" {
		t.Errorf("kubectl get shows %s", got)
	}
	mcptest.EventuallySays(t, func() string { return recordedChanges(s) }, "result 5: +21 ~0 -0, applied +21 ~0 -0")
	mcptest.Says(t, recordedChanges(s), "apply 1: +8 ~0 -0", "apply 5: +1 ~0 -0")

	s.Must(s.Admin.Status().Patch(t.Context(), r, client.RawPatch(types.MergePatchType, []byte(`{"status":{"totals":null,"applied":null}}`))))
	if got := changesColumn(s, "r"); got != "+1 ~0 -0" {
		t.Errorf("for a run of an earlier release, kubectl get shows %s", got)
	}
}

func TestTheResultOfAFailedRunTellsWhatWasApplied(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Apply", "admin")))
	a, b, c := operatortest.Creating("a", 1), operatortest.Creating("b", 2), operatortest.Creating("c", 4)
	planRound(s, 1, a, deferred(b), deferred(c))
	s.JobPod("r-apply-1").ReportUnits(applied(a))
	planRound(s, 2, b, c)
	c.Result = run.ResultFailed
	s.JobPod("r-apply-2").ReportUnits(applied(b), c)
	s.AwaitRun("r", v1alpha1.PhaseFailed, "unit c failed")
	mcptest.EventuallySays(t, func() string { return recordedChanges(s) }, "result 2: +7 ~0 -0, applied +3 ~0 -0")
}

func TestAWebhookIsAskedAboutARoundAndToldOfTheWholeRun(t *testing.T) {
	s := operatortest.NewSite(t)
	notices := make(chan protocol.Notice, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice protocol.Notice
		_ = json.NewDecoder(r.Body).Decode(&notice)
		notices <- notice
	}))
	t.Cleanup(webhook.Close)
	s.Must(s.Create("", operatortest.Environment("dev", fmt.Sprintf("%s, capabilities: [exec, apply], notify: {url: %q}", operatortest.Sourceless(t), webhook.URL))))
	s.Serve("dev")
	s.Must(s.Create("admin", operatortest.RunOf("r", "dev", "Apply", "admin")))
	requireNotice := func(subject, changes string) {
		t.Helper()
		if n := <-notices; n.Subject() != subject || n.Changes != changes {
			t.Fatalf("got %s with %s, want %s with %s", n.Subject(), n.Changes, subject, changes)
		}
	}

	a, b := operatortest.Creating("a", 1), operatortest.Creating("b", 2)
	s.JobPod("r-plan-1").ReportUnits(a, deferred(b))
	requireNotice("1/AwaitingApproval", "+1 ~0 -0")
	approveRound(s, 1)
	s.JobPod("r-apply-1").ReportUnits(applied(a))
	s.JobPod("r-plan-2").ReportUnits(b)
	requireNotice("2/AwaitingApproval", "+2 ~0 -0")
	approveRound(s, 2)
	s.JobPod("r-apply-2").ReportUnits(applied(b))
	requireNotice("2/Succeeded", "+3 ~0 -0")
}
