package once

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCallersOfOneKeyShareOneComputation(t *testing.T) {
	var m Map[string, int32]
	var computations atomic.Int32
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			got, err := m.Get("key", func() (int32, error) { return computations.Add(1), nil })
			if got != 1 || err != nil {
				t.Errorf("got %d, %v; want the first computation's 1", got, err)
			}
		})
	}
	callers.Wait()
}

func TestAnErrorIsRemembered(t *testing.T) {
	var m Map[string, int]
	failure := errors.New("failed")
	_, _ = m.Get("key", func() (int, error) { return 0, failure })
	if _, err := m.Get("key", func() (int, error) { return 1, nil }); !errors.Is(err, failure) {
		t.Errorf("the second call got %v, want the first one's error", err)
	}
}

func TestAComputationMayAskForAnotherKey(t *testing.T) {
	var m Map[string, string]
	got, err := m.Get("outer", func() (string, error) {
		return m.Get("inner", func() (string, error) { return "value", nil })
	})
	if got != "value" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
