// Package health says whether an object is doing its job and, if not, why.
package health

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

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

// Health is a state and, unless that is Ready, what is lacking.
type Health struct {
	State   State
	Message string
}

// Of is the health of a live object, which is nil if it does not exist.
func Of(live object.Object) Health {
	if live == nil {
		return Health{State: Missing}
	}
	switch live.Traits().Readiness {
	case object.ByCompletion:
		return byCompletion(live)
	case object.ByAvailability:
		return byAvailability(live)
	default:
		return byStatus(live)
	}
}

// OfHook is the health of a Job or a Pod that is to run to its end.
func OfHook(live object.Object) Health {
	switch phase := live.Str("status", "phase"); {
	case live == nil || live.Traits().RunsToCompletion:
		return Of(live)
	case phase == "Succeeded":
		return Health{State: Ready}
	case live.HasFailed():
		return Health{Failed, live.Str("status", "message")}
	}
	return Health{Progressing, "not finished"}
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
