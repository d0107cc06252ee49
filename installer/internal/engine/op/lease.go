package op

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/parallel"
)

// TakeLease keeps other runs from writing. It also finds out whether the plan, which was made without it, still stands.
type TakeLease struct {
	aside
	// Of are the installations whose Leases are taken, in order.
	Of       []record.Installation
	Metadata settings.Metadata
	// Records are those that the plan was made from.
	Records []snapshot.Partner
	// PlansAgain is set if the plan has to be made anew under the Lease, whatever has happened.
	PlansAgain bool
	// IsUrgent is set if a run that only waits for readiness is to give way.
	IsUrgent bool
}

// ErrOutdated ends a plan that has to be made anew.
var ErrOutdated = errors.New("the plan is out of date")

func (TakeLease) String() string { return "take-lease" }

// Rights implements Operation.
func (o TakeLease) Rights(record.Installation) []Right {
	var r rights
	for _, in := range o.Of {
		r.need(kube.Leases.At(in.Namespace, in.LeaseName()), "create", "get", "patch")
	}
	for _, read := range o.Records {
		r.mayUse(kube.Secrets.In(read.Installation.Namespace), "list")
	}
	return r
}

// Run implements Operation.
func (o TakeLease) Run(ctx context.Context, env *Env) error {
	session := env.Session
	if len(session.leases) >= len(o.Of) {
		return nil // this plan was made under them
	}
	waitCtx, cancel := context.WithTimeoutCause(ctx, env.Timeout, &TimeoutError{After: env.Timeout, Awaited: "the lease"})
	defer cancel()
	hasWaited, listener := false, session.Listener
	listener.Waiting = func(holder string) {
		hasWaited = true
		env.Report(Event{Code: code.WaitingForLease, Detail: holder})
	}
	for _, in := range o.Of[len(session.leases):] {
		wanted := lease.New(env.Client, in.Namespace, in.LeaseName()).Labelled(o.Metadata).HeldFor(env.User, env.Reason)
		if o.IsUrgent {
			wanted = wanted.Urgent()
		}
		hold, err := wanted.Acquire(waitCtx, listener)
		if err != nil {
			return ofRecord(err)
		}
		session.leases = append(session.leases, hold)
	}
	if hasWaited || o.PlansAgain {
		return ErrOutdated
	}
	return parallel.Each(len(o.Records), len(o.Records), func(i int) error {
		hasMoved, err := record.NewStore(env.Client, o.Records[i].Installation).Moved(ctx, o.Records[i].History)
		if err == nil && hasMoved {
			return ErrOutdated
		}
		return err
	})
}

// ErrGaveWay is matched by the error of a run that has stopped waiting, so that a rollback can have the Lease.
var ErrGaveWay = errors.New("gave way to a rollback")

// GiveWay is an error if a rollback is waiting for the Lease. It is for where a run has nothing to do but wait for readiness.
func (s *Session) GiveWay() error {
	for _, hold := range s.leases {
		if other := hold.WantedBy(); other != "" {
			return fmt.Errorf("this run was only waiting for readiness, and %w by %s", ErrGaveWay, other)
		}
	}
	return nil
}

// ReleaseLease lets the next run write.
type ReleaseLease struct {
	aside
	Of []record.Installation
}

func (ReleaseLease) String() string { return "release-lease" }

// Rights implements Operation.
func (o ReleaseLease) Rights(record.Installation) []Right {
	var r rights
	for _, in := range o.Of {
		r.need(kube.Leases.At(in.Namespace, in.LeaseName()), "get", "delete")
	}
	return r
}

// Run implements Operation. It works after an interrupt too, and a Lease that it cannot release expires.
func (ReleaseLease) Run(ctx context.Context, env *Env) error {
	for _, hold := range slices.Backward(env.Session.leases) {
		hold.Release(ctx)
	}
	env.Session.leases = nil
	return nil
}
