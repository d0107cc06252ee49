package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/code"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file does for a StatefulSet's pods what its controller waits for a person to do.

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
	pods, err := r.client.List(ctx, kube.Pods.In(set.Namespace()), kube.ListOptions{Labels: set.Selector().String()})
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool {
		return !belongsTo(set, pod) || pod.Terminating() || ordinal(set, pod) < 0
	})
	slices.SortFunc(pods, func(a, b object.Object) int { return cmp.Compare(ordinal(set, a), ordinal(set, b)) })
	return pods, err
}

func belongsTo(set, pod object.Object) bool {
	owner := pod.Controller()
	if owner == nil {
		return pod.Labels()[object.OrphanLabel] == orphanTag(set.ID())
	}
	return owner["kind"] == set["kind"] && owner["name"] == set.Name()
}

// deletePod deletes a pod as it was seen. If the pod has changed since, the error is errMovedOn.
func (r *run) deletePod(ctx context.Context, pod object.Object, why code.Event) error {
	err := r.client.Delete(ctx, kube.Pods.Of(pod), asSeen(pod))
	if kube.Code(err) == http.StatusConflict {
		return errMovedOn
	}
	if err == nil {
		r.Report(Event{Code: why, Object: pod.ID()})
	}
	return err
}

func unready(pod object.Object) bool { return !pod.Holds("Ready") }

func lacksClaim(set, pod object.Object) bool {
	return slices.ContainsFunc(set.ClaimTemplates(), func(template string) bool {
		return !slices.ContainsFunc(pod.Maps("spec", "volumes"), func(volume object.Object) bool {
			return volume.Str("persistentVolumeClaim", "claimName") == template+"-"+pod.Name()
		})
	})
}

// rollOntoNewClaims restarts, one at a time, the pods that lack a claim of a replaced StatefulSet.
// The controller would try to add the volume to the lowest of them for ever, whatever the partition,
// and create no pod above it. A ready pod goes only while all the others are ready.
func (r *run) rollOntoNewClaims(ctx context.Context, s *plan.Step) error {
	if !s.RollsInOrder() {
		return nil
	}
	set := s.Result.Merged
	err := r.until(ctx, r.Timeout, func() (string, error) {
		pods, err := r.podsOf(ctx, set)
		next := slices.IndexFunc(pods, func(pod object.Object) bool { return lacksClaim(set, pod) })
		if err != nil || next < 0 {
			return "", err
		}
		if down := slices.IndexFunc(pods, unready); down >= 0 && !unready(pods[next]) {
			return fmt.Sprintf("%s to be ready, so that %s can be deleted to get its new claims", pods[down].ID(), pods[next].ID()), nil
		}
		// The pods below it must all be back, and ready.
		below := min(ordinal(set, pods[next])-set.Int("spec", "ordinals", "start"), cmp.Or(set.Int("spec", "replicas"), 1))
		if int64(next) >= below && !slices.ContainsFunc(pods[:next], unready) {
			if err := r.deletePod(ctx, pods[next], code.PodLacksClaim); err != nil && !errors.Is(err, errMovedOn) {
				return "", err
			}
		}
		return "the pods of " + s.ID.String() + " to restart with their new claims", nil
	})
	return orElse(err, "'status' shows why a pod is not ready; a version that corrects it goes on from here")
}

// unstick deletes the broken pods of a rollout that this revision supersedes. The controller would wait for them to get ready first.
func (r *run) unstick(ctx context.Context, t *task) error {
	err := errMovedOn
	for attempt := 0; errors.Is(err, errMovedOn) && attempt < maxRaces; attempt++ {
		err = r.deleteStuckPods(ctx, &t.step)
	}
	if kube.Code(err) == http.StatusForbidden || errors.Is(err, errMovedOn) {
		r.Report(Event{Code: code.RolloutMayBeStuck, Object: t.step.ID})
		return nil
	}
	return err
}

func (r *run) deleteStuckPods(ctx context.Context, s *plan.Step) error {
	set, err := r.awaitObserved(ctx, s)
	if err != nil || set == nil {
		return err
	}
	pods, err := r.podsOf(ctx, set)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		revision := pod.Labels()["controller-revision-hash"]
		outdated := revision != set.Str("status", "updateRevision")
		abandoned := revision != set.Str("status", "currentRevision") || health.Broken(pod)
		if unready(pod) && outdated && abandoned {
			if err := r.deletePod(ctx, pod, code.PodHoldsUpRollout); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitObserved returns the step's object once its controller has seen its latest change, or nil if it is gone.
func (r *run) awaitObserved(ctx context.Context, s *plan.Step) (live object.Object, err error) {
	err = r.until(ctx, r.Timeout, func() (_ string, err error) {
		if live, err = r.client.Get(ctx, s.Ref()); err != nil || live.Int("status", "observedGeneration") >= live.Int("metadata", "generation") {
			return "", err
		}
		return s.ID.String() + " to be seen by its controller", nil
	})
	return live, orElse(err, "check that the cluster's controller manager runs")
}
