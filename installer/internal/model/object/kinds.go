package object

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Type is a group and a kind.
type Type = schema.GroupKind

// The kinds that davit knows something about.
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
	Namespace          = Type{Kind: "Namespace"}
	Pod                = Type{Kind: "Pod"}
	PriorityClass      = Type{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	ReplicaSet         = Type{Group: "apps", Kind: "ReplicaSet"}
	Role               = Type{Group: "rbac.authorization.k8s.io", Kind: "Role"}
	RoleBinding        = Type{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}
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

// IsWebhooks reports whether t configures admission webhooks.
func IsWebhooks(t Type) bool { return t == MutatingWebhooks || t == ValidatingWebhooks }

// IsBinding reports whether t binds a role.
func IsBinding(t Type) bool { return t == RoleBinding || t == ClusterRoleBinding }

// Defines is the kind that a CRD defines.
func (o Object) Defines() Type {
	return Type{Group: o.Str("spec", "group"), Kind: o.Str("spec", "names", "kind")}
}

// clusterScoped lists the built-in kinds that have no namespace, for work without a cluster.
var clusterScoped = map[string][]string{
	"": {"Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"policy":                       {"PodSecurityPolicy"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
}

// ClusterScoped reports whether t is a built-in kind that has no namespace.
func ClusterScoped(t Type) bool { return slices.Contains(clusterScoped[t.Group], t.Kind) }
