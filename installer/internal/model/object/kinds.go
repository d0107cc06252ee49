package object

import "github.com/davit/davit/installer/internal/model/stage"

// customResource is the row of every kind that Kubernetes itself does not define.
var customResource = Traits{
	Stage: stage.CustomResources, Removal: stage.RemoveCustomResources, Custom: true, HoldsData: true, Readiness: ByStatus,
}

var templateSpec = []string{"spec", "template", "spec"}

// kinds is the table of kinds. A built-in kind with no row is namespaced configuration that can change in place.
var kinds = map[Type]Traits{
	// What others live in.
	Namespace: {
		Stage: stage.Namespaces, Removal: stage.RemoveNamespaces, ClusterScoped: true,
		HoldsData: true, HoldsOthers: true, NoTwin: true,
	},
	CRD: {
		Stage: stage.Definitions, Removal: stage.RemoveDefinitions, ClusterScoped: true,
		HoldsData: true, HoldsOthers: true, NoTwin: true, Readiness: ByStatus,
		Immutable: []Immutable{{Way: Never, Fields: fields("spec.scope", "spec.names.kind")}},
	},

	// Storage.
	Claim: {
		HoldsData: true, OnlyGrows: true,
		Immutable: []Immutable{
			{Way: Never, Fields: fields("spec.accessModes", "spec.volumeMode=Filesystem", "spec.selector", "spec.dataSource", "spec.dataSourceRef")},
			{Way: Never, Fields: fields("spec.storageClassName"), When: wasSet("spec", "storageClassName")},
			{Way: Never, Fields: fields("spec.volumeName"), When: wasSet("spec", "volumeName")},
		},
	},
	Volume: {
		ClusterScoped: true, HoldsData: true,
		Immutable: []Immutable{
			{Way: Never, Fields: fields(
				"spec.volumeMode=Filesystem", "spec.hostPath.path", "spec.hostPath.type", "spec.local", "spec.nfs", "spec.iscsi", "spec.fc",
				"spec.csi.driver", "spec.csi.volumeHandle", "spec.csi.fsType", "spec.csi.readOnly=false", "spec.csi.volumeAttributes",
			)},
			{Way: Never, Fields: fields("spec.nodeAffinity"), When: wasSet("spec", "nodeAffinity"), MutableSince: 35},
		},
	},
	StorageClass: {
		ClusterScoped: true,
		Immutable:     recreateFor("provisioner", "parameters", "reclaimPolicy=Delete", "volumeBindingMode=Immediate"),
	},
	{Group: "storage.k8s.io", Kind: "CSIDriver"}: {
		ClusterScoped: true,
		Immutable: append(recreateFor("spec.attachRequired=true", `spec.volumeLifecycleModes=["Persistent"]`), Immutable{
			Way: Recreate, Fields: fields("spec.fsGroupPolicy=ReadWriteOnceWithFSType", "spec.podInfoOnMount=false"), MutableSince: 30,
		}),
	},
	{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}: {
		ClusterScoped: true,
		Immutable:     []Immutable{{Way: Recreate, Fields: fields("driverName", "parameters"), Warning: "the old one goes only once no claim uses it"}},
	},
	{Group: "storage.k8s.io", Kind: "CSINode"}:            {ClusterScoped: true},
	{Group: "storage.k8s.io", Kind: "CSIStorageCapacity"}: {Immutable: recreateFor("storageClassName", "nodeTopology")},
	{Group: "storage.k8s.io", Kind: "VolumeAttachment"}:   {ClusterScoped: true, Immutable: []Immutable{{Way: Never, Fields: fields("spec")}}},

	// Configuration.
	ConfigMap: {
		HoldsKeys: true,
		Immutable: []Immutable{{Way: Recreate, Fields: fields("data", "binaryData", "immutable"), When: markedImmutable}},
	},
	Secret: {
		HoldsKeys: true, HoldsSecrets: true,
		Immutable: []Immutable{
			{Way: Recreate, Fields: fields("type=Opaque")},
			{Way: Recreate, Fields: fields("data", "immutable"), When: markedImmutable},
		},
	},
	ResourceQuota: {Immutable: []Immutable{{Way: Recreate, Fields: fields("spec.scopes"), When: scopesChange}}},
	PriorityClass: {ClusterScoped: true, Immutable: recreateFor("value", "preemptionPolicy=PreemptLowerPriority")},

	// Rights.
	ServiceAccount: {Authorizes: true},
	Role:           {Authorizes: true},
	ClusterRole:    {ClusterScoped: true, Authorizes: true},
	RoleBinding:    {Stage: stage.Bindings, Binding: true, Authorizes: true, Immutable: recreateFor("roleRef.kind", "roleRef.name")},
	ClusterRoleBinding: {
		Stage: stage.Bindings, ClusterScoped: true, Binding: true, Authorizes: true, Immutable: recreateFor("roleRef.kind", "roleRef.name"),
	},

	// Workloads.
	Deployment: workload(Traits{
		PodSpec: templateSpec, Readiness: ByRollout, Dependents: []Type{ReplicaSet}, PodCount: "readyReplicas", Overlaps: true, Replicated: true,
		Immutable: []Immutable{{Way: Overlap, Fields: fields("spec.selector")}},
	}),
	DaemonSet: workload(Traits{
		PodSpec: templateSpec, Readiness: ByNodes, Dependents: []Type{Pod, ControllerRevision}, PodCount: "currentNumberScheduled",
		Immutable: []Immutable{{Way: AroundPods, Fields: fields("spec.selector")}},
	}),
	StatefulSet: workload(Traits{
		PodSpec: templateSpec, Readiness: ByReplicas, Dependents: []Type{Pod, ControllerRevision}, PodCount: "replicas", OrdersPods: true, Replicated: true,
		Immutable: []Immutable{
			{Way: AroundPods, Fields: fields("spec.selector", "spec.serviceName", "spec.podManagementPolicy=OrderedReady")},
			{
				Way: AroundPods, Fields: fields("spec.volumeClaimTemplates"),
				Warning: "its existing claims stay, and follow the template only in growing",
			},
			{Way: AroundPods, Fields: fields("spec.revisionHistoryLimit=10"), MutableSince: 34},
		},
	}),
	Job: workload(Traits{
		PodSpec: templateSpec, Readiness: ByCompletion, RunsToCompletion: true, RunsAsHook: true,
		Immutable: append(recreateFor(
			"spec.template", "spec.selector", "spec.completions=1", "spec.completionMode=NonIndexed",
			"spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy",
		), Immutable{Way: Recreate, Fields: fields("spec.completions"), When: eitherIsWorkQueue}),
	}),
	CronJob: workload(Traits{PodSpec: []string{"spec", "jobTemplate", "spec", "template", "spec"}}),
	Pod: workload(Traits{
		PodSpec: []string{"spec"}, Readiness: ByPhase, RunsAsHook: true,
		Immutable: []Immutable{{Way: Recreate, Fields: fields("spec"), When: podChangesForGood, Warning: "it stops before its successor starts"}},
	}),
	ReplicaSet: workload(Traits{
		PodSpec: templateSpec, Readiness: ByStatus, Replicated: true,
		Immutable: []Immutable{{Way: Recreate, Fields: fields("spec.selector"), Warning: "its pods stop before the new ones are ready"}},
	}),
	{Kind: "ReplicationController"}: workload(Traits{PodSpec: templateSpec, Readiness: ByStatus, Replicated: true}),
	{Kind: "PodTemplate"}:           workload(Traits{PodSpec: []string{"template", "spec"}, Readiness: ByStatus, OnlyTemplate: true}),
	ControllerRevision:              {Immutable: recreateFor("data")},
	RuntimeClass:                    {ClusterScoped: true, Immutable: recreateFor("handler")},

	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: workload(Traits{}),

	// Traffic.
	Service: workload(Traits{
		RoutesToPods: true, NoTwin: true,
		Immutable: []Immutable{
			{
				Way: Recreate, Fields: fields("spec.clusterIP"), When: addressChanges,
				Warning: "its cluster IP changes, and clients must look it up again",
			},
			{
				Way: Recreate, Fields: fields("spec.clusterIPs", "spec.ipFamilies"), When: primaryAddressChanges,
				Warning: "its cluster IP changes, and clients must look it up again",
			},
			{
				Way: Recreate, Fields: fields("spec.healthCheckNodePort"), When: bothSet("spec", "healthCheckNodePort"),
				Warning: "it gets a new load balancer, perhaps with a new address",
			},
			{
				Way: Recreate, Fields: fields("spec.loadBalancerClass"), When: staysLoadBalancer,
				Warning: "it gets a new load balancer, perhaps with a new address",
			},
		},
	}),
	Ingress:      workload(Traits{}),
	IngressClass: {ClusterScoped: true, Immutable: recreateFor("spec.controller")},

	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}: {Immutable: recreateFor("addressType")},
	{Group: "networking.k8s.io", Kind: "IPAddress"}:    {ClusterScoped: true, Immutable: recreateFor("spec.parentRef")},
	{Group: "networking.k8s.io", Kind: "ServiceCIDR"}:  {ClusterScoped: true, Immutable: []Immutable{{Way: Recreate, Fields: fields("spec.cidrs"), When: firstChanges("spec", "cidrs")}}},

	// Devices.
	{Group: "resource.k8s.io", Kind: "DeviceClass"}:           {ClusterScoped: true},
	{Group: "resource.k8s.io", Kind: "ResourceClaim"}:         {Immutable: recreateFor("spec")},
	{Group: "resource.k8s.io", Kind: "ResourceClaimTemplate"}: {Immutable: recreateFor("spec")},
	{Group: "resource.k8s.io", Kind: "ResourceSlice"}:         {ClusterScoped: true, Immutable: recreateFor("spec.driver", "spec.nodeName", "spec.pool.name")},

	// Extensions of the API server.
	APIService: {
		Stage: stage.Extensions, Removal: stage.RemoveExtensions, ClusterScoped: true, NoTwin: true, Readiness: ByAvailability,
	},
	MutatingWebhooks:   webhookConfiguration,
	ValidatingWebhooks: webhookConfiguration,

	{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicy"}:          {ClusterScoped: true, Admission: true},
	{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicyBinding"}:   {ClusterScoped: true, Admission: true},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}:        {ClusterScoped: true, Admission: true},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"}: {ClusterScoped: true, Admission: true},

	// The other kinds that have no namespace.
	{Kind: "Node"}: {ClusterScoped: true},
	{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}:           {ClusterScoped: true, Immutable: recreateFor("spec.request", "spec.signerName", "spec.usages")},
	{Group: "certificates.k8s.io", Kind: "ClusterTrustBundle"}:                  {ClusterScoped: true, Immutable: recreateFor("spec.signerName")},
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}:                 {ClusterScoped: true},
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "PriorityLevelConfiguration"}: {ClusterScoped: true},
	{Group: "policy", Kind: "PodSecurityPolicy"}:                                {ClusterScoped: true},
}

var webhookConfiguration = Traits{
	Stage: stage.Extensions, Removal: stage.RemoveExtensions, ClusterScoped: true, Webhooks: true, Admission: true,
}

// workload gives a row the stages of what runs pods, or leads to them.
func workload(row Traits) Traits {
	row.Stage, row.Removal = stage.Workloads, stage.RemoveWorkloads
	return row
}
