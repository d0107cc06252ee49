package op

import (
	"context"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
)

// Write creates, patches or replaces an object, as its step says.
type Write struct {
	Step *decide.Step
	// Definition is the step of the object's CRD, if the bundle holds that.
	Definition *decide.Step
	// Dependents are the dropped objects that the garbage collector would delete along with this one.
	Dependents []*decide.Step
	// IsStale is set if an earlier operation may have written the same object.
	IsStale bool
}

func (o Write) String() string { return describe("write", o.Step) }

// Changes implements Operation.
func (o Write) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Losses implements Operation.
func (o Write) Losses() []finding.Loss { return o.Step.Losses }

// Rights implements Operation.
func (o Write) Rights(own record.Installation) []Right { return o.rightsFor(o.Step, own) }

func (o Write) rightsFor(s *decide.Step, own record.Installation) []Right {
	r := rightsOn(s)
	switch s.Action {
	case decide.Create:
		r.need(s.Ref(), "create")
	case decide.Update, decide.Adopt:
		r.need(s.Ref(), "patch")
	case decide.Replace:
		r.forReplacement(s, o.Dependents, own)
	default:
	}
	// Deciding again may take a dry run of the base, and a list of a StatefulSet's claims.
	r.mayTry(s.Resource.In(s.ID.Namespace))
	if s.ID.Traits().OrdersPods {
		r.mayUse(kube.Claims.In(s.ID.Namespace), "list")
	}
	if o.Definition != nil {
		r.mayUse(o.Definition.Ref(), "get")
	}
	if s.ID.Traits().RunsToCompletion {
		r.onRecord(own, "patch")
	}
	if s.Journal != nil {
		r.onRecord(own, "delete")
	}
	return r
}

// Run implements Operation.
func (o Write) Run(ctx context.Context, env *Env) error {
	t := env.task(o.Step)
	if o.Definition != nil {
		o.Definition = env.Outcome(o.Definition) // a hook may have deleted it
	}
	if err := awaitKind(declareAlso(ctx, o.Rights(env.Store.Installation)), env, &t.step, o.Definition); err != nil {
		return about(o.Step, err)
	}
	// An object was perhaps read at another API version, or not at all, before its CRD was written.
	readElsewhere := t.step.Live != nil && t.step.Live.GVK() != t.step.Resource.GVK
	ctx = declareAlso(ctx, o.rightsFor(&t.step, env.Store.Installation))
	err := t.converge(ctx, env, o.IsStale || t.step.Unread != nil || readElsewhere, o)
	if err == nil && o.Step.ID.Traits().RunsToCompletion && o.Step.Writes() {
		err = noteRun(ctx, env, o.Step)
	}
	return about(o.Step, err)
}

func (o Write) act(ctx context.Context, env *Env, s *decide.Step) (err error) {
	switch s.Action {
	case decide.Create:
		if err = awaitGone(ctx, env, s, env.Timeout); err == nil {
			err = create(ctx, env, s)
		}
	case decide.Update, decide.Adopt:
		patch := env.Decider.Patch(s, s.Live.ResourceVersion())
		_, err = env.Client.Patch(ctx, s.Ref(), patch.Type, patch.Body, kube.WriteOptions{Manager: s.Manager(), Discard: true})
	case decide.Replace:
		err = replaceObject(ctx, env, s, o.Dependents)
	default:
	}
	switch {
	case o.definitionLags(err):
		return changed{err}
	case err != nil || s.LeavesDependents():
		return err
	}
	// However the object came to be as it should, its journal is done with.
	return closeJournal(ctx, env, s)
}

// definitionLags reports whether a refusal may come from the old CRD, which the server uses for a moment after it changes.
func (o Write) definitionLags(err error) bool {
	if o.Definition == nil || !o.Definition.Writes() || kube.DeniedByPolicy(err) {
		return false
	}
	status := kube.Code(err)
	return http.StatusBadRequest <= status && status < http.StatusInternalServerError && status != http.StatusForbidden
}

func create(ctx context.Context, env *Env, s *decide.Step) error {
	_, err := env.Client.Create(ctx, s.Ref(), env.Decider.Creation(s), kube.WriteOptions{Manager: s.Manager(), Discard: true})
	return err
}

// awaitKind waits until an object can be written, if its kind is new.
func awaitKind(ctx context.Context, env *Env, s, definition *decide.Step) error {
	switch {
	case s.Kind == decide.Provided:
		return awaitProvided(ctx, env, s)
	case definition == nil || !definition.Writes() && s.Kind == decide.Served:
		return nil
	}
	_, err := env.established.Get(definition.ID, func() (bool, error) {
		return true, env.Until(ctx, env.Timeout, func() (string, error) {
			live, err := env.Client.Get(ctx, definition.Ref())
			if names := live.Condition("NamesAccepted"); names["status"] == "False" {
				return "", fmt.Errorf("%s is not accepted: %s", definition.ID, names.Str("message"))
			}
			if err != nil || live.Holds("Established") {
				return "", err
			}
			return definition.ID.String() + " to be established", nil
		})
	})
	return OrElse(err, "its conditions say why: kubectl describe %s", definition.ID.ForKubectl())
}

// awaitProvided waits until the application has registered an object's kind, and notes where it is served.
func awaitProvided(ctx context.Context, env *Env, s *decide.Step) error {
	gvk := s.Manifest.GVK()
	resource, err := env.provided.Get(gvk, func() (resource kube.Resource, err error) {
		err = env.Until(ctx, env.Timeout, func() (string, error) {
			api, err := env.Client.Discover(ctx)
			if err != nil {
				return "", err
			}
			var isServed bool
			resource, isServed = api.Find(gvk)
			if isServed {
				return "", nil
			}
			return fmt.Sprintf("the application to register %s %s", gvk.GroupVersion(), gvk.Kind), nil
		})
		return resource, err
	})
	if err != nil {
		return fmt.Errorf("%w\n'status' shows whether the application's pods run", err)
	}
	s.Resource = resource
	return nil
}
