package run

import (
	"context"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// write brings one object to its planned state.
func (r *run) write(ctx context.Context, t *task) error {
	ctx, err := r.awaitKind(ctx, &t.step)
	if err != nil {
		return err
	}
	// An object was perhaps read at another API version, or not at all, before its CRD was written.
	readElsewhere := t.step.Live != nil && t.step.Live.GVK() != t.step.Resource.GVK
	if err := r.converge(ctx, plan.Write, t, t.step.Unread != nil || readElsewhere, r.send); err != nil {
		return err
	}
	if t.step.ID.Traits().RunsToCompletion && t.planned.Writes() {
		return r.noteDone(ctx, &t.step)
	}
	return nil
}

// send makes the write that a step has decided on.
func (r *run) send(ctx context.Context, s *plan.Step) (err error) {
	switch s.Verb {
	case plan.Created:
		if err = r.awaitGone(ctx, s, r.Timeout); err == nil {
			err = r.create(ctx, s)
		}
	case plan.Updated, plan.Adopted:
		patch := r.plan.Patch(s, s.Live.ResourceVersion())
		_, err = r.client.Patch(ctx, s.Ref(), patch.Type, patch.Body, kube.WriteOptions{Manager: s.Manager(), Discard: true})
	case plan.Replaced:
		err = r.replace(ctx, s)
	default:
	}
	// However the object came to be as it should, its journal is done with, unless it has left pods behind.
	if err == nil && !s.LeavesDependents() {
		err = r.closeJournal(ctx, s)
	}
	return err
}

func (r *run) create(ctx context.Context, s *plan.Step) error {
	_, err := r.client.Create(ctx, s.Ref(), r.plan.Creation(s), kube.WriteOptions{Manager: s.Manager(), Discard: true})
	return err
}
