package object

import (
	"cmp"

	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/davit/davit/installer/internal/model/stage"
)

// Traits is what a kind means for the life cycle: one row of the table of kinds.
type Traits struct {
	// Stage is when an object is written, and Removal when it is deleted.
	Stage, Removal stage.Stage
	// ClusterScoped is set for the built-in kinds that have no namespace, for work without a cluster.
	ClusterScoped bool
	// Custom is set for every kind that something other than Kubernetes defines.
	Custom bool

	// HoldsData is set if deleting an object may lose data. It is never replaced, and only a purge deletes it.
	HoldsData bool
	// HoldsOthers is set if that data is other objects, and none of its own.
	HoldsOthers bool
	// HoldsKeys is set if an object is a store of keys, to which others may add their own.
	HoldsKeys bool
	// HoldsSecrets is set if those keys' values are in base64, and must not be shown.
	HoldsSecrets bool
	// OnlyGrows is set if an object asks for storage, and cannot give any back.
	OnlyGrows bool

	// PodSpec is the path of the pod spec.
	PodSpec []string
	// OnlyTemplate is set if nothing makes pods from it.
	OnlyTemplate bool
	// Replicated is set if spec.replicas says how many pods there are.
	Replicated bool
	// Dependents are what an object leaves behind when it is deleted around its pods.
	Dependents []Type
	// PodCount is the status field that counts the pods which a replacement must not stop.
	PodCount string
	// Overlaps is set if a successor starts pods of its own, where others adopt the old ones.
	Overlaps bool
	// OrdersPods is set if the controller replaces pods one at a time, and waits for a broken one for ever.
	OrdersPods bool
	// RunsToCompletion is set if an object does its work once, and may then delete itself.
	RunsToCompletion bool
	// RunsAsHook is set if, as a hook, it is created anew each time and is waited for until it ends.
	RunsAsHook bool
	// RoutesToPods is set if an object sends traffic to the pods that its selector matches.
	RoutesToPods bool

	// Webhooks is set if an object configures admission webhooks. Its own writes pass none.
	Webhooks bool
	// Admission is set if an object adds to the rules by which the API server admits others.
	Admission bool
	// Binding is set if an object grants a role.
	Binding bool
	// Authorizes is set if pods lose rights when an object goes.
	Authorizes bool

	// Readiness says how to tell that an object is ready.
	Readiness Readiness
	// Immutable lists the changes that a server refuses in place.
	Immutable []Immutable
	// NoTwin is set if a dry run under another name says nothing of an object: the name is
	// fixed by its content, or the twin would be given allocations of its own.
	NoTwin bool
}

// Readiness is a way to tell that an object is ready.
type Readiness int

// The ways. An object that is NotAwaited still has a health, by kstatus.
const (
	NotAwaited Readiness = iota
	// ByStatus is the convention that kstatus reads.
	ByStatus
	// ByCompletion is a Job's: it is ready when it has succeeded.
	ByCompletion
	// ByAvailability is the condition Available.
	ByAvailability
	// ByPhase is a Pod's: kstatus, except that one which has failed is not ready.
	ByPhase
	// ByRollout, ByReplicas and ByNodes are kstatus too, until a Deployment, a StatefulSet or a DaemonSet
	// is told not to roll. Then only its pods count.
	ByRollout
	ByReplicas
	ByNodes
)

// TraitsOf is a kind's row in the table of kinds.
func TraitsOf(t Type) Traits {
	row, listed := kinds[t]
	if !listed && !clientscheme.Scheme.IsGroupRegistered(t.Group) {
		return customResource
	}
	row.Stage, row.Removal = cmp.Or(row.Stage, stage.Configuration), cmp.Or(row.Removal, stage.RemoveConfiguration)
	return row
}

// Traits is the row of the object's kind.
func (id ID) Traits() Traits { return TraitsOf(id.Type()) }

// Traits is the row of the object's kind. A nil Object has no traits.
func (o Object) Traits() Traits {
	if o == nil {
		return Traits{}
	}
	return TraitsOf(o.Type())
}

// IsAccountToken reports whether the object is a Secret that a controller fills with a service account's token.
func (o Object) IsAccountToken() bool {
	return o.Traits().HoldsSecrets && o["type"] == "kubernetes.io/service-account-token"
}
