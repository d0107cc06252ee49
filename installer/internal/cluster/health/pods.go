package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// trouble is why one pod is not ready.
type trouble struct {
	reason, detail string
	// container is the one whose log may tell more.
	container string
}

func (t trouble) String() string { return strings.Trim(t.reason+": "+t.detail, ": ") }

// The reasons for which a container is not running.
var (
	starts      = []string{"", "Pending", "Running", "running, not ready"}
	cannotPull  = []string{"ErrImagePull", "ImagePullBackOff"}
	cannotStart = []string{"InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError", "CreateContainerError"}
	crashes     = []string{"CrashLoopBackOff", "Error", "OOMKilled", "RunContainerError", "StartError", "ContainerCannotRun"}
)

func (t trouble) isAny(reasons ...[]string) bool {
	return slices.Contains(slices.Concat(reasons...), t.reason)
}

func containerStatuses(pod object.Object) []object.Object {
	return slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses"))
}

func troubleOf(pod object.Object) trouble {
	if c := pod.Condition("PodScheduled"); c["status"] == "False" {
		return trouble{reason: c.Str("reason"), detail: c.Str("message")}
	}
	found := trouble{reason: cmp.Or(pod.Str("status", "reason"), pod.Str("status", "phase")), detail: pod.Str("status", "message")}
	for _, c := range containerStatuses(pod) {
		waiting, ended := c.Map("state", "waiting"), c.Map("state", "terminated")
		held := trouble{reason: waiting.Str("reason"), detail: waiting.Str("message")}
		switch {
		case held.isAny(cannotPull, cannotStart):
			return held
		case waiting != nil && held.reason != "PodInitializing" && held.reason != "ContainerCreating":
			return trouble{held.reason, held.detail, c.Str("name")}
		case ended.Int("exitCode") != 0:
			return trouble{ended.Str("reason"), strings.TrimSpace(fmt.Sprintf("exit code %d %s", ended.Int("exitCode"), ended.Str("message"))), c.Str("name")}
		case c.Map("state", "running") != nil && c["ready"] != true:
			found = trouble{reason: "running, not ready", container: c.Str("name")}
		}
	}
	return found
}

// PodsOf lists the pods of a workload, the newest first. A Pod is its own.
func PodsOf(ctx context.Context, client *kube.Client, o object.Object) ([]object.Object, error) {
	switch {
	case o.Type() == object.Pod:
		return []object.Object{o}, nil
	case o.PodSpecPath() == nil || o.Selector() == nil:
		return nil, nil
	}
	pods, err := client.List(ctx, kube.Pods.In(o.Namespace()), kube.ListOptions{Labels: o.Selector().String()})
	slices.SortStableFunc(pods, func(a, b object.Object) int {
		return cmp.Compare(b.Str("metadata", "creationTimestamp"), a.Str("metadata", "creationTimestamp"))
	})
	return pods, err
}

// unreadyPods lists the pods of a workload that are not doing their job, the newest first.
func unreadyPods(ctx context.Context, client *kube.Client, o object.Object) []object.Object {
	// Without the right to list pods there is less to say, and no more to do.
	pods, _ := PodsOf(ctx, client, o)
	return slices.DeleteFunc(pods, func(pod object.Object) bool {
		return pod.Holds("Ready") || pod.Terminating() || pod.Str("status", "phase") == "Succeeded"
	})
}

// Idle reports whether none of a Job's containers is running.
func Idle(ctx context.Context, client *kube.Client, job object.Object) bool {
	pods, err := PodsOf(ctx, client, job)
	if err != nil {
		return job.Int("status", "active") == 0
	}
	return !slices.ContainsFunc(pods, func(pod object.Object) bool {
		runs := slices.ContainsFunc(containerStatuses(pod), func(c object.Object) bool { return c.Map("state", "running") != nil })
		return runs || pod.Str("status", "phase") == "Running" && len(containerStatuses(pod)) == 0
	})
}

// Broken reports whether a pod has failed, cannot start, or keeps crashing.
func Broken(pod object.Object) bool { return troubleOf(pod).isAny(cannotPull, cannotStart, crashes) }

// Hopeless reports whether a workload's pods are refused, or its newest one crashes or cannot start.
// An image that is not pulled yet may still come.
func Hopeless(ctx context.Context, client *kube.Client, o object.Object) bool {
	if o.Holds("ReplicaFailure") {
		return true
	}
	pods := unreadyPods(ctx, client, o)
	return len(pods) > 0 && troubleOf(pods[0]).isAny(cannotStart, crashes)
}
