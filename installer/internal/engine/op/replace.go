package op

import (
	"context"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
)

// This file is the part of Write that deletes an object and creates it again. The journal holds it, with its edits, in between.

func (r *rights) forReplacement(s *decide.Step, dependents []*decide.Step, own record.Installation) {
	r.need(s.Ref(), "delete", "create")
	r.onRecord(own, "create", "delete")
	r.onDependents(s, "list", "patch")
	if s.ID.Traits().RunsToCompletion {
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	}
	if !s.Interrupted() && !s.OrphansPods() {
		r.forRelease(s, dependents)
	}
}

func replaceObject(ctx context.Context, env *Env, s *decide.Step, dependents []*decide.Step) error {
	if !s.Interrupted() {
		if err := deletePredecessor(ctx, env, s, dependents); err != nil {
			return err
		}
	}
	if err := awaitGone(ctx, env, s, env.Timeout); err != nil {
		return err
	}
	if err := gatherOrphans(ctx, env.Client, s); err != nil {
		return err
	}
	return create(ctx, env, s)
}

func deletePredecessor(ctx context.Context, env *Env, s *decide.Step, dependents []*decide.Step) error {
	if err := awaitIdle(ctx, env, s); err != nil {
		return err
	}
	journal, err := env.Store.SaveReplacement(ctx, record.Replacement{
		Base: s.Manifest, Object: s.Result.Intent, Old: env.Decider.AsBeforeHooks(s.Live).With(nil, "metadata", "managedFields"), Editors: s.Editors(),
	}, s.Journal)
	if err != nil {
		return ofRecord(err)
	}
	s.Journal = journal
	opts := kube.AsSeen(s.Live)
	opts.Orphan, opts.Foreground = s.OrphansPods(), s.StopsPodsFirst() && s.Live.Int("status", "replicas") > 0
	if opts.Orphan {
		err = tagDependents(ctx, env, s)
	} else {
		err = releaseDependents(ctx, env, s, dependents)
	}
	if err != nil {
		return err
	}
	return env.Client.Delete(ctx, s.Ref(), opts)
}

func closeJournal(ctx context.Context, env *Env, s *decide.Step) error {
	if s.Journal == nil {
		return nil
	}
	if err := env.Store.DeleteReplacement(ctx, s.Journal); err != nil {
		return ofRecord(err)
	}
	s.Journal = nil
	return nil
}

// awaitIdle waits for a Job that has a running container. Any other object is idle.
func awaitIdle(ctx context.Context, env *Env, s *decide.Step) error {
	if !s.ID.Traits().RunsToCompletion || s.Live.JobFinished() {
		return nil
	}
	err := env.Until(ctx, env.Timeout, func() (string, error) {
		job, err := env.Client.Get(ctx, s.Ref())
		if err != nil {
			return "", err
		}
		isOver := job == nil || job.JobFinished() || job.Terminating()
		if isOver || !health.Awaited(job) || health.Idle(ctx, env.Client, job) {
			return "", nil
		}
		return s.ID.String() + " to finish before it is replaced", nil
	})
	return OrElse(err, "if it will never finish: kubectl delete %s", s.ID.ForKubectl())
}
