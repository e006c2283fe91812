//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// BenchmarkEnvironmentReady takes the time from `kubectl apply` to the condition Ready.
func BenchmarkEnvironmentReady(b *testing.B) {
	s := newSite(b, nil)
	for i := 0; b.Loop(); i++ {
		name := fmt.Sprint("timed-", i)
		s.declare(name, "")
		s.kubectl(admin, "wait", "mcpenv", name, "--for=condition=Ready", "--timeout=3m")
	}
}

// BenchmarkApprovalToFirstCommand takes the time from `kubectl annotate` to the apply's hook before `init`.
func BenchmarkApprovalToFirstCommand(b *testing.B) {
	s := newSite(b, unit("timed", `
terraform {
  before_hook "first" {
    commands = ["init"]
    execute  = ["wget", "-qO-", "--post-data=first", "http://git.fixtures.svc/ledger/${get_env("STATE_PREFIX")}"]
  }
}`, `resource "terraform_data" "each_time" { input = timestamp() }`))
	c := s.serve(`allowedCommands: ["wget **"]`)
	var total time.Duration
	for b.Loop() {
		r := request(c, "timed")
		s.hack("fixtures", "ledger-clear", s.namespace)
		approved := time.Now()
		s.kubectl(reviewer, "annotate", "mcprun", r.Run, annotation("a", "approve", r.Digest, reviewer))
		outcome(c, r, run.Succeeded)
		stamp, _, _ := strings.Cut(s.hack("fixtures", "ledger", s.namespace), " ")
		began, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			b.Fatal(err)
		}
		total += began.Sub(approved)
	}
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
}

// BenchmarkBridgeOverhead takes what a discover costs more through the bridge than from a local server on the same files.
func BenchmarkBridgeOverhead(b *testing.B) {
	const calls = 50
	s := newSite(b, nil)
	remote := s.serve("callers: {callsPerMinute: 1000000}")
	local := mcptest.Connect(b, &mcp.CommandTransport{Command: exec.Command("mcpenv", "serve", "--working-dir", filepath.Join(s.tree, "live/staging"))}, mcptest.NewProtocol, nil)
	timed := func(c *mcptest.Client) time.Duration {
		began := time.Now()
		for range calls {
			mcptest.Says(b, c.Call("discover", nil).Text, "vpc")
		}
		return time.Since(began) / calls
	}
	_, _ = timed(remote), timed(local)
	var more time.Duration
	for b.Loop() {
		more += timed(remote) - timed(local)
	}
	b.ReportMetric(float64(more)/float64(b.N), "ns/op")
}

// BenchmarkGrantAndExpiry takes the longest time from the start of `kubectl mcpenv grant`, or from the grant's expiry, to the new list of tools.
func BenchmarkGrantAndExpiry(b *testing.B) {
	s := newSite(b, nil)
	c := s.serve("capabilities: [exec]")
	await := func(granted bool) {
		for strings.Contains(c.ToolNames(), "apply") != granted {
			time.Sleep(20 * time.Millisecond)
		}
	}
	var longest time.Duration
	for b.Loop() {
		began := time.Now()
		s.kubectl(admin, "mcpenv", "grant", "staging", "apply", "--for=3s")
		await(true)
		longest = max(longest, time.Since(began))
		expiry, _ := time.Parse(time.RFC3339, s.kubectl(admin, "get", "mcpenv", "staging", "--output=jsonpath={.spec.grants[0].expiresAt}"))
		await(false)
		longest = max(longest, time.Since(expiry))
	}
	b.ReportMetric(float64(longest), "ns/op")
}
