package op

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/approval"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/engine/webhook"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
)

// Env is what the operations of one plan work with, and all that changes as they do.
type Env struct {
	Client  *kube.Client
	Store   *record.Store
	Decider *decide.Decider
	// Answers are those that the plan was made with.
	Answers  snapshot.Answers
	Approval *approval.Approval
	Webhooks webhook.Own

	// User runs it, for Reason.
	User, Reason string
	// Timeout bounds each wait.
	Timeout time.Duration
	// Mask hides the application's Secrets in the logs that explain a failure, unless ShowSecrets is set.
	Mask        object.Mask
	ShowSecrets bool
	// Report is told what happens. It may be called from several goroutines at once.
	Report func(Event)

	Session  *Session
	Revision Revision
	// HooksRan is set once a hook of the bundle's own has been started.
	HooksRan atomic.Bool

	waits board
	tasks memo.Map[*decide.Step, *task]
	// These cache server lookups, so that each is made once in a run.
	established memo.Map[object.ID, bool]
	provided    memo.Map[schema.GroupVersionKind, kube.Resource]
	claims      memo.Map[string, []object.Object]
	pods        memo.Map[string, snapshot.Answers]
}

// Session is what a run holds in the cluster. It outlasts a plan that is made anew.
type Session struct {
	// Listener hears of the Leases.
	Listener lease.Listener
	leases   []*lease.Hold

	mu       sync.Mutex
	exempted []Exempt
}

// Event is something that has happened in a run.
type Event struct {
	Code code.Event
	// Object is zero if the event concerns no one object.
	Object object.ID
	// Detail and Count are as the code says.
	Detail string
	Count  int
	// Step is, for code.ObjectDone, what was done.
	Step *decide.Step
}

// recordError is a failure to write the record or the Lease, as opposed to an object of the application's.
type recordError struct{ error }

func (e recordError) Unwrap() error { return e.error }

func ofRecord(err error) error {
	if err == nil {
		return nil
	}
	return recordError{err}
}

// IsOfRecord reports whether it was a write of the record or the Lease that has failed.
func IsOfRecord(err error) bool {
	_, is := errors.AsType[recordError](err)
	return is
}

// Lingering is a context for what has to be done after an interrupt too.
func Lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
}
