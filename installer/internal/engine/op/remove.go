package op

import (
	"context"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/object"
)

// Remove deletes a dropped object or hands it to another installation, if that is still the decision when its turn comes.
type Remove struct {
	Step *decide.Step
	// Dependents are the dropped objects that the garbage collector would delete along with this one.
	Dependents []*decide.Step
}

func (o Remove) String() string { return describe("remove", o.Step) }

// Changes implements Operation.
func (o Remove) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Losses implements Operation.
func (o Remove) Losses() []finding.Loss { return o.Step.Losses }

// Rights implements Operation.
func (o Remove) Rights(own record.Installation) []Right { return o.rightsFor(o.Step, own) }

func (o Remove) rightsFor(s *decide.Step, own record.Installation) []Right {
	r := rightsOn(s)
	if s.Heir != "" {
		r.need(s.Ref(), "patch")
	}
	if s.ID.Traits().HoldsKeys {
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	}
	if s.ID.Traits().Custom {
		r.onAnything("get", "list") // what it owns, and the owners in between
	}
	if s.TakesContentsAlong() {
		r.mayUse(kube.Secrets.In(""), "list", "get")
		r.mayUse(kube.Claims.In(s.ID.Name), "list")
		r.mayUse(kube.DefinedBy(s.Live, "").In(""), "list")
	}
	if s.Action == decide.Delete {
		r.need(s.Ref(), "delete")
		r.forRelease(s, o.Dependents)
	}
	if s.Journal != nil {
		r.onRecord(own, "delete")
		r.onDependents(s, "list", "patch", "delete")
	}
	return r
}

// Run implements Operation.
func (o Remove) Run(ctx context.Context, env *Env) error { return about(o.Step, o.remove(ctx, env)) }

func (o Remove) remove(ctx context.Context, env *Env) error {
	t := env.task(o.Step)
	s := &t.step
	mayHaveRun := s.Entry.Manifest.IsHook()
	isStale := s.Unread != nil || mayHaveRun || s.TakesContentsAlong() || s.Reason == decide.InUse
	if err := t.converge(ctx, env, isStale, o); err != nil {
		return err
	}
	if s.Journal != nil {
		if err := abandonReplacement(ctx, env, s); err != nil {
			return err
		}
	}
	gainedFinalizers := len(o.Step.Live.AwaitedFinalizers()) == 0 && len(s.Live.AwaitedFinalizers()) > 0
	switch {
	case s.Action != decide.Delete:
		return nil
	case NeedsControllerToGo(s):
		return awaitGone(ctx, env, s, env.Timeout)
	case gainedFinalizers && s.Removal.Retention != decide.RetainNeeded:
		return AwaitFinalizers{Steps: []*decide.Step{o.Step}}.Run(ctx, env)
	}
	return nil
}

// NeedsControllerToGo reports whether a deletion may hang on finalizers that the application's
// controller clears. Remove waits for it, since the controller goes next.
func NeedsControllerToGo(s *decide.Step) bool {
	isPurged := s.Removal.Retention == decide.RetainNothing
	if s.ID.Traits().Custom {
		return isPurged || s.Action == decide.Delete && len(s.Live.AwaitedFinalizers()) > 0
	}
	return s.ID.IsCRD() && s.TakesContentsAlong()
}

func (o Remove) act(ctx context.Context, env *Env, s *decide.Step) error {
	if s.Heir != "" {
		// The revision 0 says that the heir has not written it yet.
		marked := object.Object{}.WithMark(object.Mark{Install: s.Heir})
		_, err := env.Client.SetIfUnchanged(ctx, s.Resource, s.Live, marked.Get("metadata", "annotations"), "metadata", "annotations")
		return err
	}
	if s.Action != decide.Delete || s.Live == nil || s.Live.Terminating() {
		return nil
	}
	if err := releaseDependents(ctx, env, s, o.Dependents); err != nil {
		return err
	}
	return env.Client.Delete(ctx, s.Ref(), kube.AsSeen(s.Live))
}

// abandonReplacement clears away the orphans of a workload that was being replaced and is now dropped.
func abandonReplacement(ctx context.Context, env *Env, s *decide.Step) error {
	if s.Live == nil || s.Live.Terminating() {
		// The run that deleted it may have been cut off before it had tagged them all.
		if err := awaitGone(ctx, env, s, env.Timeout); err != nil {
			return err
		}
		if err := gatherOrphans(ctx, env.Client, s); err != nil {
			return err
		}
	}
	orphans, err := orphansOf(ctx, env.Client, s)
	if err != nil {
		return err
	}
	if s.Verb() == decide.LeftInPlace {
		err = untagOrphans(ctx, env.Client, orphans)
	} else {
		err = deleteOrphans(ctx, env.Client, orphans)
	}
	if err != nil {
		return err
	}
	return closeJournal(ctx, env, s)
}
