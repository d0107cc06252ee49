package lease

import (
	"context"
	"time"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file lets a rollback ask the holder to give way. The holder does so only where all that it does is wait.

// The annotations of a request. It is repeated for as long as it stands.
const (
	askerAnnotation = "davit/give-way-to"
	askedAnnotation = "davit/give-way-asked"
)

// Urgent is a lease that asks its holder to give way while it waits for it.
func (l *Lease) Urgent() *Lease {
	urgent := *l
	urgent.isUrgent = true
	return &urgent
}

func (l *Lease) sinceAsked(live object.Object) time.Duration {
	asked, _ := time.Parse(time.RFC3339Nano, live.Annotation(askedAnnotation))
	return l.client.Now().Sub(asked)
}

// askToGiveWay may fail. The next poll then asks again.
func (l *Lease) askToGiveWay(ctx context.Context, live object.Object) {
	if l.sinceAsked(live) < renewEvery {
		return
	}
	request := object.Object{askerAnnotation: l.identity, askedAnnotation: l.client.Now().UTC().Format(time.RFC3339Nano)}
	_, _ = l.client.SetIfUnchanged(ctx, l.ref.Resource, live, request, "metadata", "annotations")
}

// WantedBy names a run that has asked the holder to give way and is still waiting, or is "".
func (h *Hold) WantedBy() string {
	seen := h.lastSeen.Load()
	if seen == nil || h.lease.sinceAsked(*seen) > 3*renewEvery || seen.Annotation(askerAnnotation) == h.lease.identity {
		return ""
	}
	return english.OneLine(seen.Annotation(askerAnnotation))
}
