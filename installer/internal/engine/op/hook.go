package op

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// RunHook runs a Job or a Pod to its end, once in a revision.
type RunHook struct {
	harmless
	Step *decide.Step
	// RunsAgain is set if it has also run at an earlier event of the revision.
	RunsAgain bool
	// TriesPod is set if the application's own webhook may refuse the pod. No controller would say so.
	TriesPod bool
	// DropOnFailure are the hooks whose delete policies apply if this one fails.
	DropOnFailure []*decide.Step
}

// ErrHookFailed is matched by the error of a hook or a test that has not succeeded.
var ErrHookFailed = errors.New("a hook has failed")

// HookError is the error of a hook or a test that has not succeeded.
type HookError struct {
	Object object.ID
	Event  object.HookEvent
	Err    error
}

func (e *HookError) Error() string {
	if e.Event == object.Test {
		return fmt.Sprintf("a test has failed: %v", e.Err)
	}
	return fmt.Sprintf("the %s hook did not succeed: %v\nThe next run tries it again, unless given %s", e.Event, e.Err, option.NoHooks)
}

func (e *HookError) Unwrap() []error { return []error{ErrHookFailed, e.Err} }

func (o RunHook) String() string { return describe("run-hook", o.Step) }

// Changes implements Operation.
func (o RunHook) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Rights implements Operation.
func (o RunHook) Rights(own record.Installation) []Right { return o.rightsFor(o.Step, own) }

func (o RunHook) rightsFor(s *decide.Step, own record.Installation) []Right {
	r := waitRights(s)
	r.needIf(s.Writes(), s.Ref(), "create")
	r.needIf(s.Action == decide.Replace || s.Writes() && o.RunsAgain, s.Ref(), "delete")
	r.needIf(OwedTimeToLive(s) != nil, s.Ref(), "patch")
	r.mayTry(kube.Pods.In(s.ID.Namespace))
	if s.Event != object.Test {
		r.onRecord(own, "patch")
	}
	for _, doomed := range o.DropOnFailure {
		r.mayUse(doomed.Ref(), "get", "delete")
	}
	return r
}

// Run implements Operation.
func (o RunHook) Run(ctx context.Context, env *Env) error {
	t := env.task(o.Step)
	s := &t.step
	if o.TriesPod {
		if err := (AdmitPod{Step: o.Step}).Run(ctx, env); err != nil {
			return err
		}
	}
	// It is read again, since it may have run at an earlier event.
	const isStale = true
	if err := t.converge(ctx, env, isStale, o); err != nil {
		return about(s, err)
	}
	if s.Writes() {
		if err := o.awaitEnd(ctx, env); err != nil {
			return err
		}
	}
	return about(s, giveTimeToLive(ctx, env, s))
}

func (o RunHook) act(ctx context.Context, env *Env, s *decide.Step) error {
	switch {
	case s.Action == decide.Replace:
		env.task(o.Step).outcome.Action = decide.Replace
		if err := deleteWhenIdle(ctx, env, s); err != nil {
			return err
		}
	case !s.Writes() || env.Decider.HookStarted(s):
		return nil // by a run that was cut off, or by a request whose answer was lost
	}
	if !s.Manifest.IsChartHook() {
		env.HooksRan.Store(true) // before the request, whose answer may be lost
	}
	live, err := env.Client.Create(ctx, s.Ref(), env.Decider.Creation(s), kube.WriteOptions{Manager: s.Manager()})
	if err == nil {
		s.Live = live
	}
	return err
}

func deleteWhenIdle(ctx context.Context, env *Env, s *decide.Step) error {
	if err := awaitIdle(ctx, env, s); err != nil {
		return err
	}
	if err := env.Client.Delete(ctx, s.Ref(), kube.AsSeen(s.Live)); err != nil {
		return err
	}
	return awaitGone(ctx, env, s, env.Timeout)
}

func (o RunHook) awaitEnd(ctx context.Context, env *Env) error {
	err := AwaitReady{Steps: []*decide.Step{o.Step}}.Run(ctx, env)
	switch {
	case err == nil && o.Step.Event == object.Test:
		return nil
	case err == nil:
		return noteRun(ctx, env, o.Step)
	case ctx.Err() == nil:
		for _, doomed := range o.DropOnFailure {
			err = errors.Join(err, DropHook{Step: doomed}.Run(ctx, env))
		}
	}
	return &HookError{Object: o.Step.ID, Event: o.Step.Event, Err: err}
}

// OwedTimeToLive is the time to live that a hook's Job gets once its outcome is recorded, or nil.
func OwedTimeToLive(s *decide.Step) any {
	hasIt := s.Live.Get("spec", "ttlSecondsAfterFinished") != nil && !s.Writes()
	if hasIt {
		return nil
	}
	return s.Manifest.Get("spec", "ttlSecondsAfterFinished")
}

func giveTimeToLive(ctx context.Context, env *Env, s *decide.Step) error {
	ttl := OwedTimeToLive(s)
	if ttl == nil || !env.Decider.HookStarted(s) {
		return nil
	}
	if _, err := env.Client.Set(ctx, s.Resource, s.Live, ttl, "spec", "ttlSecondsAfterFinished"); kube.Code(err) != http.StatusNotFound {
		return err
	}
	return nil
}

// DropHook deletes a hook after its event, as its policy asks, if it is ours and has not been marked to stay.
type DropHook struct {
	aside
	Step *decide.Step
}

func (o DropHook) String() string { return describe("drop-hook", o.Step) }

// Rights implements Operation.
func (o DropHook) Rights(record.Installation) []Right {
	r := rightsOn(o.Step)
	r.need(o.Step.Ref(), "delete")
	return r
}

// Run implements Operation.
func (o DropHook) Run(ctx context.Context, env *Env) error {
	ref := env.task(o.Step).step.Ref()
	return about(o.Step, kube.RetryOnConflict(ctx, 0, func(bool) error {
		live, err := env.Client.Get(ctx, ref)
		if err != nil || live.Mark().Install != env.Decider.Mark.Install || live.Annotation(object.KeepAnnotation) == "true" {
			return err
		}
		return env.Client.Delete(ctx, ref, kube.AsSeen(live))
	}))
}
