//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestFaultFiftyBridgesLeaveNoSessionAndNoOpenFile(t *testing.T) {
	slow(t)
	s := newSite(t, nil)
	s.serve("callers: {callsPerMinute: 1000000}").Close()
	openFiles := func() int {
		out, err := s.shell(s.serverPod(), "ls /proc/1/fd | wc -l")
		count, _ := strconv.Atoi(out)
		if err != nil || count == 0 {
			t.Fatalf("count the server's files: %s, %v", out, err)
		}
		return count
	}
	pod, before := s.serverPod(), openFiles()
	var callers sync.WaitGroup
	for i := range 50 {
		callers.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				own := *s
				own.t = t
				c := own.connect(agent, []string{mcptest.OldProtocol, mcptest.NewProtocol}[i%2])
				for range 20 {
					mcptest.Says(t, c.Call("discover", mcptest.Args{"dependencies": true}).Text, `"unit_count":3`)
					mcptest.Says(t, c.Call("validate", nil).Text, `"valid":true`)
				}
			})
		})
	}
	callers.Wait()
	if left := s.kubectl(admin, "get", "mcpsessions", "--output=name"); left != "" || s.serverPod() != pod {
		t.Errorf("the server was replaced, or sessions are left: %s", left)
	}
	mcptest.Eventually(t, func() error {
		if now := openFiles(); now > before+5 {
			return fmt.Errorf("the server has %d open files, and had %d", now, before)
		}
		return nil
	})
}
