package run

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// This file gets writes past a quota that is only full for the moment.

// quotaLag is how long a quota may take to notice that an object has gone, or that it has been raised.
const quotaLag = 5 * time.Second

// spareRevisions are the old revisions that have yet to make room.
type spareRevisions struct {
	mu   sync.Mutex
	left []*record.Revision
}

// withRoom does an operation, and repeats it while a quota may yet make room for it.
func (r *run) withRoom(ctx context.Context, op plan.Operation) error {
	var patientUntil time.Time
	for attempt := 1; ; attempt++ {
		err := r.do(ctx, op)
		if !kube.ExceedsQuota(err) {
			return err
		}
		if attempt == 1 || time.Now().After(patientUntil) {
			madeRoom := strings.Contains(kube.Message(err), "secrets") && r.dropRevision(ctx)
			if attempt > 1 && !madeRoom {
				return err
			}
			patientUntil = time.Now().Add(quotaLag)
		}
		if err := kube.Sleep(ctx, kube.Backoff(attempt/3)); err != nil {
			return err
		}
	}
}

// dropRevision deletes the next revision that the run can do without, and reports whether there was one.
func (r *run) dropRevision(ctx context.Context) bool {
	r.spare.mu.Lock()
	defer r.spare.mu.Unlock()
	if len(r.spare.left) == 0 {
		return false
	}
	next := r.spare.left[0]
	r.spare.left = r.spare.left[1:]
	return r.store.Drop(r.declareFor(ctx, plan.OpenRevision), next) == nil
}
