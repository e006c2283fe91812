package runner

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/runner/tofu"
)

// No provider that takes a role can be installed here, so the plan is written by hand.
func TestRolesAndKeysInAProviderOrABackendAreFrozen(t *testing.T) {
	var plan tfjson.Plan
	if err := plan.UnmarshalJSON([]byte(`{"format_version": "1.2", "configuration": {"provider_config": {"aws.prod": {"name": "aws", "expressions": {
		"region": {"constant_value": "eu-west-1"}, "assume_role": [{"role_arn": {"constant_value": "arn"}}]}}}}}`)); err != nil {
		t.Fatal(err)
	}
	backend := tofu.Backend{Type: "s3", Config: map[string]any{"bucket": "state", "profile": "reader", "access_key": nil, "assume_role": map[string]any{"role_arn": nil}}}
	got := identitySettings(&plan, backend)
	if diff := cmp.Diff([]string{`assume_role of provider "aws.prod"`, `profile of backend "s3"`}, got); diff != "" {
		t.Error(diff)
	}
}
