package health

import (
	"fmt"
	"time"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// podCounts is what a workload's status says of its pods.
type podCounts struct{ wanted, ready, updated int64 }

// deploymentPods goes by what its ReplicaSets want: one that was paused from the start has none.
func deploymentPods(o object.Object) podCounts {
	available := o.Int("status", "availableReplicas")
	return podCounts{available + o.Int("status", "unavailableReplicas"), available, o.Int("status", "updatedReplicas")}
}

func statefulSetPods(o object.Object) podCounts {
	return podCounts{o.WantedPods(), o.Int("status", "readyReplicas"), o.Int("status", "updatedReplicas")}
}

func daemonSetPods(o object.Object) podCounts {
	return podCounts{o.Int("status", "desiredNumberScheduled"), o.Int("status", "numberReady"), o.Int("status", "updatedNumberScheduled")}
}

// unlessHeld is a workload's health by kstatus or, if it will never roll by itself, by its pods as they are.
func unlessHeld(live object.Object, pods podCounts) Health {
	hold := live.Hold()
	switch {
	case hold == "" || live.Terminating():
		return byStatus(live)
	case live.Int("status", "observedGeneration") < live.Int("metadata", "generation"):
		return Health{Progressing, "not yet seen by its controller"}
	case pods.ready < pods.wanted:
		return Health{Progressing, fmt.Sprintf("Ready: %d/%d", pods.ready, pods.wanted)}
	case pods.updated < pods.wanted:
		return Health{Ready, fmt.Sprintf("%s, and has %s of an older template", hold, english.Count(int(pods.wanted-pods.updated), "pod"))}
	case pods.wanted < live.WantedPods():
		return Health{Ready, hold + ", and has started no pods"}
	}
	return Health{State: Ready}
}

// Release says how to let a workload that is held replace its pods.
func Release(o object.Object) string {
	if o.Get("spec", "paused") == true {
		return "kubectl rollout resume " + o.ID().ForKubectl()
	}
	return "delete its pods, one at a time"
}

// PassedDeadline is when a Deployment's controller gave up on its rollout. It is zero if it has not.
func PassedDeadline(live object.Object) time.Time {
	progress := live.Condition("Progressing")
	if progress["reason"] != "ProgressDeadlineExceeded" || Of(live).State != Failed {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339, progress.Str("lastUpdateTime"))
	return at
}
