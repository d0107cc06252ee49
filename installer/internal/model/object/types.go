package object

import "k8s.io/apimachinery/pkg/runtime/schema"

// Type is a group and a kind.
type Type = schema.GroupKind

// The kinds that code names. What a kind means for a run stands in the table of kinds.
var (
	APIService         = Type{Group: "apiregistration.k8s.io", Kind: "APIService"}
	Claim              = Type{Kind: "PersistentVolumeClaim"}
	ClusterRole        = Type{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	ClusterRoleBinding = Type{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}
	ConfigMap          = Type{Kind: "ConfigMap"}
	ControllerRevision = Type{Group: "apps", Kind: "ControllerRevision"}
	CRD                = Type{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	CronJob            = Type{Group: "batch", Kind: "CronJob"}
	DaemonSet          = Type{Group: "apps", Kind: "DaemonSet"}
	Deployment         = Type{Group: "apps", Kind: "Deployment"}
	Event              = Type{Kind: "Event"}
	Ingress            = Type{Group: "networking.k8s.io", Kind: "Ingress"}
	IngressClass       = Type{Group: "networking.k8s.io", Kind: "IngressClass"}
	Job                = Type{Group: "batch", Kind: "Job"}
	Lease              = Type{Group: "coordination.k8s.io", Kind: "Lease"}
	MutatingWebhooks   = Type{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}
	LimitRange         = Type{Kind: "LimitRange"}
	ResourceQuota      = Type{Kind: "ResourceQuota"}
	Namespace          = Type{Kind: "Namespace"}
	Pod                = Type{Kind: "Pod"}
	PriorityClass      = Type{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	ReplicaSet         = Type{Group: "apps", Kind: "ReplicaSet"}
	Role               = Type{Group: "rbac.authorization.k8s.io", Kind: "Role"}
	RoleBinding        = Type{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}
	RuntimeClass       = Type{Group: "node.k8s.io", Kind: "RuntimeClass"}
	Secret             = Type{Kind: "Secret"}
	Service            = Type{Kind: "Service"}
	ServiceAccount     = Type{Kind: "ServiceAccount"}
	StatefulSet        = Type{Group: "apps", Kind: "StatefulSet"}
	StorageClass       = Type{Group: "storage.k8s.io", Kind: "StorageClass"}
	ValidatingWebhooks = Type{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}
	Volume             = Type{Kind: "PersistentVolume"}
)

// NewID names an object of a kind.
func NewID(t Type, namespace, name string) ID {
	return ID{Group: t.Group, Kind: t.Kind, Namespace: namespace, Name: name}
}

// Defines is the kind that a CRD defines.
func (o Object) Defines() Type {
	return Type{Group: o.Str("spec", "group"), Kind: o.Str("spec", "names", "kind")}
}

// DefinedAPIVersions lists what a CRD serves, both as "example.com/v1" and as "example.com/v1/Widget".
func (o Object) DefinedAPIVersions() []string {
	var served []string
	for _, version := range o.Maps("spec", "versions") {
		if version["served"] == true {
			apiVersion := o.Defines().Group + "/" + version.Str("name")
			served = append(served, apiVersion, apiVersion+"/"+o.Defines().Kind)
		}
	}
	return served
}
