package contract

import "github.com/mcpenv/mcpenv/internal/test/mcptest"

func states(s *scene) {
	s.writeUnits(
		unit{"states/applied", givesSecret, sensitiveVariable + `resource "terraform_data" "kept" { input = { login = var.secret, port = 5432 } }`},
		unit{"states/new", "", echo},
	)
	s.change("apply", "states/applied")

	const (
		applied = `"status":"present","unit":"applied"`
		absent  = `"status":"no_state","unit":"new"`
	)
	first := s.client.Call("get_state", mcptest.Args{"working_dir": "states", "limit": 2})
	mcptest.Says(s.t, first.Text, applied, absent)
	second := s.client.Call("get_state", mcptest.Args{"working_dir": "states", "cursor": first.NextCursor})
	mcptest.Says(s.t, second.Text, `"address":"terraform_data.kept"`, `"units":[]`)

	one := s.client.Call("get_state", mcptest.Args{"working_dir": "states/applied", "address": "terraform_data.kept"})
	mcptest.Says(s.t, one.Text, `"output":{"login":"(sensitive)","port":5432}`)
	mcptest.Omits(s.t, one.Text, canary)
	mcptest.Says(s.t, s.client.Call("get_outputs", mcptest.Args{"working_dir": "states", "all": true}).Text, applied, absent)
}
