//go:build e2e

package e2e

import (
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// The cluster has no STS, so the role shows in the refusal to assume it. The tests of cmd/mcpenv assume one.
func TestAnIdentitysRoleIsForItsOwnJobsOnly(t *testing.T) {
	t.Parallel()
	const role = "arn:aws:iam::123456789012:role/applier"
	s := newSite(t, unit("app", "", `resource "terraform_data" "a" {}`))
	c := s.serve(`identities: {apply: {iamRole: "` + role + `", envFrom: [{secretRef: {name: state-write}}]}}`)
	r := request(c, "app")
	s.approve(r)
	mcptest.Says(t, outcome(c, r, run.Failed).Message, "assuming the role "+role, `"http" capability`)
	s.requireNoState()
}
