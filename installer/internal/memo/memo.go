// Package memo computes the value of each key once.
package memo

import "sync"

// Map remembers results by key. The zero Map is empty, and it is safe for concurrent use.
type Map[K comparable, V any] struct{ results sync.Map }

// Get returns the result of the first call for a key, also if that was an error. Callers that arrive
// while it is being computed wait for it.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	result, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return result.(func() (V, error))()
}

// Value is Get for what cannot fail.
func (m *Map[K, V]) Value(key K, compute func() V) V {
	value, _ := m.Get(key, func() (V, error) { return compute(), nil })
	return value
}
