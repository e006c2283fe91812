//go:build e2e

package e2e

import (
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAQuotaThatRefusesAJobsPodIsNamedInTheRunAndByDoctor(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	s.kubectl(admin, "create", "quota", "team", "--hard=requests.memory=1Mi")
	s.kubectl(admin, "wait", "quota/team", `--for=jsonpath={.status.used.requests\.memory}`, "--timeout=3m")

	r := c.Call("plan", mcptest.Args{"working_dir": "vpc", "wait_seconds": 0})
	mcptest.EventuallySays(t, func() string { return s.observe(r).Message }, "exceeded quota: team")
	s.denied(agent, `ResourceQuota "team" refuses every Job`, "mcpenv", "doctor", "staging")

	s.kubectl(admin, "delete", "quota", "team")
	s.reach(r, run.Succeeded)
}
