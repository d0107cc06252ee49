package op

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// AwaitSuccessors waits for the new pods of replaced workloads whose old pods still serve.
type AwaitSuccessors struct {
	aside
	Steps []*decide.Step
}

func (o AwaitSuccessors) String() string { return describe("await-successors", o.Steps...) }

// Rights implements Operation.
func (o AwaitSuccessors) Rights(record.Installation) []Right {
	r := waitRights(o.Steps...)
	for _, s := range o.Steps {
		r.onDependents(s, "list")
	}
	return r
}

// Run implements Operation.
func (o AwaitSuccessors) Run(ctx context.Context, env *Env) error {
	var overlapping []*decide.Step
	for _, s := range o.Steps {
		tagged, err := orphansOf(ctx, env.Client, s)
		if err != nil {
			return err
		}
		if _, free := splitByController(tagged); len(free) > 0 {
			overlapping = append(overlapping, s)
		}
	}
	if err := (AwaitReady{Steps: overlapping}).Run(ctx, env); err != nil {
		return fmt.Errorf("%w\nThe old pods keep serving, and a later run finishes the replacement. "+
			"If the new ones cannot run beside them, delete the ReplicaSets labelled %s", err, object.OrphanLabel)
	}
	return nil
}

// FinishReplacement deals with what the old workload has left, once the Services have turned to the new one.
type FinishReplacement struct {
	harmless
	Step *decide.Step
	// FollowsSwitch is set if a Service has just turned away from the old pods.
	FollowsSwitch bool
}

// switchPause gives proxies time to follow a Service before the pods that it left are stopped.
const switchPause = 2 * time.Second

func (o FinishReplacement) String() string { return describe("finish-replacement", o.Step) }

// Changes implements Operation.
func (o FinishReplacement) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Rights implements Operation.
func (o FinishReplacement) Rights(own record.Installation) []Right {
	s, r := o.Step, rightsOn(o.Step)
	r.onRecord(own, "delete")
	r.onDependents(s, "list", "patch")
	if s.ID.Traits().Overlaps {
		r.onDependents(s, "delete")
	}
	if s.RollsInOrder() {
		r.needIf(s.Live != nil && addsClaims(s.Live, s.Result.Merged), kube.Pods.In(s.ID.Namespace), "delete")
	}
	return r
}

// addsClaims reports whether a StatefulSet gains a claim template, for which its pods are restarted.
func addsClaims(from, to object.Object) bool {
	had := from.ClaimTemplates()
	return slices.ContainsFunc(to.ClaimTemplates(), func(name string) bool { return !slices.Contains(had, name) })
}

// Run implements Operation.
func (o FinishReplacement) Run(ctx context.Context, env *Env) error {
	return about(o.Step, o.finish(ctx, env, &env.task(o.Step).step))
}

func (o FinishReplacement) finish(ctx context.Context, env *Env, s *decide.Step) error {
	if err := rollOntoNewClaims(ctx, env, s); err != nil {
		return err
	}
	staying, err := orphansOf(ctx, env.Client, s)
	if err != nil {
		return err
	}
	var going []orphan
	if s.ID.Traits().Overlaps {
		staying, going = splitByController(staying)
	}
	if len(going) > 0 && o.FollowsSwitch {
		if err := kube.Sleep(ctx, switchPause); err != nil {
			return err
		}
	}
	if err := deleteOrphans(ctx, env.Client, going); err != nil {
		return err
	}
	if err := untagOrphans(ctx, env.Client, staying); err != nil {
		return err
	}
	return closeJournal(ctx, env, s)
}
