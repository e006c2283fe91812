package plandiff

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval/rules"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func exampleRules(t *testing.T) []v1alpha1.ApprovalRule {
	var env v1alpha1.McpEnvironment
	if err := yaml.UnmarshalStrict([]byte(mcptest.Read(t, mcptest.ProjectRoot(t), "config/samples/rules.yaml")), &env); err != nil {
		t.Fatal(err)
	}
	return env.Spec.Approval.Rules
}

func TestTheExampleRulesOnRealPlans(t *testing.T) {
	for plan, want := range map[string][]string{
		"first":  nil,
		"text":   nil,
		"tag":    nil,
		"rule":   {"nothing-opens-to-the-world", "only-https-is-public"},
		"policy": {"no-new-access-to-all-of-s3"},
		"losses": {"keep-named-resources"},
	} {
		var got []string
		for _, match := range rules.Judge(exampleRules(t), recordedReport(t, plan)).Matched {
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

func TestTheRuleForSecurityGroupsTakesEveryShapeOfIngress(t *testing.T) {
	for change, denies := range map[string]bool{
		`"after": {}, "after_unknown": {"ingress": true}`:                                                                 false,
		`"after": {"ingress": [{"from_port": 22, "to_port": 22}]}, "after_unknown": {"ingress": [{"cidr_blocks": true}]}`: false,
		`"after": {"ingress": [{"from_port": 443, "to_port": 443, "cidr_blocks": ["0.0.0.0/0"]}]}`:                        false,
		`"after": {"ingress": [{"from_port": 22, "to_port": 22, "ipv6_cidr_blocks": ["::/0"]}]}`:                          true,
	} {
		plan := parsePlan(t, `{"format_version": "1.2", "resource_changes": [{"type": "aws_security_group", "change": {"actions": ["create"], `+change+`}}]}`)
		report := &run.Report{Units: []run.Unit{{Result: run.ResultSucceeded, Diff: Of(plan, unmasked)}}}
		matched := rules.Judge(exampleRules(t)[1:2], report).Matched
		if (len(matched) > 0) != denies || denies && !matched[0].Deny {
			t.Errorf("%s: %+v", change, matched)
		}
	}
}
