// Package schedule works through a graph of units in dependency order, as many at a time as the machine can bear.
package schedule

import (
	"context"
	"sync"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Node is a unit in a run's graph.
type Node struct {
	run.Unit
	Dir        string
	ConfigPath string
	// After are the units that must finish first.
	After []*Node

	done chan struct{}
}

// Finished reports whether the node's result may be read.
func (n *Node) Finished() bool {
	select {
	case <-n.done:
		return true
	default:
		return false
	}
}

// FinishWith gives the node a result that was reached elsewhere.
func (n *Node) FinishWith(result run.Unit) {
	n.Unit = result
	n.done = make(chan struct{})
	close(n.done)
}

// Fail records that the unit has failed, and so is not left to a later round either.
func (n *Node) Fail(cause string) {
	n.Result = run.ResultFailed
	n.Reason = run.ReasonRunError
	n.Cause = cause
	n.Deferred = ""
}

// SkipFor records that the unit is not run, because another did not succeed.
func (n *Node) SkipFor(blocker *Node) {
	n.Result = run.ResultEarlyExit
	n.Reason = run.ReasonAncestorError
	n.Cause = blocker.Path
}

// Run calls work for each node once its predecessors have succeeded, at most
// parallelism at a time. Zero asks for the default. The graph must have no cycle.
func Run(ctx context.Context, nodes []*Node, parallelism int, work func(*Node)) {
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
			for _, before := range n.After {
				<-before.done
				if before.Result != run.ResultSucceeded {
					n.SkipFor(before)
					return
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() != nil {
				n.Fail("the run was interrupted before this unit started")
				return
			}
			work(n)
		})
	}
	wg.Wait()
}

// FirstUnsuccessful returns the first of the nodes that did not succeed, or nil.
func FirstUnsuccessful(nodes []*Node) *Node {
	for _, n := range nodes {
		if n.Result != run.ResultSucceeded {
			return n
		}
	}
	return nil
}

// PredecessorsFirst lists the nodes and all that they wait for, in an order in which they can run.
func PredecessorsFirst(nodes []*Node) []*Node {
	var ordered []*Node
	seen := map[*Node]bool{}
	var visit func([]*Node)
	visit = func(nodes []*Node) {
		for _, n := range nodes {
			if !seen[n] {
				seen[n] = true
				visit(n.After)
				ordered = append(ordered, n)
			}
		}
	}
	visit(nodes)
	return ordered
}

// Results lists the nodes' results, each after those of its predecessors.
func Results(nodes []*Node) []run.Unit {
	units := make([]run.Unit, len(nodes))
	for i, n := range PredecessorsFirst(nodes) {
		units[i] = n.Unit
		for _, before := range n.After {
			units[i].WaitsFor = append(units[i].WaitsFor, before.Path)
		}
	}
	return units
}
