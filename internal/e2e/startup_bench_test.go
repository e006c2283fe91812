//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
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
