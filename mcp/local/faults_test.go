package local_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAKilledPlanNamesMemory(t *testing.T) {
	t.Parallel()
	e := withShell(t, mcptest.Files{"main.tf": marker, "terragrunt.hcl": "", "killed": "#!/bin/sh\n[ $1 != plan ] || kill -KILL $$\nexec tofu \"$@\"\n"})
	program := filepath.Join(e.root, "killed")
	must(t, os.Chmod(program, 0o700))
	mcptest.Says(t, e.through(program).approver().Reach(run.Failed, "plan", nil).Message, "want of memory", "lower parallelism")
}

func TestAQueuedRunNamesTheOneAhead(t *testing.T) {
	t.Parallel()
	e := withShell(t, mcptest.Files{"main.tf": marker, "terragrunt.hcl": beforeHook(`"plan"`, "exec sleep 600")})
	c := e.approver()
	says := func(r mcptest.Result, words string) {
		mcptest.EventuallySays(t, func() string { return c.Call("get_run", mcptest.Args{"run": r.Run}).Message }, words)
	}
	ahead := c.Call("plan", mcptest.Args{"wait_seconds": 0})
	says(ahead, `waiting for before_hook "enter"`)
	says(c.Call("plan", mcptest.Args{"wait_seconds": 0}), "Waiting for run "+ahead.Run)

	c = e.through("tofu").approver()
	says(c.Call("plan", mcptest.Args{"wait_seconds": 0}), "another mcpenv server")
}
