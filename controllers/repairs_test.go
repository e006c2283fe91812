package controllers_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestARepairNeedsItsOperationAndCannotBeEdited(t *testing.T) {
	s := operatortest.NewSite(t)
	for field, c := range map[string]struct{ value, admits, refuses string }{
		"target":         {"[a.b]", "Destroy", "Output"},
		"replace":        {"[a.b]", "Apply", "Destroy"},
		"refreshOnly":    {"true", "Apply", "Destroy"},
		"changed":        {"true", "Plan", "Destroy"},
		"generateConfig": {"true", "Plan", "Apply"},
		"upgrade":        {"true", "Plan", "Apply"},
		"orphans":        {"[old]", "Destroy", "Apply"},
	} {
		name := strings.ToLower(field)
		runOf := func(operation string) string {
			return operatortest.RunOf(name, "staging", operation, fmt.Sprintf("admin, %s: %s", field, c.value))
		}
		s.Refuses(field+" in "+c.refuses, s.Create("admin", runOf(c.refuses), client.DryRunAll), "the operation")
		s.Must(s.Create("admin", runOf(c.admits)))
		s.Refuses("dropping "+field, s.Patch("", &v1alpha1.McpRun{}, name, fmt.Sprintf("spec: {%s: null}", field)), field+" cannot be changed")
	}
}

func TestDriftNamesItsFindings(t *testing.T) {
	gone := []run.Change{{Address: "a.b", Actions: []string{"delete"}}}
	drifted := operatortest.Creating("network", 1)
	drifted.Diff.Drift = gone
	orphans := []run.Orphan{{Path: "queue", Resources: 1}}
	for words, report := range map[string]run.Report{
		"ChangesFound: Units that differ from commit 0123456: 2 (+2 ~0 -0); changed outside: network; not yet applied: app; orphans: queue; see": {
			Units: []run.Unit{drifted, operatortest.Creating("app", 1)}, Orphans: orphans,
		},
		"OrphansFound: No unit differs from commit 0123456; orphans: queue; see": {Orphans: orphans},
	} {
		t.Run(words[:12], func(t *testing.T) {
			s := operatortest.NewSite(t)
			makeReady(s)
			editEnvironment(s, "staging", "spec: {drift: {interval: 1h}}")
			awaitPhases(s, map[v1alpha1.RunPhase]int{v1alpha1.PhasePlanning: 1})
			s.JobPod(listRuns(s)[0].Name + "-plan-1").Report(report)
			mcptest.EventuallySays(t, func() string {
				var env v1alpha1.McpEnvironment
				s.Must(s.Admin.Get(t.Context(), s.Key("staging"), &env))
				if condition := meta.FindStatusCondition(env.Status.Conditions, v1alpha1.ConditionDrifted); condition != nil {
					return condition.Reason + ": " + condition.Message
				}
				return ""
			}, words)
		})
	}
}
