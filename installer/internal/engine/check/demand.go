package check

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/quota"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file works out what a plan takes from a namespace's quotas, and gives back, in the order of the run.

// demand is one change in what a namespace uses.
type demand struct {
	at stage.Stage
	// object and what say who makes it.
	object object.ID
	what   string
	usage  quota.Usage
	// onlySlows is set if the run can get by without it.
	onlySlows bool
}

func (d demand) times(n int64) demand {
	scaled := quota.Usage{}
	scaled.Add(d.usage, n)
	d.usage = scaled
	return d
}

func (c checker) demandsIn(ctx context.Context, namespace string) []demand {
	var all []demand
	for _, wave := range c.Waves {
		var released []demand
		for _, o := range wave.Operations {
			if namespace == c.Installation.Namespace {
				taken, given := c.recordDemands(wave.Stage, o)
				all, released = append(all, taken...), append(released, given...)
			}
			all = append(all, c.objectDemands(ctx, namespace, wave.Stage, o)...)
		}
		all = append(all, released...)
	}
	return append(all, c.podDemands(namespace)...)
}

// recordDemands is what an operation takes for the record and the Lease, and what it gives back at the end of its wave.
func (c checker) recordDemands(at stage.Stage, operation op.Operation) (taken, released []demand) {
	secret := demand{at: at, what: "the record", usage: quota.Counting("", kube.Secrets.Plural)}
	switch o := operation.(type) {
	case op.TakeLease:
		lease := demand{at: at, what: "the Lease", usage: quota.Counting(kube.Leases.GVK.Group, kube.Leases.Plural)}
		// Old revisions make room when it is needed.
		room := int64(0)
		for _, r := range c.Expendable {
			room += int64(r.Secrets())
		}
		return []demand{lease, secret.times(-room)}, nil
	case op.OpenRevision:
		if o.Storage == op.NotStored && !o.IsOptional {
			return []demand{secret.times(int64(o.Revision.SecretsNeeded()))}, nil
		}
	case op.FinishReplacement:
		return nil, []demand{secret.times(-1)}
	case op.Write:
		secret.object, secret.what = o.Step.ID, "its copy in the record"
		switch {
		case o.Step.Action != decide.Replace || o.Step.Journal != nil:
		case o.Step.LeavesDependents():
			return []demand{secret}, nil
		default:
			return []demand{secret, secret.times(-1)}, nil // such copies can take turns
		}
	}
	return nil, nil
}

// objectDemands is what an operation takes for its object, if that is in the namespace.
func (c checker) objectDemands(ctx context.Context, namespace string, at stage.Stage, operation op.Operation) []demand {
	var s *decide.Step
	isDropped := false
	switch o := operation.(type) {
	case op.Write, op.RunHook, op.Remove:
		s = o.Changes()[0]
	case op.DropHook:
		s, isDropped = o.Step, true
	}
	if s == nil || s.ID.Namespace != namespace || !s.Writes() && !isDropped {
		return nil
	}
	before := demand{at: at, object: s.ID, what: "it", usage: quota.Of(s.Live, s.Resource.Plural)}
	after := demand{at: at, object: s.ID, what: "it", usage: quota.Of(s.Result.Merged, s.Resource.Plural)}
	if s.ID.Type() == object.Claim && s.Action == decide.Create {
		after.usage = quota.OfClaim(c.classed(s.Result.Merged))
	}
	switch {
	case isDropped:
		return []demand{after.times(-1)}
	case s.Action == decide.Delete:
		return []demand{before.times(-1)}
	}
	after.usage.Add(before.usage, -1)
	return []demand{after, {at: at, object: s.ID, what: "its new claims", usage: c.newClaims(ctx, s)}}
}

// newClaims is what the claims that a StatefulSet has yet to make will use. It is empty if claims may not be listed.
func (c checker) newClaims(ctx context.Context, s *decide.Step) quota.Usage {
	set, usage := s.Result.Merged, quota.Usage{}
	if len(set.ClaimTemplates()) == 0 {
		return usage
	}
	existing, err := c.client.List(ctx, kube.Claims.In(s.ID.Namespace), kube.ListOptions{MetadataOnly: true})
	if err != nil {
		return usage
	}
	for _, template := range set.Maps("spec", "volumeClaimTemplates") {
		for _, name := range set.With([]any{template.Get()}, "spec", "volumeClaimTemplates").ScaledClaims(set.WantedPods()) {
			if !slices.ContainsFunc(existing, func(claim object.Object) bool { return claim.Name() == name }) {
				usage.Add(quota.OfClaim(c.classed(template)), 1)
			}
		}
	}
	return usage
}

// podDemands come last, and what shrinks goes first, because controllers keep trying until there is room.
func (c checker) podDemands(namespace string) []demand {
	var hooks, freed, wanted, surges []demand
	for _, s := range c.Steps {
		if s.ID.Namespace != namespace || s.ID.Traits().PodSpec == nil || !s.Writes() {
			continue
		}
		pod := demand{at: stage.Wait, object: s.ID, what: "its pods", usage: quota.OfPod(s.Result.Merged)}
		if s.Want == decide.Executed {
			pod.at = s.Stage
			hooks = append(hooks, pod, pod.times(-1))
			continue
		}
		growth := pod.times(s.Result.Merged.WantedPods())
		growth.usage.Add(quota.OfPod(s.Live), -s.Live.WantedPods())
		shrinkage := demand{usage: quota.Usage{}}
		for name, amount := range growth.usage {
			shrinkage.usage[name], growth.usage[name] = min(amount, 0), max(amount, 0)
		}
		growth.onlySlows = s.ID.Traits().RunsToCompletion // its pods can wait for each other
		wanted = append(wanted, growth)
		if !c.Request.Wait || s.Stage < stage.Wait {
			freed = append(freed, shrinkage) // a workload that is pruned keeps its pods through the wait
		}
		if s.ID.Traits().Overlaps && s.Live.WantedPods() > 0 && s.ChangesPods() && !s.StopsPodsFirst() {
			pod.what, pod.onlySlows = "the extra pod of its rollout", true
			surges = append(surges, pod, pod.times(-1))
		}
	}
	return slices.Concat(hooks, freed, wanted, surges)
}
