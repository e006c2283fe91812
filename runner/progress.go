package runner

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
)

// maxNamedUnits bounds how many running units a progress message names.
const maxNamedUnits = 5

// UnitNews is that a unit has begun or ended.
type UnitNews struct {
	Path   string
	Result run.Result
	// Log returns the whole lines of its masked log. It is nil while a unit plans: only its plan tells all that is secret.
	Log func() (text string, truncated bool)
}

// runUnits is the pass that does a step's work: it attempts work for each node in the graph's order, and tells of its progress.
func (s *step) runUnits(ctx context.Context, stage run.Stage, nodes []*schedule.Node, parallelism int, work func(*schedule.Node) error) {
	attempt := func(n *schedule.Node) {
		s.attempt(ctx, &n.Unit, n.Dir, func() error { return work(n) })
	}
	if s.OnProgress == nil {
		schedule.Run(ctx, nodes, parallelism, attempt)
		return
	}
	s.progress.begin(len(nodes))
	defer s.progress.end()
	schedule.Run(ctx, nodes, parallelism, func(n *schedule.Node) {
		s.progress.unitStarted(n.Path)
		defer s.progress.unitEnded(n.Path)
		s.announce(stage, n, run.ResultRunning)
		attempt(n)
		s.announce(stage, n, n.Result)
	})
}

func (s *step) announce(stage run.Stage, n *schedule.Node, result run.Result) {
	if s.OnUnit == nil {
		return
	}
	news := UnitNews{Path: n.Path, Result: result}
	secretsAreKnown := stage == run.StageApply || result != run.ResultRunning
	if secretsAreKnown {
		log := s.host.Log(n.Dir)
		news.Log = func() (string, bool) {
			text, truncated, _ := log.Tail(maxLogBytes) // The step's report tells of a failure.
			wholeLines := text[:strings.LastIndexByte(text, '\n')+1]
			return wholeLines, truncated
		}
	}
	s.OnUnit(news)
}

// progress counts the units of a pass. Outside of one, it tells nothing.
type progress struct {
	onChange func(run.Progress)

	mu          sync.Mutex
	active      bool
	done, total int
	units       []string
	// hooks names those that are running, so that one which hangs is seen.
	hooks []string
}

func (p *progress) begin(total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = true
	p.total = total
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = false
	// The units that never started are done too.
	p.onChange(run.Progress{Done: p.total, Total: p.total})
}

func (p *progress) unitStarted(unit string) {
	p.update(func() { p.units = append(p.units, unit) })
}

func (p *progress) unitEnded(unit string) {
	p.update(func() {
		p.done++
		p.units = withoutFirst(p.units, unit)
	})
}

func (p *progress) hookStarted(hook string) (ended func()) {
	p.update(func() { p.hooks = append(p.hooks, hook) })
	return func() {
		p.update(func() { p.hooks = withoutFirst(p.hooks, hook) })
	}
}

func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.active {
		p.onChange(run.Progress{Done: p.done, Total: p.total, Message: p.message()})
	}
}

func (p *progress) message() string {
	named := p.units[:min(len(p.units), maxNamedUnits)]
	message := strings.Join(named, ", ")
	if len(named) < len(p.units) {
		message += " and others"
	}
	if len(p.hooks) > 0 {
		message += "; waiting for " + p.hooks[0]
	}
	return message
}

// withoutFirst removes one occurrence of a name that the list has.
func withoutFirst(names []string, name string) []string {
	i := slices.Index(names, name)
	return slices.Delete(names, i, i+1)
}
