package apply

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file does for a StatefulSet's pods what its controller waits for a person to do.

// rollsItself reports whether a step's object is a StatefulSet that is meant to replace its own pods.
func rollsItself(s *plan.Step) bool {
	return s.ID.Type() == object.StatefulSet && s.Result.Merged.Selector() != nil && s.Result.Merged.Str("spec", "updateStrategy", "type") != "OnDelete"
}

// ordinal is a pod's number in a StatefulSet, or -1 if its name is none of the set's.
func ordinal(set, pod object.Object) int64 {
	n, err := strconv.ParseInt(strings.TrimPrefix(pod.Name(), set.Name()+"-"), 10, 64)
	if err != nil || pod.Name() != fmt.Sprintf("%s-%d", set.Name(), n) {
		return -1
	}
	return n
}

// podsOf lists the pods that the set controls or is about to adopt from its predecessor, in order.
func (r *run) podsOf(ctx context.Context, set object.Object) ([]object.Object, error) {
	pods, err := r.Client.List(ctx, kube.Pods.In(set.Namespace()), kube.ListOptions{Labels: set.Selector().String()})
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool {
		owner := pod.Controller()
		ours := owner.Str("kind") == object.StatefulSet.Kind && owner.Str("name") == set.Name() ||
			owner == nil && pod.Labels()[object.OrphanLabel] == orphanTag(set.ID())
		return !ours || pod.Terminating() || ordinal(set, pod) < 0
	})
	slices.SortFunc(pods, func(a, b object.Object) int { return cmp.Compare(ordinal(set, a), ordinal(set, b)) })
	return pods, err
}

func (r *run) deletePod(ctx context.Context, pod object.Object, because string) error {
	r.Progress(fmt.Sprintf("Restarting %s, which %s", pod.ID(), because))
	if err := r.Client.Delete(ctx, kube.Pods.Of(pod), kube.DeleteOptions{UID: pod.UID()}); kube.Code(err) != http.StatusConflict {
		return err
	}
	return nil
}

// rollOntoNewClaims restarts, one at a time, the pods that lack a claim of a replaced StatefulSet.
// The controller would try to add the volume to the lowest of them for ever, whatever the partition,
// and create no pod above it. A ready pod goes only while all the others are ready.
func (r *run) rollOntoNewClaims(ctx context.Context, s *plan.Step) error {
	if !rollsItself(s) {
		return nil
	}
	set := s.Result.Merged
	lacksClaim := func(pod object.Object) bool {
		return slices.ContainsFunc(set.Maps("spec", "volumeClaimTemplates"), func(claim object.Object) bool {
			return !slices.ContainsFunc(pod.Maps("spec", "volumes"), func(v object.Object) bool {
				return v.Str("persistentVolumeClaim", "claimName") == claim.Name()+"-"+pod.Name()
			})
		})
	}
	unready := func(pod object.Object) bool { return !pod.Holds("Ready") }
	return r.until(ctx, func() (string, error) {
		pods, err := r.podsOf(ctx, set)
		next := slices.IndexFunc(pods, lacksClaim)
		if err != nil || next < 0 {
			return "", err
		}
		below := min(ordinal(set, pods[next])-set.Int("spec", "ordinals", "start"), cmp.Or(set.Int("spec", "replicas"), 1))
		if i := slices.IndexFunc(pods, unready); i >= 0 && !unready(pods[next]) {
			return fmt.Sprintf("%s to be ready, so that %s can be deleted to get its new claims", pods[i].ID(), pods[next].ID()), nil
		}
		if int64(next) >= below && !slices.ContainsFunc(pods[:next], unready) {
			err = r.deletePod(ctx, pods[next], "lacks a new claim")
		}
		return "the pods of " + s.ID.String() + " to restart with their new claims", err
	})
}

// unstick deletes the broken pods of a rollout that this revision supersedes. The controller would wait for them to get ready first.
func (r *run) unstick(ctx context.Context) error {
	sets := r.where(func(s *plan.Step) bool {
		return rollsItself(s) && (s.Writes() || s.Live.Mark() == r.Mark()) && s.Live.Int("status", "readyReplicas") < s.Live.Int("status", "replicas")
	})
	return parallel.Each(len(sets), kube.InFlight, func(i int) error {
		if err := r.unstickSet(ctx, sets[i]); kube.Code(err) != http.StatusForbidden {
			return err
		}
		r.Progress(sets[i].ID.String() + " has pods that are not ready; if its rollout does not start, delete them")
		return nil
	})
}

func (r *run) unstickSet(ctx context.Context, s *plan.Step) error {
	live, err := r.awaitObserved(ctx, s)
	if err != nil || live == nil {
		return err
	}
	pods, err := r.podsOf(ctx, live)
	for _, pod := range pods {
		revision := pod.Labels()["controller-revision-hash"]
		abandoned := revision != live.Str("status", "currentRevision") || health.Broken(pod)
		if err == nil && !pod.Holds("Ready") && revision != live.Str("status", "updateRevision") && abandoned {
			err = r.deletePod(ctx, pod, "is not ready and holds up the rollout")
		}
	}
	return err
}

// awaitObserved returns the step's object once its controller has seen its latest change, or nil if it is gone.
func (r *run) awaitObserved(ctx context.Context, s *plan.Step) (live object.Object, err error) {
	err = r.until(ctx, func() (_ string, err error) {
		if live, err = r.Client.Get(ctx, s.Ref()); err != nil || live.Int("status", "observedGeneration") >= live.Int("metadata", "generation") {
			return "", err
		}
		return s.ID.String() + " to be seen by its controller", nil
	})
	return live, err
}
