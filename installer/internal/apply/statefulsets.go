package apply

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/internal/health"
	"github.com/davit/davit/installer/internal/kube"
	"github.com/davit/davit/installer/internal/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/plan"
)

// This file does for a StatefulSet's pods what its controller waits for a person to do.

// rollsItself reports whether a step's object is a StatefulSet that is meant to replace its own pods.
func rollsItself(s *plan.Step) bool {
	return s.ID.Type() == object.StatefulSet && s.Result.Merged.Selector() != nil && s.Result.Merged.Str("spec", "updateStrategy", "type") != "OnDelete"
}

func (r *run) podsOf(ctx context.Context, set object.Object) ([]object.Object, error) {
	pods, err := r.Client.List(ctx, kube.Pods.In(set.Namespace()), kube.ListOptions{Labels: set.Selector().String()})
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool {
		return pod.Terminating() || pod.Name() != set.Name()+pod.Name()[max(0, strings.LastIndex(pod.Name(), "-")):]
	})
	slices.SortFunc(pods, func(a, b object.Object) int {
		return cmp.Or(len(a.Name())-len(b.Name()), cmp.Compare(a.Name(), b.Name()))
	})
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
// The controller would try to add the volume to the running pod, for ever.
func (r *run) rollOntoNewClaims(ctx context.Context, s *plan.Step) error {
	if !rollsItself(s) {
		return nil
	}
	lacksClaim := func(pod object.Object) bool {
		return slices.ContainsFunc(s.Result.Merged.Maps("spec", "volumeClaimTemplates"), func(claim object.Object) bool {
			return !slices.ContainsFunc(pod.Maps("spec", "volumes"), func(v object.Object) bool {
				return v.Str("persistentVolumeClaim", "claimName") == claim.Name()+"-"+pod.Name()
			})
		})
	}
	return r.until(ctx, func() (string, error) {
		pods, err := r.podsOf(ctx, s.Result.Merged)
		next := slices.IndexFunc(pods, lacksClaim)
		if err != nil || next < 0 {
			return "", err
		}
		ordinal, _ := strconv.ParseInt(strings.TrimPrefix(pods[next].Name(), s.ID.Name+"-"), 10, 64)
		before := min(ordinal-s.Result.Merged.Int("spec", "ordinals", "start"), cmp.Or(s.Result.Merged.Int("spec", "replicas"), 1))
		if int64(next) >= before && !slices.ContainsFunc(pods[:next], func(pod object.Object) bool { return !pod.Holds("Ready") }) {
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
	var live object.Object
	err := r.until(ctx, func() (_ string, err error) {
		if live, err = r.Client.Get(ctx, s.Ref()); err != nil || live.Int("status", "observedGeneration") >= live.Int("metadata", "generation") {
			return "", err
		}
		return s.ID.String() + " to be seen by its controller", nil
	})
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
