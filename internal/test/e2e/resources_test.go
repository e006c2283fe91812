//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAJobRunsAsManyUnitsAtOnceAsItsMemoryRequestAllows(t *testing.T) {
	t.Parallel()
	const units = 4
	// A unit is noted in /tmp/at-once with the number that are then under way, itself included.
	const hooks = `terraform {
  before_hook "begin" {
    commands = ["plan"]
    execute  = ["sh", "-c", "mkdir -p /tmp/begun && touch /tmp/begun/%[1]d && ls /tmp/begun | wc -l >>/tmp/at-once; ` + hold + `"]
  }
  after_hook "end" {
    commands = ["plan"]
    execute  = ["sh", "-c", "rm /tmp/begun/%[1]d && echo most at once: $(sort -n /tmp/at-once | tail -n 1)"]
  }
}`
	files := mcptest.Files{}
	for i := range units {
		maps.Copy(files, unit("wide/"+strconv.Itoa(i), fmt.Sprintf(hooks, i), ""))
	}
	s := newSite(t, files)

	for _, c := range []struct {
		claim, resources, limitRange string
		asked, want                  int
	}{
		{claim: "the default request has room for two, whatever the call asks", resources: "null", asked: 64, want: 2},
		{claim: "no request counts as the default", resources: "{}", want: 2},
		{claim: "a lone limit is the request", resources: "{limits: {memory: 2400Mi}}", asked: 64, want: 3},
		{claim: "a LimitRange's default is the request", resources: "{}", limitRange: "defaultRequest: {memory: 200Mi}", want: 1},
	} {
		if c.limitRange != "" {
			s.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, " + c.limitRange + "}]}}")
		}
		client := s.serve("allowedCommands: [\"sh -c *\"]\nrunner: {resources: " + c.resources + "}")
		r := client.Call("plan", mcptest.Args{"working_dir": "wide", "parallelism": c.asked, "wait_seconds": 0})
		pod := s.heldPod("plan")
		mcptest.Eventually(t, func() error {
			_, err := s.shell(pod, fmt.Sprintf("test $(ls /tmp/begun | wc -l) -ge %d", c.want))
			return err
		})
		mcptest.Says(t, s.logs(pod), fmt.Sprintf("parallelism=%d", c.want))
		s.release(pod)
		outcome(client, r, run.Succeeded)

		log := client.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log
		if strings.Count(log, fmt.Sprintf("most at once: %d\n", c.want)) != units {
			t.Errorf("%s: want %d units at once:\n%s", c.claim, c.want, log)
		}
	}
}
