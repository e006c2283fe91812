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
func (s *step) scheduleWithProgress(ctx context.Context, nodes []*node, parallelism int, work func(*node)) {
	if s.OnProgress == nil {
		schedule(ctx, nodes, parallelism, work)
		return
	}
	t := &tally{report: s.OnProgress, total: len(nodes)}
	s.tally = t
	defer func() { s.tally = nil }()
	schedule(ctx, nodes, parallelism, func(n *node) {
		t.start(n.Path)
		defer t.finish(n.Path)
		s.tell(n, run.ResultRunning)
		work(n)
		s.tell(n, n.Result)
	})
	// The units that never started are done too.
	s.OnProgress(run.Progress{Done: len(nodes), Total: len(nodes)})
}

// UnitNews is that a unit has begun or ended.
type UnitNews struct {
	Path   string
	Result run.Result
	// Log returns the whole lines of its masked log. It is nil while a unit plans: only its plan tells all that is secret.
	Log func() (text string, truncated bool)
}

func (s *step) tell(n *node, result run.Result) {
	if s.OnUnit == nil {
		return
	}
	news := UnitNews{Path: n.Path, Result: result}
	if s.applying || result != run.ResultRunning {
		news.Log = func() (string, bool) {
			text, truncated, _ := s.logOf(n.dir).Tail(maxLogBytes) // the step's report tells of a failure
			return text[:strings.LastIndexByte(text, '\n')+1], truncated
		}
	}
	s.OnUnit(news)
}

type tally struct {
	report func(run.Progress)

	mu          sync.Mutex
	done, total int
	running     []string
	// hooks names those that are running, so that one which hangs is seen.
	hooks []string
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

// enter notes that a hook runs, until leave is called. A nil tally notes nothing.
func (t *tally) enter(hook string) (leave func()) {
	if t == nil {
		return func() {}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hooks = append(t.hooks, hook)
	t.report(t.progress())
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		i := slices.Index(t.hooks, hook)
		t.hooks = slices.Delete(t.hooks, i, i+1)
		t.report(t.progress())
	}
}

func (t *tally) progress() run.Progress {
	message := strings.Join(t.running[:min(len(t.running), maxNamedUnits)], ", ")
	if len(t.running) > maxNamedUnits {
		message += " and others"
	}
	if len(t.hooks) > 0 {
		message += "; waiting for " + t.hooks[0]
	}
	return run.Progress{Done: t.done, Total: t.total, Message: message}
}
