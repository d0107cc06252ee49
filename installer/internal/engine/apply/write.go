package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// maxRaces is how often a write may find its object changed before the run gives up.
const maxRaces = 30

// write brings one object to its planned state. If the object has changed since it was read,
// it is read and merged again.
func (r *run) write(ctx context.Context, s *plan.Step) error {
	if s == r.Namespace && s.Verb == plan.Created {
		return nil // before the lease
	}
	planned := s.Verb
	stale := s.Unread != nil && s.Writes()
	if def := r.Definition(s.ID.Type()); def != nil && s.Writes() && (def.Writes() || !s.Served) {
		if err := r.awaitEstablished(ctx, def); err != nil {
			return err
		}
		stale = stale || s.Live != nil && s.Live.GVK() != s.Resource.GVK
	}
	deadline := time.Now().Add(r.Timeout)
	for attempt := 1; ; attempt++ {
		if stale {
			if err := r.reread(ctx, s); err != nil {
				return err
			}
		}
		err := r.try(ctx, s)
		if err == nil {
			break
		}
		// A busy controller may win many times in a row, so that is waited out.
		outlasting := kube.Code(err) == http.StatusConflict && time.Now().Before(deadline)
		if stale = r.raced(s, err); !stale || attempt >= maxRaces && !outlasting {
			return err
		}
		// The first retries come at once: the longer the wait, the likelier another write.
		if err := kube.Sleep(ctx, kube.Backoff(attempt/3)/4); err != nil {
			return err
		}
	}
	if planned == plan.Created || planned == plan.Replaced || s.Verb == plan.UpToDate {
		s.Verb = planned // it was our own write, whose answer was lost, that changed the object
	}
	if s.ID.Type() == object.Job && s.Writes() {
		return r.note(ctx, s)
	}
	return nil
}

func (r *run) reread(ctx context.Context, s *plan.Step) error {
	switch err := r.Reread(ctx, s); {
	case err != nil:
		return err
	case s.Foreign:
		return errors.New("someone else has just created it; pass --take-ownership to adopt it")
	case len(s.Result.Conflicts) > 0:
		return fmt.Errorf("%s has just been edited, which conflicts with this version; run again to see how", s.Result.Conflicts[0].Path)
	}
	return nil
}

// raced reports whether reading the object again may cure a failed write.
func (r *run) raced(s *plan.Step, err error) bool {
	code := kube.Code(err)
	// For a moment after a CRD changes, the server may still use the old one.
	def := r.Definition(s.ID.Type())
	lags := def != nil && def.Writes() && !kube.DeniedByPolicy(err) && code >= http.StatusBadRequest && code != http.StatusForbidden && code < http.StatusInternalServerError
	return code == http.StatusConflict || code == http.StatusNotFound && s.Live != nil || lags
}

func (r *run) try(ctx context.Context, s *plan.Step) error {
	if s.Unread == nil && s.Live != nil && s.Journal != nil && s.Live.UID() == s.Journal.Old.UID() && !s.Live.Terminating() && s.Verb != plan.Replaced {
		// The replacement was cut off before it deleted anything, and is no longer called for.
		if err := r.closeJournal(ctx, s); err != nil {
			return err
		}
	}
	switch s.Verb {
	case plan.Created:
		if err := r.awaitGone(ctx, s); err != nil {
			return err
		}
		return r.create(ctx, s)
	case plan.Updated, plan.Adopted:
		patch := s.Patch(r.Mark(), s.Live.ResourceVersion())
		return r.keepAnswer(s, func(opts kube.WriteOptions) (object.Object, error) {
			return r.Client.Patch(ctx, s.Ref(), patch.Type, patch.Body, opts)
		})
	case plan.Replaced:
		return r.replace(ctx, s)
	}
	return nil
}

func (r *run) create(ctx context.Context, s *plan.Step) error {
	return r.keepAnswer(s, func(opts kube.WriteOptions) (object.Object, error) {
		return r.Client.Create(ctx, s.Ref(), s.Creation(r.Mark()), opts)
	})
}

// keepAnswer sends a write. Only a hook's answer is needed: all else is read again if it is waited for.
func (r *run) keepAnswer(s *plan.Step, send func(kube.WriteOptions) (object.Object, error)) error {
	live, err := send(kube.WriteOptions{Manager: s.Manager(), Discard: s.Hook == ""})
	if live != nil {
		s.Live = live
	}
	return err
}
