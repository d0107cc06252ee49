// Package health says whether an object is doing its job and, if not, why.
package health

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// State is an object's health in a word.
type State string

// The states.
const (
	Ready       State = "ready"
	Progressing State = "progressing"
	Failed      State = "failed"
	Missing     State = "missing"
	Unknown     State = "unknown"
)

// Health is a state and what is lacking. An object that is Ready has a message if its pods stay as they were.
type Health struct {
	State   State
	Message string
}

// Of is the health of a live object, which is nil if it does not exist.
func Of(live object.Object) Health {
	if live == nil {
		return Health{State: Missing}
	}
	h := byReadiness(live)
	h.Message = english.OneLine(h.Message)
	return h
}

func byReadiness(live object.Object) Health {
	switch live.Traits().Readiness {
	case object.ByCompletion:
		return byCompletion(live)
	case object.ByAvailability:
		return byAvailability(live)
	case object.ByPhase:
		return byPhase(live)
	case object.ByRollout:
		return unlessHeld(live, deploymentPods(live))
	case object.ByReplicas:
		return unlessHeld(live, statefulSetPods(live))
	case object.ByNodes:
		return unlessHeld(live, daemonSetPods(live))
	default:
		return byStatus(withConventionalStatus(live))
	}
}

// OfHook is the health of a Job or a Pod that is to run to its end.
func OfHook(live object.Object) Health {
	if live == nil || live.Traits().RunsToCompletion || live.PodFinished() {
		return Of(live)
	}
	return Health{Progressing, "not finished"}
}

func byPhase(pod object.Object) Health {
	if pod.HasFailed() {
		return Health{Failed, troubleOf(pod).String()}
	}
	return byStatus(pod)
}

func byAvailability(live object.Object) Health {
	if live.Holds("Available") {
		return Health{State: Ready}
	}
	return Health{Progressing, cmp.Or(live.Condition("Available").Str("message"), "not available")}
}

func byStatus(live object.Object) Health {
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: live})
	switch {
	case err != nil:
		return Health{Unknown, err.Error()}
	case result.Status == kstatus.CurrentStatus:
		return Health{State: Ready}
	case result.Status == kstatus.FailedStatus:
		return Health{Failed, result.Message}
	}
	return Health{Progressing, result.Message}
}

func byCompletion(job object.Object) Health {
	switch failure := job.Condition("Failed"); {
	case job.Holds("Complete"):
		return Health{State: Ready}
	case job.Holds("Failed"):
		return Health{Failed, strings.Trim(failure.Str("reason")+": "+failure.Str("message"), ": ")}
	case job.Get("spec", "suspend") == true:
		return Health{Progressing, "suspended"}
	}
	return Health{Progressing, "not finished"}
}

// Awaited reports whether waiting for the object can tell anything. A claim may bind only once
// a pod uses it, and that pod is waited for; a suspended Job is not meant to run.
func Awaited(o object.Object) bool {
	traits := o.Traits()
	suspended := traits.RunsToCompletion && o.Get("spec", "suspend") == true
	return traits.Readiness != object.NotAwaited && !suspended
}

// withConventionalStatus is an object whose status kstatus can read. It gives up on a field of another
// type than it expects, and a custom resource may have any.
func withConventionalStatus(live object.Object) object.Object {
	if !live.Traits().Custom {
		return live
	}
	status := object.Object{}
	if observed, err := strconv.ParseInt(fmt.Sprint(live.Get("status", "observedGeneration")), 10, 64); err == nil {
		// A higher number is a hash, or has come along from a backup.
		status["observedGeneration"] = min(observed, live.Int("metadata", "generation"))
	}
	var conditions []any
	for _, c := range live.Maps("status", "conditions") {
		truth := cmp.Or(map[string]string{"true": "True", "false": "False"}[strings.ToLower(fmt.Sprint(c["status"]))], "Unknown")
		message := c.Str("message")
		if seen := c.Int("observedGeneration"); c["type"] == "Ready" && 0 < seen && seen < live.Int("metadata", "generation") {
			truth, message = "False", "not yet seen by its controller"
		}
		conditions = append(conditions, map[string]any{"type": c.Str("type"), "status": truth, "reason": c.Str("reason"), "message": message})
	}
	status["conditions"] = conditions
	return live.With(status, "status")
}

// Silent reports whether no controller has said anything of an object yet.
func Silent(live object.Object) bool {
	return live != nil && (live["status"] == nil || object.Equal(live["status"], object.Object{}))
}
