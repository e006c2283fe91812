package runner

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// stateServer is an http backend that, like some real ones, releases its lock whatever the ID.
type stateServer struct {
	sync.Mutex
	state, lock []byte
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	switch body, _ := io.ReadAll(r.Body); {
	case r.Method == "LOCK" && s.lock != nil:
		w.WriteHeader(http.StatusLocked)
		_, _ = w.Write(s.lock)
	case r.Method == "LOCK":
		s.lock = body
	case r.Method == "UNLOCK":
		s.lock = nil
	case r.Method == http.MethodPost:
		s.state = body
	default:
		_, _ = w.Write(s.state)
	}
}

func (s *stateServer) swapLock(lock []byte) (old []byte) {
	s.Lock()
	defer s.Unlock()
	old, s.lock = s.lock, lock
	return old
}

// bench runs steps on a tree, with the grants that an apply needs.
type bench struct {
	t    *testing.T
	root string
}

func (b bench) runner() *Runner {
	gate, err := capability.NewGate(capability.Options{
		Root: b.root, EmptyHome: b.t.TempDir(), Grants: capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Apply}},
	})
	b.must(err)
	return &Runner{Root: b.root, Gate: gate, Program: "tofu", EphemeralDisk: true, Log: slog.New(slog.DiscardHandler)}
}

func (b bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) plan(r *Runner, request run.Request) (*run.Report, Approved) {
	b.t.Helper()
	approved := Approved{Request: request, Dir: b.t.TempDir()}
	report, err := r.Plan(b.t.Context(), request, nil, approved.Dir)
	b.must(err)
	if failure := report.Summary().Failure; failure != "" {
		b.t.Fatal(failure)
	}
	approved.Digest, err = Seal(approved.Dir, run.Manifest{})
	b.must(err)
	return report, approved
}

func (b bench) apply(r *Runner, approved Approved) run.Unit {
	b.t.Helper()
	report, err := r.Apply(b.t.Context(), approved, b.t.TempDir())
	b.must(err)
	if report.Error != "" {
		b.t.Fatal(report.Error)
	}
	return report.Units[0]
}

func TestTheLockOfAKilledApplyIsFoundAndOnlyThatOneIsReleased(t *testing.T) {
	mcptest.Need(t, "tofu")
	t.Parallel()
	backend := &stateServer{}
	server := httptest.NewServer(backend)
	t.Cleanup(server.Close)
	b := bench{t, mcptest.Write(t, t.TempDir(), mcptest.Files{
		"a/terragrunt.hcl": fmt.Sprintf(`remote_state {
  backend  = "http"
  config   = { address = %q, lock_address = %[1]q, unlock_address = %[1]q }
  generate = { path = "backend.tf", if_exists = "overwrite" }
}`, server.URL),
		"a/main.tf": mcptest.HalfWay("kill -KILL $PPID"),
	})}
	find := func() *run.Lock {
		report, _ := b.plan(b.runner(), run.Request{Operation: run.FindLocks})
		return report.Units[0].Lock
	}
	if lock := find(); lock != nil {
		t.Fatalf("found %+v before any apply", lock)
	}

	_, approved := b.plan(b.runner(), run.Request{Operation: run.Apply})
	if unit := b.apply(b.runner(), approved); !unit.Killed {
		t.Fatalf("the kill was not noticed: %+v", unit)
	}
	lock := find()
	if lock == nil || lock.Since.IsZero() {
		t.Fatalf("found %+v after the kill", lock)
	}
	if unit := b.apply(b.runner(), approved); unit.Killed || unit.Lock == nil || *unit.Lock != *lock {
		t.Errorf("the next apply does not name the lock %+v: %+v", lock, unit)
	}
	if report, _ := b.plan(b.runner(), run.Request{Operation: run.Unlock, LockID: "other"}); report.Summary().Pending != 0 {
		t.Error("another ID gives something to approve")
	}

	report, approved := b.plan(b.runner(), run.Request{Operation: run.Unlock, LockID: lock.ID})
	mcptest.Says(t, report.Review(), "releases the lock "+lock.ID)
	stuck := backend.swapLock([]byte(`{"ID": "newer", "Who": "someone@laptop"}`))
	mcptest.Says(t, b.apply(b.runner(), approved).Cause, "no longer held")
	mcptest.Says(t, string(backend.swapLock(stuck)), "newer")
	mcptest.Says(t, string(stuck), lock.ID)

	if unit := b.apply(b.runner(), approved); !unit.Applied || backend.swapLock(nil) != nil {
		t.Errorf("the lock was not released: %+v", unit)
	}
}
