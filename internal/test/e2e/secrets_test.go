//go:build e2e

package e2e

import (
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestASecretsValuesAreMaskedWithTheirOriginAndOnlyThePlansAreApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("policy", "", `
variable "token" {}
variable "size" { default = "small" }
resource "terraform_data" "token" { input = var.token }
resource "terraform_data" "policy" { input = jsonencode({ Action = "*", Resource = "arn:aws:s3:eu-west-1:::all" }) }
resource "terraform_data" "late" { input = "${length(terraform_data.token.id)}/${var.size}" }`))
	holding := func(token string) {
		s.apply("{apiVersion: v1, kind: Secret, metadata: {name: inputs}, stringData: {TF_VAR_token: " + token + ", REGION: eu-west-1}}")
	}
	const identities = `identities:
  plan: {envFrom: [{secretRef: {name: state-read}}, {secretRef: {name: inputs}}]}
  apply: {envFrom: [{secretRef: {name: state-write}}], env: [{name: TF_VAR_size, value: large}]}`
	holding("old-token")
	c := s.serve(identities)
	r := request(c, "policy")
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "approve", r.Run), `"Action":"*"`, "arn:aws:s3:(sensitive):::all", `key "REGION" of Secret "inputs"`)
	mcptest.Says(t, outcome(c, r, run.Succeeded).Text, "TF_VAR_size was not used")
	mcptest.Says(t, s.state("policy"), "36/small")

	holding("new-token")
	c = s.serve(identities + "\nharmlessKeys: [{secretName: inputs, keys: [REGION]}]")
	r = c.Reach(run.AwaitingApproval, "destroy", mcptest.Args{"working_dir": "policy", "wait_seconds": patience})
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "show", r.Run), "arn:aws:s3:eu-west-1:::all")
	rotated := request(c, "policy")
	shown := jobs{s, c}.Records(r) + s.kubectl(reviewer, "mcpenv", "logs", rotated.Run) + s.kubectl(reviewer, "mcpenv", "show", rotated.Run)
	mcptest.Says(t, shown, `"(sensitive)" -> "(sensitive)"`)
	mcptest.Omits(t, shown, "old-token", "new-token")
}
