package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestScheduleKeepsOrderAndBoundAndStopsBelowAFailure(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		nodes, fails := make([]*Node, 1+rng.IntN(30)), map[*Node]bool{}
		for i := range nodes {
			nodes[i] = &Node{Unit: run.Unit{Path: fmt.Sprint(i)}}
			for range min(i, rng.IntN(3)) {
				nodes[i].After = append(nodes[i].After, nodes[rng.IntN(i)])
			}
			fails[nodes[i]] = rng.IntN(10) == 0
		}
		rng.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		blocked := func(n *Node) bool {
			return slices.ContainsFunc(n.After, func(before *Node) bool { return before.Result != run.ResultSucceeded })
		}

		bound := 1 + rng.Int32N(3)
		var running atomic.Int32
		Run(t.Context(), nodes, int(bound), func(n *Node) {
			defer running.Add(-1)
			if running.Add(1) > bound || blocked(n) {
				t.Errorf("seed %d: unit %s ran too early", seed, n.Path)
			}
			n.Result = map[bool]run.Result{true: run.ResultFailed, false: run.ResultSucceeded}[fails[n]]
		})
		for _, n := range nodes {
			if n.Result == "" || (n.Result == run.ResultEarlyExit) != blocked(n) {
				t.Fatalf("seed %d: unit %s has the result %q", seed, n.Path, n.Result)
			}
		}
	}
}
