// Package lease admits one writer to an installation at a time.
package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

const (
	duration   = 15 * time.Second
	renewEvery = 3 * time.Second
	// giveUpAfter makes a holder that cannot renew stop well before anyone takes over.
	giveUpAfter = 10 * time.Second
	pollEvery   = 250 * time.Millisecond
)

// ErrLost is why a holder's context ends when it no longer has the lease.
var ErrLost = errors.New("the lease was lost, so another run may be writing; this one has stopped")

// Lease is one installation's lock. Times are the server's, so clients' clocks may differ.
type Lease struct {
	client   *kube.Client
	ref      kube.Ref
	identity string
	metadata settings.Metadata
	// isUrgent is set if it asks a holder that only waits to give way.
	isUrgent bool
}

// New addresses a lease.
func New(client *kube.Client, namespace, name string) *Lease {
	host, _ := os.Hostname()
	identity := fmt.Sprintf("%s pid %d (%.6s)", host, os.Getpid(), strings.ToLower(rand.Text()))
	return &Lease{client: client, ref: kube.Leases.At(namespace, name), identity: identity}
}

// Labelled is a lease that is written with the operator's labels and annotations.
func (l *Lease) Labelled(metadata settings.Metadata) *Lease {
	labelled := *l
	labelled.metadata = metadata
	return &labelled
}

// HeldFor is a lease whose holder tells others who runs it, and why.
func (l *Lease) HeldFor(user, reason string) *Lease {
	named := *l
	if reason != "" {
		user += fmt.Sprintf(" for %q", reason)
	}
	named.identity = english.OneLine(user + " on " + l.identity)
	return &named
}

// holder is who has the lease now, or "". unchanged is how long it has been seen not to be renewed,
// which also ends one that a wrong clock has dated in the future.
func (l *Lease) holder(live object.Object, unchanged time.Duration) string {
	renewed, err := time.Parse(time.RFC3339Nano, live.Str("spec", "renewTime"))
	valid := time.Duration(live.Int("spec", "leaseDurationSeconds")) * time.Second
	if err != nil || max(l.client.Now().Sub(renewed), unchanged) > valid {
		return ""
	}
	return english.OneLine(live.Str("spec", "holderIdentity"))
}

// AwaitFree waits until no one else has the lease, telling waiting who does. It returns the lease as it last saw it.
func (l *Lease) AwaitFree(ctx context.Context, waiting func(holder string)) (object.Object, error) {
	var told string
	var last object.Object
	changed := time.Now()
	for {
		live, err := l.client.Get(ctx, l.ref)
		if !object.Equal(live["spec"], last["spec"]) {
			last, changed = live, time.Now()
		}
		holder := l.holder(live, time.Since(changed))
		if err == nil && (holder == "" || holder == l.identity) {
			return live, nil
		}
		if err == nil && l.isUrgent {
			l.askToGiveWay(ctx, live)
		}
		if err == nil && holder != told {
			told = holder
			waiting(holder)
		}
		if err = cmp.Or(err, kube.Sleep(ctx, pollEvery)); err != nil && told != "" {
			return nil, fmt.Errorf("another run, %s, holds Lease '%s': %w\n  if that run is known to be dead: kubectl -n %[4]s delete lease %[2]s", told, l.ref.Name, err, l.ref.Namespace)
		} else if err != nil {
			return nil, err
		}
	}
}

// Sample is the lease as it is created.
func (l *Lease) Sample() object.Object {
	sample := object.Object{"metadata": map[string]any{"name": l.ref.Name, "namespace": l.ref.Namespace}, "spec": map[string]any{
		"holderIdentity": l.identity, "leaseDurationSeconds": int64(duration.Seconds()),
		"renewTime": l.client.Now().UTC().Format(metav1.RFC3339Micro),
	}}
	sample["apiVersion"], sample["kind"] = l.ref.GVK.ToAPIVersionAndKind()
	return l.metadata.AddTo(sample).With("lease", "metadata", "labels", object.RecordLabel)
}

// claim writes us into the lease as it was read, which is nil if there was none.
func (l *Lease) claim(ctx context.Context, live object.Object) (object.Object, error) {
	change := l.Sample()
	if live == nil {
		return l.client.Create(ctx, l.ref, change, kube.WriteOptions{})
	}
	return l.client.Patch(ctx, l.ref, types.MergePatchType, change.With(live.ResourceVersion(), "metadata", "resourceVersion"), kube.WriteOptions{})
}

// Hold is a lease that we have.
type Hold struct {
	lease    *Lease
	listener Listener
	live     object.Object
	stop     context.CancelFunc
	ended    chan struct{}
	// lastSeen is the lease as the latest renewal has left it.
	lastSeen atomic.Pointer[object.Object]
}

// Listener hears how taking and keeping a lease goes.
type Listener struct {
	// Waiting is told who holds the lease.
	Waiting func(holder string)
	// Refused is told of each renewal that has failed, before it is tried again.
	Refused func(context.Context, error)
	Lost    func(error)
}

// Acquire takes the lease, waiting for it until ctx ends, and keeps it renewed.
func (l *Lease) Acquire(ctx context.Context, listener Listener) (*Hold, error) {
	var live object.Object
	for {
		// An interrupt must not cut off the answer, or a lease that we took would stay behind.
		claimCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveUpAfter)
		claimed, err := l.claim(claimCtx, live)
		cancel()
		if err == nil {
			renewCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
			h := &Hold{lease: l, listener: listener, live: claimed, stop: stop, ended: make(chan struct{})}
			go h.keep(renewCtx)
			return h, nil
		}
		if code := kube.Code(err); code != http.StatusConflict && (code != http.StatusNotFound || live == nil) {
			return nil, fmt.Errorf("taking Lease '%s': %w", l.ref.Name, err)
		}
		if live, err = l.AwaitFree(ctx, listener.Waiting); err != nil {
			return nil, err
		}
	}
}

func (h *Hold) keep(ctx context.Context) {
	defer close(h.ended)
	deadline := time.Now().Add(giveUpAfter)
	for kube.Sleep(ctx, renewEvery) == nil {
		started := time.Now()
		renewCtx, cancel := context.WithDeadline(ctx, deadline)
		err := h.renew(renewCtx)
		cancel()
		if err != nil && ctx.Err() == nil {
			h.listener.Lost(ErrLost)
			return
		}
		deadline = started.Add(giveUpAfter)
	}
}

// renew tries until the context ends or the lease is plainly someone else's.
func (h *Hold) renew(ctx context.Context) error {
	for live := h.live; ; {
		renewed, err := h.lease.claim(ctx, live)
		if err == nil {
			h.live = renewed
			h.lastSeen.Store(&renewed)
			return nil
		}
		h.listener.Refused(ctx, err)
		if err := kube.Sleep(ctx, pollEvery); err != nil {
			return err
		}
		live, err = h.lease.client.Get(ctx, h.lease.ref)
		if err != nil || live.Str("spec", "holderIdentity") != h.lease.identity {
			return ErrLost
		}
	}
}

// Release gives the lease up, even after an interrupt. If that fails, it expires.
func (h *Hold) Release(ctx context.Context) {
	h.stop()
	<-h.ended
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	l, live := h.lease, h.live
	_ = kube.RetryOnConflict(ctx, 0, func(isRetry bool) error {
		if isRetry {
			live, _ = l.client.Get(ctx, l.ref)
		}
		if live.Str("spec", "holderIdentity") != l.identity {
			return nil
		}
		return l.client.Delete(ctx, l.ref, kube.AsSeen(live))
	})
}
