package op

import (
	"context"
	"errors"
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
		hold, err := lease.New(env.Client, in.Namespace, in.LeaseName()).Labelled(o.Metadata).Acquire(waitCtx, listener)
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
