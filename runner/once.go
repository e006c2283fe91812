package runner

import "sync"

// onceMap computes each key's value once. Callers of the same key wait for it.
type onceMap[V any] struct {
	entries sync.Map
}

func (m *onceMap[V]) get(key string, compute func() (V, error)) (V, error) {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValues(compute))
	return entry.(func() (V, error))()
}
