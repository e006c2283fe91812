package runner

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/mcpenv/mcpenv/internal/run"
)

// maxNamedUnits bounds how many running units a progress message names.
const maxNamedUnits = 5

// scheduleWithProgress is schedule for the pass that does a step's work.
func (r *Runner) scheduleWithProgress(ctx context.Context, nodes []*node, parallelism int, work func(*node)) {
	if r.OnProgress == nil {
		schedule(ctx, nodes, parallelism, work)
		return
	}
	t := &tally{report: r.OnProgress, total: len(nodes)}
	schedule(ctx, nodes, parallelism, func(n *node) {
		t.start(n.Path)
		defer t.finish(n.Path)
		work(n)
	})
	// The units that never started are done too.
	r.OnProgress(run.Progress{Done: len(nodes), Total: len(nodes)})
}

type tally struct {
	report func(run.Progress)

	mu          sync.Mutex
	done, total int
	running     []string
}

func (t *tally) start(unit string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = append(t.running, unit)
	t.report(t.progress())
}

func (t *tally) finish(unit string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done++
	t.running = slices.DeleteFunc(t.running, func(other string) bool { return other == unit })
	t.report(t.progress())
}

func (t *tally) progress() run.Progress {
	message := strings.Join(t.running[:min(len(t.running), maxNamedUnits)], ", ")
	if len(t.running) > maxNamedUnits {
		message += " and others"
	}
	return run.Progress{Done: t.done, Total: t.total, Message: message}
}
