package plandiff

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval/rules"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestTheExampleRulesOnRealPlans(t *testing.T) {
	var env v1alpha1.McpEnvironment
	if err := yaml.UnmarshalStrict([]byte(mcptest.Read(t, mcptest.ProjectRoot(t), "config/samples/rules.yaml")), &env); err != nil {
		t.Fatal(err)
	}
	for plan, want := range map[string][]string{
		"first":  nil,
		"text":   nil,
		"tag":    nil,
		"rule":   {"nothing-opens-to-the-world", "only-https-is-public"},
		"policy": {"no-new-access-to-all-of-s3"},
		"losses": {"keep-named-resources"},
	} {
		var got []string
		for _, match := range rules.Judge(env.Spec.Approval.Rules, recordedReport(t, plan)).Matched {
			if match.Failed {
				t.Errorf("%s: rule %s %s", plan, match.Name, match.Message)
			}
			got = append(got, match.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", plan, diff)
		}
	}
}
