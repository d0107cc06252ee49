// Package health says whether an object is doing its job and, if not, why.
package health

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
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

// rules replace kstatus where it is wrong for an installer.
var rules = map[object.Type]func(object.Object) Health{
	object.Job: ofJob,
	object.APIService: func(o object.Object) Health {
		if o.Holds("Available") {
			return Health{State: Ready}
		}
		return Health{Progressing, cmp.Or(o.Condition("Available").Str("message"), "not available")}
	},
}

// Of is the health of a live object, which is nil if it does not exist.
func Of(live object.Object) Health {
	if live == nil {
		return Health{State: Missing}
	}
	if rule, ok := rules[live.Type()]; ok {
		return rule(live)
	}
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

func ofJob(job object.Object) Health {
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
	switch t := o.Type(); t {
	case object.Job:
		return o.Get("spec", "suspend") != true
	case object.CronJob:
		return false
	default:
		return o.PodSpecPath() != nil || t == object.CRD || t == object.APIService || shape.Custom(t)
	}
}
