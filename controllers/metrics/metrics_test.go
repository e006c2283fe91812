package metrics

import (
	"regexp"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
	"github.com/mcpenv/mcpenv/internal/operator/broker"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestTheAlertsAndTheDocsNameOnlyMetricsThatAreServed(t *testing.T) {
	cache := fake.NewClientBuilder().WithScheme(controllers.Scheme()).WithObjects(
		&v1alpha1.McpEnvironment{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: v1alpha1.McpEnvironmentStatus{Conditions: []metav1.Condition{{Type: "Ready"}}}},
		&v1alpha1.McpRun{ObjectMeta: metav1.ObjectMeta{Name: "open"}},
		&v1alpha1.McpRun{ObjectMeta: metav1.ObjectMeta{Name: "ended"}, Status: v1alpha1.McpRunStatus{Phase: v1alpha1.PhaseFailed, CompletionTime: new(metav1.Now())}},
	).Build()
	broker.Calls.WithLabelValues("", "a").Inc()
	broker.Failures.WithLabelValues("route").Inc()
	if err := Register(cache, audit.NewLog(nil, 0)); err != nil {
		t.Fatal(err)
	}
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var served []string
	for _, family := range families {
		served = append(served, family.GetName())
	}
	named := regexp.MustCompile(`mcpenv_\w+`).FindAllString(mcptest.Read(t, "../../charts/mcpenv/alerts.yaml")+mcptest.Read(t, "../../docs/operations.md"), -1)
	if unknown := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return slices.Contains(served, name) }); len(unknown) > 0 || len(named) == 0 {
		t.Errorf("%v are not among %v", unknown, served)
	}
}
