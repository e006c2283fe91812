package runner

import (
	"context"
	"sync"

	"github.com/mcpenv/mcpenv/internal/run"
)

// node is a unit in a run's graph.
type node struct {
	run.Unit
	dir        string
	configPath string
	// after are the units that must finish first.
	after []*node
	done  chan struct{}
}

// finished reports whether the node's result may be read.
func (n *node) finished() bool {
	select {
	case <-n.done:
		return true
	default:
		return false
	}
}

// schedule calls work for each node once its predecessors have succeeded, at
// most parallelism at a time. The graph must have no cycle.
func schedule(ctx context.Context, nodes []*node, parallelism int, work func(*node)) {
	if parallelism == 0 {
		parallelism = defaultParallelism()
	}
	slots := make(chan struct{}, parallelism)
	for _, n := range nodes {
		n.done = make(chan struct{})
	}
	var wg sync.WaitGroup
	for _, n := range nodes {
		wg.Go(func() {
			defer close(n.done)
			for _, before := range n.after {
				<-before.done
				if before.Result != run.ResultSucceeded {
					n.Result, n.Reason, n.Cause = run.ResultEarlyExit, run.ReasonAncestorError, before.Path
					return
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() != nil {
				n.Result, n.Reason, n.Cause = run.ResultFailed, run.ReasonRunError, "the run was interrupted before this unit started"
				return
			}
			work(n)
		})
	}
	wg.Wait()
}

// predecessorsFirst lists the nodes and all that they wait for, in an order in which they can run.
func predecessorsFirst(nodes []*node) (ordered []*node) {
	seen := map[*node]bool{}
	var visit func([]*node)
	visit = func(nodes []*node) {
		for _, n := range nodes {
			if !seen[n] {
				seen[n] = true
				visit(n.after)
				ordered = append(ordered, n)
			}
		}
	}
	visit(nodes)
	return ordered
}

// inOrder lists the nodes' results, each after those of its predecessors.
func inOrder(nodes []*node) []run.Unit {
	units := make([]run.Unit, len(nodes))
	for i, n := range predecessorsFirst(nodes) {
		units[i] = n.Unit
	}
	return units
}
