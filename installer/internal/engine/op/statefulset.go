package op

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file does for a StatefulSet's pods what its controller waits for a person to do.

// Unstick deletes the broken pods of a rollout that this revision supersedes. The controller would wait for them to get ready first.
type Unstick struct {
	aside
	Step *decide.Step
}

func (o Unstick) String() string { return describe("unstick", o.Step) }

// Rights implements Operation.
func (o Unstick) Rights(record.Installation) []Right {
	r := rightsOn(o.Step)
	r.mayUse(kube.Pods.In(o.Step.ID.Namespace), "list", "delete")
	return r
}

// Run implements Operation.
func (o Unstick) Run(ctx context.Context, env *Env) error {
	err := kube.RetryOnConflict(ctx, 0, func(bool) error { return deleteStuckPods(ctx, env, o.Step) })
	if kube.Code(err) == http.StatusForbidden || kube.IsConflict(err) {
		env.Report(Event{Code: code.RolloutMayBeStuck, Object: o.Step.ID})
		return nil
	}
	return about(o.Step, err)
}

func deleteStuckPods(ctx context.Context, env *Env, s *decide.Step) error {
	set, err := awaitObserved(ctx, env, s)
	if err != nil || set == nil {
		return err
	}
	pods, err := podsOf(ctx, env.Client, set)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		revision := pod.Labels()["controller-revision-hash"]
		isOutdated := revision != set.Str("status", "updateRevision")
		isAbandoned := revision != set.Str("status", "currentRevision") || health.Broken(pod)
		if !unready(pod) || !isOutdated || !isAbandoned {
			continue
		}
		if err := deletePod(ctx, env, pod, code.PodHoldsUpRollout); err != nil {
			return err
		}
	}
	return nil
}

// rollOntoNewClaims restarts, one at a time, the pods that lack a claim of a replaced StatefulSet.
// The controller would try to add the volume to the lowest of them for ever, whatever the partition,
// and create no pod above it. A ready pod goes only while all the others are ready.
func rollOntoNewClaims(ctx context.Context, env *Env, s *decide.Step) error {
	if !s.RollsInOrder() {
		return nil
	}
	set := s.Result.Merged
	err := env.Until(ctx, env.Timeout, func() (string, error) {
		pods, err := podsOf(ctx, env.Client, set)
		next := slices.IndexFunc(pods, func(pod object.Object) bool { return lacksClaim(set, pod) })
		if err != nil || next < 0 {
			return "", err
		}
		if err := env.Session.GiveWay(); err != nil {
			return "", err
		}
		if down := slices.IndexFunc(pods, unready); down >= 0 && !unready(pods[next]) {
			return fmt.Sprintf("%s to be ready, so that %s can be deleted to get its new claims", pods[down].ID(), pods[next].ID()), nil
		}
		// The pods below it must all be back, and ready.
		below := min(ordinal(set, pods[next])-set.Int("spec", "ordinals", "start"), cmp.Or(set.Int("spec", "replicas"), 1))
		if int64(next) >= below && !slices.ContainsFunc(pods[:next], unready) {
			if err := deletePod(ctx, env, pods[next], code.PodLacksClaim); err != nil && !kube.IsConflict(err) {
				return "", err
			}
		}
		return "the pods of " + s.ID.String() + " to restart with their new claims", nil
	})
	return OrElse(err, "'status' shows why a pod is not ready; a version that corrects it goes on from here")
}

// podsOf lists the pods that the set controls or is about to adopt from its predecessor, in order.
func podsOf(ctx context.Context, client *kube.Client, set object.Object) ([]object.Object, error) {
	pods, err := client.List(ctx, kube.Pods.In(set.Namespace()), kube.ListOptions{Labels: set.Selector().String()})
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool {
		return !belongsTo(set, pod) || pod.Terminating() || ordinal(set, pod) < 0
	})
	slices.SortFunc(pods, func(a, b object.Object) int { return cmp.Compare(ordinal(set, a), ordinal(set, b)) })
	return pods, err
}

// deletePod deletes a pod as it was seen.
func deletePod(ctx context.Context, env *Env, pod object.Object, why code.Event) error {
	err := env.Client.Delete(ctx, kube.Pods.Of(pod), kube.AsSeen(pod))
	if err == nil {
		env.Report(Event{Code: why, Object: pod.ID()})
	}
	return err
}

// ordinal is a pod's number in a StatefulSet, or -1 if its name is none of the set's.
func ordinal(set, pod object.Object) int64 {
	n, err := strconv.ParseInt(strings.TrimPrefix(pod.Name(), set.Name()+"-"), 10, 64)
	if err != nil || pod.Name() != fmt.Sprintf("%s-%d", set.Name(), n) {
		return -1
	}
	return n
}

func belongsTo(set, pod object.Object) bool {
	owner := pod.Controller()
	if owner == nil {
		return pod.Labels()[object.OrphanLabel] == orphanTag(set.ID())
	}
	return owner["kind"] == set["kind"] && owner["name"] == set.Name()
}

func unready(pod object.Object) bool { return !pod.Holds("Ready") }

func lacksClaim(set, pod object.Object) bool {
	return slices.ContainsFunc(set.ClaimTemplates(), func(template string) bool {
		return !slices.ContainsFunc(pod.Maps("spec", "volumes"), func(volume object.Object) bool {
			return volume.Str("persistentVolumeClaim", "claimName") == template+"-"+pod.Name()
		})
	})
}
