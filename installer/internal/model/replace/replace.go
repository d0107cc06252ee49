// Package replace knows which changes a server refuses in place, and what may be done about each.
// Only its table permits deleting an object to create it again; an error's text never does.
package replace

import (
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Way is how a change is made.
type Way int

// The ways.
const (
	InPlace Way = iota
	// Recreate deletes the object and creates it again.
	Recreate
	// Overlap runs a Deployment's new pods beside its old ones until they are ready.
	Overlap
	// AroundPods creates the object again while its pods run on.
	AroundPods
	// Never marks a change that would cost data.
	Never
)

// Change is how an object can get from one state to another, and the field that decides it.
type Change struct {
	Way   Way
	Field string
	// Warning is what the operator will notice.
	Warning string
}

// Replaces reports whether the object is deleted and created again.
func (c Change) Replaces() bool { return c.Way != InPlace && c.Way != Never }

type rule struct {
	way Way
	// fields are dotted paths. After "=" stands the value that an absent field has.
	fields []string
	// when narrows the rule, if set.
	when    func(from, to object.Object) bool
	warning string
	// mutableSince is the minor version of Kubernetes from which the rule no longer holds.
	mutableSince uint64
}

func fields(paths ...string) []string { return paths }

var rules = map[object.Type][]rule{
	object.Deployment: {{way: Overlap, fields: fields("spec.selector")}},
	object.DaemonSet:  {{way: AroundPods, fields: fields("spec.selector")}},
	object.StatefulSet: {
		{way: AroundPods, fields: fields("spec.selector", "spec.serviceName", "spec.podManagementPolicy=OrderedReady")},
		{way: AroundPods, fields: fields("spec.volumeClaimTemplates"), warning: "its existing claims stay as they are; only new ones follow the template"},
		{way: AroundPods, fields: fields("spec.revisionHistoryLimit=10"), mutableSince: 34},
	},
	object.Job: {{way: Recreate, fields: fields("spec.template", "spec.selector", "spec.completions=1", "spec.completionMode=NonIndexed",
		"spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy")}},
	object.RoleBinding:        {{way: Recreate, fields: fields("roleRef.kind", "roleRef.name")}},
	object.ClusterRoleBinding: {{way: Recreate, fields: fields("roleRef.kind", "roleRef.name")}},
	object.ConfigMap:          {{way: Recreate, fields: fields("data", "binaryData", "immutable"), when: sealed}},
	object.Secret: {
		{way: Recreate, fields: fields("type=Opaque")},
		{way: Recreate, fields: fields("data", "immutable"), when: sealed},
	},
	object.StorageClass:  {{way: Recreate, fields: fields("provisioner", "parameters", "reclaimPolicy=Delete", "volumeBindingMode=Immediate")}},
	object.PriorityClass: {{way: Recreate, fields: fields("value", "preemptionPolicy=PreemptLowerPriority")}},
	object.IngressClass:  {{way: Recreate, fields: fields("spec.controller")}},
	object.Service: {
		{way: Recreate, fields: fields("spec.clusterIP"), when: headlessChanges, warning: "its cluster IP changes, and clients must look it up again"},
		{way: Recreate, fields: fields("spec.loadBalancerClass"), when: staysLoadBalancer, warning: "it gets a new load balancer, perhaps with a new address"},
	},
	object.Claim: {
		{way: Never, fields: fields("spec.accessModes", "spec.volumeMode=Filesystem", "spec.selector")},
		{way: Never, fields: fields("spec.storageClassName"), when: wasSet("spec", "storageClassName")},
		{way: Never, fields: fields("spec.volumeName"), when: wasSet("spec", "volumeName")},
	},
	object.Volume: {{way: Never, fields: fields("spec.volumeMode=Filesystem", "spec.hostPath.path", "spec.local", "spec.nfs", "spec.csi.driver", "spec.csi.volumeHandle")}},
	object.CRD:    {{way: Never, fields: fields("spec.scope", "spec.names.kind")}},
}

func sealed(from, _ object.Object) bool { return from["immutable"] == true }

func wasSet(field ...string) func(from, _ object.Object) bool {
	return func(from, _ object.Object) bool { return from.Get(field...) != nil }
}

func headlessChanges(from, to object.Object) bool {
	return from.Str("spec", "type") != "ExternalName" && to.Str("spec", "type") != "ExternalName" &&
		(from.Str("spec", "clusterIP") == "None") != (to.Str("spec", "clusterIP") == "None")
}

func staysLoadBalancer(from, to object.Object) bool {
	return from.Str("spec", "type") == "LoadBalancer" && to.Str("spec", "type") == "LoadBalancer"
}

// Of says how an object gets from one normalised state to another on Kubernetes 1.minor.
func Of(from, to object.Object, minor uint64) Change {
	for _, r := range rules[to.Type()] {
		if r.when != nil && !r.when(from, to) || r.mutableSince != 0 && minor >= r.mutableSince {
			continue
		}
		for _, entry := range r.fields {
			field, absent, _ := strings.Cut(entry, "=")
			if spell(from, field, absent) != spell(to, field, absent) {
				return Change{Way: r.way, Field: field, Warning: r.warning}
			}
		}
	}
	return Change{}
}

func spell(o object.Object, field, absent string) string {
	if v := o.Get(strings.Split(field, ".")...); v != nil {
		return strings.Trim(string(object.JSON(v)), `"`)
	}
	return absent
}

// HoldsData reports whether deleting an object of this kind may lose data. Such objects are
// never replaced, and only a purge deletes them.
func HoldsData(t object.Type) bool {
	return t == object.Claim || t == object.Volume || t == object.CRD || t == object.Namespace || shape.Custom(t)
}

// Successor is what to create in place of old: the intent, with what the cluster gave old and should not take back.
func Successor(intent, old object.Object) object.Object {
	if intent.Get("spec", "replicas") == nil && intent.PodSpecPath() != nil {
		intent = intent.With(old.Get("spec", "replicas"), "spec", "replicas")
	}
	if kind := intent.Str("spec", "type"); intent.Type() != object.Service || kind != "NodePort" && kind != "LoadBalancer" {
		return intent
	}
	if intent.Str("spec", "clusterIP") == "" && old.Str("spec", "clusterIP") != "None" {
		intent = intent.With(old.Get("spec", "clusterIP"), "spec", "clusterIP")
	}
	return intent.Rewrite([]string{"spec", "ports", object.Each}, func(v any) any {
		port := object.AsMap(v)
		for _, was := range old.Maps("spec", "ports") {
			if port["nodePort"] == nil && was["name"] == port["name"] {
				return port.With(was["nodePort"], "nodePort").Get()
			}
		}
		return v
	})
}
