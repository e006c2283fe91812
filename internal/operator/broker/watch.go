package broker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// recheckJitter spreads the waits of one caller, so that the first asks the API server and the others reuse its verdict.
const recheckJitter = 100 * time.Millisecond

// waitForChange holds the request until the run is no longer at the version that the server
// knows, or until the timeout. The answer is empty: the server then reads the run.
func (s *Server) waitForChange(r *http.Request, c caller) (any, error) {
	query, err := protocol.ParseChangeQuery(r.URL)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	timeout := time.After(query.Timeout)
	// The subscription comes before the first read, so that no change falls between them.
	changed, unsubscribe := s.runChanges.subscribe(client.ObjectKey{Namespace: c.env.Namespace, Name: r.PathValue("run")})
	defer unsubscribe()
	for {
		state, err := s.describeRun(r, c.env)
		if err != nil {
			return nil, err
		}
		if protocol.RunVersion(state) != query.Version {
			return struct{}{}, nil
		}
		recheck := time.Until(c.verifiedUntil) + rand.N(recheckJitter) //nolint:gosec // Jitter is no secret.
		select {
		case <-changed:
		case <-time.After(recheck):
		case <-timeout:
			return struct{}{}, nil
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
		// A session that is revoked during the wait ends it.
		c, err = s.callerOf(r)
		if err != nil {
			return nil, err
		}
	}
}

// watchRuns has the manager's informer wake the requests that wait for a run.
// An informer updates the cache before it calls a handler, so they then read the change.
func (s *Server) watchRuns(ctx context.Context) error {
	informer, err := s.Informers.GetInformer(ctx, &v1alpha1.McpRun{})
	if err != nil {
		return fmt.Errorf("watch runs: %w", err)
	}
	wake := func(object any) {
		if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
			s.runChanges.wake(name.AsNamespacedName())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    wake,
		UpdateFunc: func(_, object any) { wake(object) },
		DeleteFunc: wake,
	})
	return err
}

// subscriptions tells the requests that wait for an object of its changes. The zero value is ready.
type subscriptions struct {
	mu       sync.Mutex
	byObject map[client.ObjectKey]map[chan struct{}]bool
}

// subscribe returns a channel that holds a value whenever the object has changed since the last was taken.
func (s *subscriptions) subscribe(key client.ObjectKey) (changed <-chan struct{}, unsubscribe func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byObject == nil {
		s.byObject = map[client.ObjectKey]map[chan struct{}]bool{}
	}
	if s.byObject[key] == nil {
		s.byObject[key] = map[chan struct{}]bool{}
	}
	signal := make(chan struct{}, 1)
	s.byObject[key][signal] = true
	return signal, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.byObject[key], signal)
		if len(s.byObject[key]) == 0 {
			delete(s.byObject, key)
		}
	}
}

// wake never blocks, because the informer calls it.
func (s *subscriptions) wake(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for signal := range s.byObject[key] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
