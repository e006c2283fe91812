package controllers_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

var soakRounds = flag.Int("soak", 2, "how many rounds of 50 callers the soak has, after one to warm up")

// holdings are what this process has: the server, the broker, the controllers and the callers' bridges.
type holdings struct{ goroutines, files, heapMiB int }

func holdingsNow() holdings {
	http.DefaultClient.CloseIdleConnections()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/proc/self/fd")
	return holdings{runtime.NumGoroutine(), len(open), int(memory.HeapAlloc >> 20)}
}

// It is not parallel, since it counts for the whole process.
func TestFiftyCallersLeaveNothingBehind(t *testing.T) {
	h := hostIn(operatortest.NewLoneSite(t), "patch")
	h.Must(h.Patch("admin", &v1alpha1.McpEnvironment{}, "dev", "spec: {callers: {callsPerMinute: 1000000}}"))
	round := func(number int) {
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				t.Run(fmt.Sprint(number, "-", i), func(t *testing.T) {
					own, site := *h, *h.Site
					site.T, own.Site = t, &site
					c := own.connect("user", "")
					// There are more patches than a server keeps workspaces.
					patch := fmt.Sprintf("--- /dev/null\n+++ b/live/new/terragrunt.hcl\n@@ -0,0 +1 @@\n+inputs = { n = %d }\n", number*50+i)
					mcptest.Says(t, c.Call("discover", mcptest.Args{"dependencies": true, "patch": patch}).Text, `"new"`)
					mcptest.Says(t, c.Call("validate", nil).Text, `"valid":true`)
					mcptest.Says(t, c.Call("render_config", mcptest.Args{"working_dir": "vpc", "format": "full"}).Text, "pushed")
					c.Refused("render_config", mcptest.Args{"working_dir": "absent"}, "absent")
					c.Refused("plan", nil, `"exec" capability`)
				})
			})
		}
		callers.Wait()
	}
	round(0)
	before := holdingsNow()
	for number := range *soakRounds {
		round(number + 1)
	}
	// One goroutine or file for each caller would be 100. The API server's cache holds the sessions, which only the real bridge deletes.
	mcptest.Eventually(t, func() error {
		if now := holdingsNow(); now.goroutines > before.goroutines+25 || now.files > before.files+10 || now.heapMiB > before.heapMiB+4+*soakRounds/2 {
			return fmt.Errorf("after one round the process had %+v, and now it has %+v", before, now)
		}
		return nil
	})
	t.Logf("after one round: %+v; after %d more: %+v", before, *soakRounds, holdingsNow())
}
