// Package parallel runs a bounded number of calls at a time.
package parallel

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n-1, at most limit at a time. After a failure it starts no more
// calls, and returns the error of the lowest index, so that the same input gives the same error.
func Each(n, limit int, do func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(n, limit) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				if errs[i] = do(i); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// All makes the calls at once, and returns the error of the first that has one.
func All(calls ...func() error) error {
	return Each(len(calls), len(calls), func(i int) error { return calls[i]() })
}
