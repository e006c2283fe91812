package remote

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// scriptedBroker counts requests, and can play an operator that is away or of an earlier
// release. The tests of the real broker, with a real server, are in its own package.
type scriptedBroker struct {
	*http.ServeMux
	host *Host
	// elapsed is the time on the host's clock.
	elapsed atomic.Int64
	// requests holds an *atomic.Int32 for each path.
	requests sync.Map
}

func newScriptedBroker(t *testing.T) *scriptedBroker {
	origin := mcptest.Write(t, t.TempDir(), mcptest.Files{"vpc/terragrunt.hcl": "", "vpc/main.tf": ""})
	mcptest.Git(t, origin, "init", "--initial-branch=main")
	mcptest.Commit(t, origin)
	env := protocol.Environment{Name: "staging", URL: mcptest.ServeGit(t, origin), Ref: "main", Interval: time.Hour}

	b := &scriptedBroker{ServeMux: http.NewServeMux()}
	b.answer("GET /v1/environment", func() any { return env })
	b.answer("PUT /v1/environment/source", func() any { return struct{}{} })
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.count(r.URL.Path).Add(1)
		if !strings.HasPrefix(r.URL.Path, "/v1/environment") && r.Header.Get(protocol.CallerHeader) != "session" {
			t.Errorf("%s came without the caller's token", r.URL.Path)
		}
		b.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	dir := mcptest.Write(t, t.TempDir(), mcptest.Files{"ca": string(ca), "token": "pod"})
	client, err := protocol.NewClient(server.URL, filepath.Join(dir, "ca"), filepath.Join(dir, "token"))
	if err != nil {
		t.Fatal(err)
	}
	b.host, err = New(t.Context(), &pod.Pod{Broker: client, WorkDir: t.TempDir()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	b.host.now = func() time.Time { return time.Unix(0, b.elapsed.Load()) }
	mcptest.Eventually(t, func() error {
		if b.count("/v1/environment/source").Load() == 0 {
			return errors.New("the source is not fetched")
		}
		return nil
	})
	return b
}

func (b *scriptedBroker) answer(pattern string, answer func() any) {
	b.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(answer()) })
}

func (b *scriptedBroker) count(path string) *atomic.Int32 {
	count, _ := b.requests.LoadOrStore(path, &atomic.Int32{})
	return count.(*atomic.Int32)
}

// admitAll answers for a caller who may plan.
func (b *scriptedBroker) admitAll() {
	b.answer("GET /v1/caller", func() any { return callerWith(capability.Exec) })
	b.answer("POST /v1/calls", func() any { return struct{}{} })
}

func callerWith(granted ...capability.Capability) protocol.Caller {
	return protocol.Caller{User: "user", MayCallTools: true, Grants: capability.Grants{Capabilities: granted}}
}

func (b *scriptedBroker) connect(t *testing.T, version string) *mcptest.Client {
	handler := b.host.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer session")
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return mcptest.Connect(t, &sdk.StreamableClientTransport{Endpoint: server.URL + "/mcp", DisableStandaloneSSE: true}, version, nil)
}

func TestACallAsksOnceWhoIsCalling(t *testing.T) {
	b := newScriptedBroker(t)
	b.admitAll()
	b.answer("POST /v1/runs", func() any { return "r" })
	b.answer("GET /v1/runs/r", func() any { return run.State{Name: "r", Phase: run.Queued} })
	for _, version := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		c := b.connect(t, version)
		for tool, args := range map[string]mcptest.Args{"discover": nil, "plan": {"wait_seconds": 0}} {
			b.count("/v1/caller").Store(0)
			result := c.Call(tool, args)
			if asked := b.count("/v1/caller").Load(); result.IsError || asked != 1 {
				t.Errorf("%s: %s asked %d times, and gave %+v", version, tool, asked, result)
			}
		}
	}
}

func TestALaterStepOfACallGoesByTheGrantsOfItsOwnTime(t *testing.T) {
	b := newScriptedBroker(t)
	var revoked atomic.Bool
	b.answer("GET /v1/caller", func() any {
		if revoked.Load() {
			return callerWith()
		}
		return callerWith(capability.Exec)
	})
	b.answer("POST /v1/calls", func() any {
		revoked.Store(true)
		b.elapsed.Add(int64(callerLifetime))
		return struct{}{}
	})
	b.connect(t, mcptest.NewProtocol).Refused("plan", nil, `"exec"`)
}

// cancelledAfter answers for a run that is planning in so many reads.
func (b *scriptedBroker) cancelledAfter(reads int32) run.State {
	if b.count("/v1/runs/r").Load() <= reads {
		return run.State{Name: "r", Phase: run.Planning}
	}
	return run.State{Name: "r", Phase: run.Cancelled}
}

func TestAWaitPollsAnOperatorOfAnEarlierRelease(t *testing.T) {
	b := newScriptedBroker(t)
	b.admitAll()
	b.answer("GET /v1/runs/r", func() any { return b.cancelledAfter(4) })
	b.connect(t, mcptest.NewProtocol).Reach(run.Cancelled, "get_run", mcptest.Args{"run": "r", "wait_seconds": 300})
	if b.count("/v1/runs/r/change").Load() == 0 {
		t.Error("the server never tried to wait")
	}
}

func TestAWaitOutlastsTheOperatorsRestart(t *testing.T) {
	b := newScriptedBroker(t)
	b.admitAll()
	var failuresLeft atomic.Int32
	b.HandleFunc("GET /v1/runs/r/change", func(http.ResponseWriter, *http.Request) {
		failuresLeft.Store(3)
		panic(http.ErrAbortHandler)
	})
	b.answer("GET /v1/runs/r", func() any {
		if failuresLeft.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		}
		return b.cancelledAfter(2)
	})
	b.connect(t, mcptest.NewProtocol).Reach(run.Cancelled, "get_run", mcptest.Args{"run": "r", "wait_seconds": 300})
	if reads := b.count("/v1/runs/r").Load(); reads != 6 {
		t.Errorf("the run was read %d times, want twice before the restart, thrice during it and once after", reads)
	}
}
