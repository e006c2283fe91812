package contract

import (
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func repairs(s *scene) {
	s.writeUnits(unit{"repair", "", `
resource "terraform_data" "wanted" {}
resource "terraform_data" "left_out" {}`})
	targeted := s.request(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "repair", "target": []string{"terraform_data.wanted"}})
	mcptest.Says(s.t, s.Review(targeted), "Notice: TARGETED: only terraform_data.wanted")
	s.approveAll(targeted, run.Succeeded)
	mcptest.Says(s.t, s.State("repair"), "wanted")
	mcptest.Omits(s.t, s.State("repair"), "left_out")

	misspelt := s.request(run.Failed, "apply", mcptest.Args{"working_dir": "repair", "replace": []string{"terraform_data.wantd"}})
	mcptest.Says(s.t, misspelt.Message, "replace terraform_data.wantd", "the nearest are terraform_data.wanted")
}
