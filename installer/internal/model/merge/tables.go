package merge

import (
	"strings"
)

// fieldsOf builds a table from "Owner.name" rows.
func fieldsOf(rows ...string) map[field]bool {
	table := map[field]bool{}
	for _, row := range rows {
		owner, name, _ := strings.Cut(row, ".")
		table[field{owner, name}] = true
	}
	return table
}

// siteFields describe the operator's cluster. When both sides change one, the operator's value stays.
var siteFields = fieldsOf(
	// Exposure.
	"ServiceSpec.type", "ServiceSpec.externalName", "ServiceSpec.externalIPs", "ServiceSpec.loadBalancerIP",
	"ServiceSpec.loadBalancerClass", "ServiceSpec.loadBalancerSourceRanges", "ServiceSpec.externalTrafficPolicy",
	"ServiceSpec.healthCheckNodePort", "ServiceSpec.allocateLoadBalancerNodePorts", "ServicePort.nodePort",
	"annotations."+sourceRangesAnnotation,
	// Replicas.
	"DeploymentSpec.replicas", "StatefulSetSpec.replicas", "ReplicaSetSpec.replicas", "ReplicationControllerSpec.replicas",
	"HorizontalPodAutoscalerSpec.minReplicas", "HorizontalPodAutoscalerSpec.maxReplicas",
	// Resources and claim sizes.
	"Container.resources", "PodSpec.resources", "PersistentVolumeClaimSpec.resources",
	// Scheduling.
	"PodSpec.nodeSelector", "PodSpec.nodeName", "PodSpec.affinity", "PodSpec.tolerations", "PodSpec.schedulerName",
	"PodSpec.topologySpreadConstraints", "PodSpec.priorityClassName", "PodSpec.runtimeClassName",
	// Ingress hosts.
	"IngressRule.host", "IngressTLS.hosts",
	// The same things under their usual names in custom resources.
	".replicas", ".limits", ".requests", ".nodeSelector", ".affinity", ".tolerations", ".topologySpreadConstraints",
)

const sourceRangesAnnotation = "service.beta.kubernetes.io/load-balancer-source-ranges"

// textFields hold files, which merge by line.
var textFields = fieldsOf("ConfigMap.data")

// commandLines are sequences in which a flag and its value belong together.
var commandLines = fieldsOf("Container.args", "Container.command", "ExecAction.command", ".args")

// wholeLists mean something only as a whole: one side's list is never mixed with the other's.
var wholeLists = fieldsOf("IngressTLS.hosts")

// listKeys are the true keys of lists whose patch key is missing or not unique, best first.
var listKeys = map[field][]key{
	{"ServiceSpec", "ports"}:                     {{"name"}, {"port", "protocol"}},
	{"Container", "ports"}:                       {{"name"}, {"containerPort", "protocol"}},
	{"PodSpec", "topologySpreadConstraints"}:     {{"topologyKey", "whenUnsatisfiable"}},
	{"StatefulSetSpec", "volumeClaimTemplates"}:  {{"metadata.name"}},
	{"CustomResourceDefinitionSpec", "versions"}: {{"name"}},
	{"IngressSpec", "rules"}:                     {{"host"}},
	{"IngressSpec", "tls"}:                       {{"secretName"}, {"hosts"}},
	{"HTTPIngressRuleValue", "paths"}:            {{"pathType", "path"}, {"path"}},
}

// rekeyed are lists in which the key itself is what people change. An element that no key
// matches is matched with the one that stood in its place, unless both have a name.
var rekeyed = fieldsOf("ServiceSpec.ports", "IngressSpec.rules", "IngressSpec.tls")

// stickyFields keep their live value when the bundle stops setting them.
var stickyFields = fieldsOf(
	"DeploymentSpec.replicas", "StatefulSetSpec.replicas", "ReplicaSetSpec.replicas", "ReplicationControllerSpec.replicas",
	"PersistentVolumeClaimSpec.volumeName",
)

// derivedFrom maps a field to the sibling from which the server filled it in. When the sibling
// changes, the stale value has to go, or it would stay or even bring the sibling back.
var derivedFrom = map[field]string{
	{"PodSpec", "serviceAccount"}: "serviceAccountName",
	{"ServicePort", "targetPort"}: "port",
	{"ServiceSpec", "clusterIPs"}: "clusterIP",
}

// subjectsOf names, for some sequences, the fields that say what an element is about. A changed
// element is known by sharing a value in one of them.
var subjectsOf = map[field][]string{
	{"Role", "rules"}:                  {"resources"},
	{"ClusterRole", "rules"}:           {"resources", "nonResourceURLs"},
	{"RoleBinding", "subjects"}:        {"name"},
	{"ClusterRoleBinding", "subjects"}: {"name"},
	{"PodSpec", "tolerations"}:         {"key"},
	{"", "tolerations"}:                {"key"},
}

// optionalKeys are lists in which having no key is a key too: an Ingress rule with no host is the rule for any host.
var optionalKeys = fieldsOf("IngressSpec.rules")

// labels name the elements of lists whose best key is more than people would call them by.
var labels = map[field][]key{
	{"HTTPIngressRuleValue", "paths"}: {{"path"}},
}

// nameFields may name the elements of a list with no declared key, the likeliest first.
// A row of several is for lists that mix sorts of elements.
var nameFields = [][]key{
	{{"name"}}, {{"alert"}, {"record"}}, {{"id"}}, {{"uid"}}, {{"job_name"}}, {{"jobName"}}, {{"secretKey"}},
	{{"mountPath"}}, {{"path"}}, {{"host"}}, {{"hostname"}}, {{"port"}}, {{"url"}}, {{"key"}},
}

// grantingLists are the lists that grant or select, by their usual names in any kind. Their elements stay whole.
var grantingLists = fieldsOf(
	".tolerations", ".nodeSelectorTerms", ".matchExpressions", ".matchFields", ".subjects",
	".ingress", ".egress", ".ingressDeny", ".egressDeny", ".from", ".to",
)

// grantingFields mark an element as one that grants or selects, whatever its list is called.
var grantingFields = []string{
	// Rules of RBAC and of webhooks.
	"verbs", "apiGroups", "nonResourceURLs", "operations",
	// Rules of network policies.
	"from", "to", "ipBlock", "podSelector", "namespaceSelector",
	// Tolerations and selector terms.
	"operator", "effect", "matchExpressions", "matchLabels", "labelSelector",
}
