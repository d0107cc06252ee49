package installer

import (
	"fmt"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/english"
)

// Event is something that happens while a run is planned or applied.
type Event struct {
	Code code.Event `json:"code"`
	// Object is zero if the event concerns no one object. For code.ObjectsMigrated it holds a kind alone.
	Object ID `json:"object,omitzero"`
	// Detail is as the code says, and Count is the number of objects that were migrated.
	Detail string `json:"detail,omitempty"`
	Count  int    `json:"count,omitempty"`
	// Done is, for code.ObjectDone, what was done with the object.
	Done *Object `json:"done,omitempty"`
}

// String is the event as the commands print it.
func (e Event) String() string { return english.Printable(e.words()) }

func (e Event) words() string {
	switch e.Code {
	case code.ObjectDone:
		return e.Done.String()
	case code.Waiting:
		return "Waiting for " + e.Detail
	case code.HookLog:
		return e.Object.String() + " | " + e.Detail
	case code.WaitingForLease:
		return "Waiting for another run to finish: " + e.Detail
	case code.NamespaceCreated:
		return "Created namespace " + e.Object.Name
	case code.NamespaceTerminating:
		return "The cluster is still deleting " + e.Object.String()
	case code.ObjectsMigrated:
		return fmt.Sprintf("Migrated %s to %s", english.Count(e.Count, e.Object.Kind+" object"), e.Detail)
	case code.PodLacksClaim:
		return fmt.Sprintf("Restarting %s, which lacks a new claim", e.Object)
	case code.PodHoldsUpRollout:
		return fmt.Sprintf("Restarting %s, which is not ready and holds up the rollout", e.Object)
	case code.RolloutMayBeStuck:
		return e.Object.String() + " has pods that are not ready; if its rollout does not start, delete them"
	case code.LateWarning, code.RolloutHeld, code.NotGone, code.WebhookExemption:
		return e.Object.String() + ": " + e.Detail
	case code.RollingBack:
		return "The run failed; rolling back to version " + e.Detail
	default:
		return e.Detail
	}
}

func describeEvent(e op.Event, d discretion) Event {
	described := Event{Code: e.Code, Object: ID(e.Object), Detail: e.Detail, Count: e.Count}
	if e.Step != nil {
		described.Done = new(describeStep(e.Step, d))
	}
	return described
}
