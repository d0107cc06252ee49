package kube

import (
	"context"
	"slices"
	"sync"
	"time"
)

// The time without a 429 after which more requests are tried at once. It doubles each time that this was too many.
const (
	firstCalm   = 2 * time.Second
	longestCalm = time.Minute
)

// throttle bounds the requests in flight, and lowers the bound to what a busy server accepts.
type throttle struct {
	mu              sync.Mutex
	limit, inFlight int
	// accepted counts the answers since the limit was last raised. It takes a full round of them to raise it by one.
	accepted int
	// queue holds, for each request that waits, a channel that is closed when it may go.
	queue []chan struct{}
	// refused is the time of the last 429.
	refused time.Time
	calm    time.Duration
}

// enter waits for a request's turn. Unless it fails, leave must follow.
func (t *throttle) enter(ctx context.Context) error {
	turn := make(chan struct{})
	t.mu.Lock()
	t.queue = append(t.queue, turn)
	t.admit()
	t.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(t.queue, turn); i >= 0 {
		t.queue = slices.Delete(t.queue, i, i+1)
	} else {
		t.inFlight-- // its turn came at the same moment
		t.admit()
	}
	return ctx.Err()
}

// leave ends a request, and moves the limit by how it went.
func (t *throttle) leave(tooMany bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight--
	isCalm := time.Since(t.refused) > t.calm
	switch {
	case tooMany:
		if isCalm {
			t.calm = min(max(2*t.calm, firstCalm), longestCalm)
		}
		t.limit, t.refused = max(1, t.limit-1), time.Now()
		// At first, those still in flight are all that is known to fit. Half of that is used, because the server
		// frees a seat only some time after its answer, and each 429 costs a second or more.
		if t.calm == firstCalm {
			t.limit = max(1, min(t.limit, t.inFlight/2))
		}
	case isCalm && len(t.queue) > 0:
		if t.accepted++; t.accepted >= t.limit {
			t.limit, t.accepted = min(t.limit+1, InFlight), 0
		}
	}
	t.admit()
}

func (t *throttle) admit() {
	for ; t.inFlight < t.limit && len(t.queue) > 0; t.inFlight++ {
		close(t.queue[0])
		t.queue = t.queue[1:]
	}
}
