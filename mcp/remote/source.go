package remote

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/broker"
	"github.com/mcpenv/mcpenv/internal/patch"
	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/source"
)

// retryInterval is the longest wait after a fetch or a report that failed.
const retryInterval = 5 * time.Second

// checkout is one commit on disk. It stays for as long as a call uses it.
type checkout struct {
	commit, dir, root string
	users             sync.WaitGroup
}

// follower keeps a checkout of the ref's tip, and tells the operator how that goes.
type follower struct {
	pod *pod.Pod
	env broker.Environment
	log *slog.Logger

	// fetching makes fetches take turns, and guards repository.
	fetching   sync.Mutex
	repository *source.Repository
	// fetched wakes the loop to report a fetch that a call made.
	fetched chan struct{}

	mu      sync.Mutex
	current *checkout
	err     error
}

func newFollower(p *pod.Pod, env broker.Environment, log *slog.Logger) *follower {
	return &follower{pod: p, env: env, log: log, fetched: make(chan struct{}, 1), err: errors.New("the first fetch is under way; try again in a moment")}
}

func (f *follower) follow(ctx context.Context) {
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
			_ = f.refresh(ctx) // reported in the next turn
		case <-f.fetched:
			wait := f.env.Interval
			if err := f.report(ctx); err != nil {
				f.log.WarnContext(ctx, "source is not up to date", "error", err)
				wait = min(wait, retryInterval)
			}
			due.Reset(wait)
		}
	}
}

// report tells the broker the outcome of the latest fetch, and returns the error of either.
func (f *follower) report(ctx context.Context) error {
	report := broker.SourceReport{SourceHash: f.env.SourceHash}
	c, err := f.acquire()
	if c != nil {
		report.Commit = c.commit
		c.users.Done()
	}
	if err != nil {
		report.Reason, report.Message = "ServerFailed", err.Error()
		if known, ok := errors.AsType[*source.Error](err); ok {
			report.Reason = string(known.Reason)
		}
	}
	return errors.Join(err, f.pod.Broker.ReportSource(ctx, report))
}

// acquire returns the latest good checkout, if there is one, and the error of
// the latest fetch. The caller must call Done on the checkout's users.
func (f *follower) acquire() (*checkout, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current != nil {
		f.current.users.Add(1)
	}
	return f.current, f.err
}

// refresh fetches the ref, and switches to its tip.
func (f *follower) refresh(ctx context.Context) error {
	f.fetching.Lock()
	defer f.fetching.Unlock()
	// A caller who gives up must not make the environment look broken.
	next, err := f.fetch(context.WithoutCancel(ctx))

	f.mu.Lock()
	defer f.mu.Unlock()
	f.err = err
	if old := f.current; err == nil && next != old {
		f.current = next
		go old.discard()
	}
	select {
	case f.fetched <- struct{}{}:
	default:
	}
	return err
}

func (f *follower) fetch(ctx context.Context) (_ *checkout, err error) {
	if f.repository == nil {
		if f.repository, err = f.pod.Repository(f.env); err != nil {
			return nil, err
		}
	}
	c := &checkout{}
	if c.commit, err = f.repository.Fetch(ctx); err != nil {
		return nil, err
	}
	if f.current != nil && f.current.commit == c.commit {
		return f.current, nil
	}
	if c.dir, err = os.MkdirTemp(f.pod.WorkDir, c.commit[:7]+"-"); err != nil {
		return nil, err
	}
	// The top has the name that it has in a Job, since a configuration can ask for it.
	top := filepath.Join(c.dir, pod.CheckoutName)
	if err = f.repository.Checkout(ctx, c.commit, top); err == nil {
		c.root, err = source.Root(top, f.env.Path)
	}
	if err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

func (c *checkout) propose(ctx context.Context, files map[string]patch.File) (string, error) {
	return patch.Propose(ctx, filepath.Join(c.dir, pod.CheckoutName), files)
}

func (c *checkout) discard() {
	if c != nil {
		c.users.Wait()
		_ = os.RemoveAll(c.dir)
	}
}
