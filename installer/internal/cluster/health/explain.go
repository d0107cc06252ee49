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

const (
	maxPods   = 3
	maxEvents = 5
	logLines  = 20
)

// trouble is why one pod is not ready.
type trouble struct {
	reason, detail string
	// container is the one whose log may tell more.
	container string
}

// cannotStart lists the reasons for which a container has never run, and will not as it is.
var cannotStart = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"}

func troubleOf(pod object.Object) trouble {
	if c := pod.Condition("PodScheduled"); c["status"] == "False" {
		return trouble{reason: c.Str("reason"), detail: c.Str("message")}
	}
	found := trouble{reason: cmp.Or(pod.Str("status", "reason"), pod.Str("status", "phase")), detail: pod.Str("status", "message")}
	for _, c := range append(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")...) {
		waiting, ended := c.Map("state", "waiting"), c.Map("state", "terminated")
		switch {
		case waiting != nil && slices.Contains(cannotStart, waiting.Str("reason")):
			return trouble{reason: waiting.Str("reason"), detail: waiting.Str("message")}
		case waiting != nil && waiting["reason"] != "PodInitializing" && waiting["reason"] != "ContainerCreating":
			return trouble{waiting.Str("reason"), waiting.Str("message"), c.Str("name")}
		case ended.Int("exitCode") != 0:
			return trouble{ended.Str("reason"), strings.TrimSpace(fmt.Sprintf("exit code %d %s", ended.Int("exitCode"), ended.Str("message"))), c.Str("name")}
		case c.Map("state", "running") != nil && c["ready"] != true:
			found = trouble{reason: "running, not ready", container: c.Str("name")}
		}
	}
	return found
}

// unreadyPods lists the pods of a workload that are not doing their job, the newest first.
func unreadyPods(ctx context.Context, client *kube.Client, o object.Object) []object.Object {
	pods := []object.Object{o}
	if o.Type() != object.Pod {
		if o.Selector() == nil {
			return nil
		}
		// Without the right to list pods there is less to say, and no more to do.
		pods, _ = client.List(ctx, kube.Pods.In(o.Namespace()), kube.ListOptions{Labels: o.Selector().String()})
	}
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool {
		return pod.Holds("Ready") || pod.Terminating() || pod.Str("status", "phase") == "Succeeded"
	})
	slices.SortStableFunc(pods, func(a, b object.Object) int {
		return cmp.Compare(b.Str("metadata", "creationTimestamp"), a.Str("metadata", "creationTimestamp"))
	})
	return pods
}

// CannotStart reports whether a Job's pod has done nothing yet and never will.
func CannotStart(ctx context.Context, client *kube.Client, job object.Object) bool {
	pods := unreadyPods(ctx, client, job)
	return len(pods) > 0 && job.Int("status", "ready") == 0 && slices.Contains(cannotStart, troubleOf(pods[0]).reason)
}

// Broken reports whether a pod has failed, cannot start, or keeps crashing.
func Broken(pod object.Object) bool {
	reason := troubleOf(pod).reason
	return slices.Contains(cannotStart, reason) || reason == "CrashLoopBackOff" || reason == "Error"
}

// Explain gives, on indented lines, the reasons, recent events and log lines of an object's unready pods.
func Explain(ctx context.Context, client *kube.Client, o object.Object) string {
	var lines []string
	if failure := o.Condition("ReplicaFailure"); failure != nil {
		lines = append(lines, "  "+failure.Str("message"))
	}
	lines = append(lines, events(ctx, client, o, "  ")...)
	pods := unreadyPods(ctx, client, o)
	for _, pod := range pods[:min(len(pods), maxPods)] {
		t := troubleOf(pod)
		lines = append(lines, strings.TrimRight(fmt.Sprintf("  %s: %s: %s", pod.ID(), t.reason, t.detail), ": "))
		lines = append(lines, events(ctx, client, pod, "    ")...)
		if t.container == "" {
			continue
		}
		if log, err := client.Logs(ctx, pod, t.container, logLines); err == nil {
			for line := range strings.Lines(log) {
				lines = append(lines, "    log: "+strings.TrimRight(line, "\r\n"))
			}
		}
	}
	return strings.Join(append([]string{""}, lines...), "\n")
}

func events(ctx context.Context, client *kube.Client, o object.Object, indent string) []string {
	all, _ := client.List(ctx, kube.Events.In(o.Namespace()), kube.ListOptions{Fields: "type=Warning,involvedObject.uid=" + o.UID()})
	when := func(e object.Object) string { return cmp.Or(e.Str("lastTimestamp"), e.Str("eventTime")) }
	slices.SortStableFunc(all, func(a, b object.Object) int { return cmp.Compare(when(a), when(b)) })
	var lines []string
	for _, e := range all[max(0, len(all)-maxEvents):] {
		lines = append(lines, fmt.Sprintf("%sevent: %s: %.400s", indent, e.Str("reason"), e.Str("message")))
	}
	return lines
}
