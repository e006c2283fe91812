package once

// Value is a Map with one key. Unlike sync.OnceValues it takes the computation
// from its first caller, which can so bring its own context.
type Value[V any] struct {
	only Map[struct{}, V]
}

// Get returns what compute returned for the first caller. Later callers wait for it.
func (v *Value[V]) Get(compute func() (V, error)) (V, error) {
	return v.only.Get(struct{}{}, compute)
}
