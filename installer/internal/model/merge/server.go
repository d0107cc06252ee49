package merge

import (
	"path"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file lists what servers and controllers put into objects. None of it is an edit.

// injectedFields are never edits, whatever the base says.
var injectedFields = fieldsOf(
	"WebhookClientConfig.caBundle", "APIServiceSpec.caBundle",
	"PodSpec.serviceAccount",
	"annotations.kubectl.kubernetes.io/last-applied-configuration", "annotations.kubectl.kubernetes.io/restartedAt",
	"annotations.deployment.kubernetes.io/revision", "annotations.deprecated.daemonset.template.generation",
	"annotations."+object.InstallAnnotation, "annotations."+object.RevisionAnnotation, "annotations."+object.EventAnnotation,
	"labels.kubernetes.io/metadata.name", "labels.controller-uid", "labels.job-name",
)

// injectedPrefixes are the same, for families of keys.
var injectedPrefixes = []field{
	{"annotations", "pv.kubernetes.io/"},
	{"annotations", "volume.kubernetes.io/"},
	{"annotations", "volume.beta.kubernetes.io/storage-provisioner"},
	{"annotations", "batch.kubernetes.io/"},
	{"annotations", "meta.helm.sh/"},
	{"labels", "batch.kubernetes.io/"},
}

// attachedFields are lists to which controllers add; an addition is no edit.
var attachedFields = fieldsOf("ObjectMeta.finalizers", "ObjectMeta.ownerReferences", "ServiceAccount.secrets", "NamespaceSpec.finalizers")

// allocatedFields are chosen by the server when a manifest leaves them out. They are edits
// only if someone is known to have set them.
var allocatedFields = fieldsOf(
	"ServiceSpec.clusterIP", "ServiceSpec.clusterIPs", "ServiceSpec.ipFamilies", "ServiceSpec.ipFamilyPolicy",
	"ServiceSpec.healthCheckNodePort", "ServicePort.nodePort",
	"PersistentVolumeClaimSpec.volumeName", "PersistentVolumeClaimSpec.storageClassName", "PersistentVolumeSpec.claimRef",
	"PersistentVolumeClaim.status", "JobSpec.selector",
)

// defaults are the values that the server fills in. A function derives one from the field's siblings.
// A plain scalar that is missing here costs a dry run, and nothing else. A list, a mapping or a derived value
// must be here or in alwaysFilledIn, or it would outlive the manifest that it was filled in for.
var defaults = map[field]any{
	{"DeploymentSpec", "replicas"}:                                     int64(1),
	{"DeploymentSpec", "revisionHistoryLimit"}:                         int64(10),
	{"DeploymentSpec", "progressDeadlineSeconds"}:                      int64(600),
	{"DeploymentStrategy", "type"}:                                     "RollingUpdate",
	{"RollingUpdateDeployment", "maxSurge"}:                            "25%",
	{"RollingUpdateDeployment", "maxUnavailable"}:                      "25%",
	{"StatefulSetSpec", "replicas"}:                                    int64(1),
	{"StatefulSetSpec", "revisionHistoryLimit"}:                        int64(10),
	{"StatefulSetSpec", "podManagementPolicy"}:                         "OrderedReady",
	{"StatefulSetUpdateStrategy", "type"}:                              "RollingUpdate",
	{"RollingUpdateStatefulSetStrategy", "partition"}:                  int64(0),
	{"StatefulSetPersistentVolumeClaimRetentionPolicy", "whenDeleted"}: "Retain",
	{"StatefulSetPersistentVolumeClaimRetentionPolicy", "whenScaled"}:  "Retain",
	{"DaemonSetSpec", "revisionHistoryLimit"}:                          int64(10),
	{"DaemonSetUpdateStrategy", "type"}:                                "RollingUpdate",
	{"RollingUpdateDaemonSet", "maxSurge"}:                             int64(0),
	{"RollingUpdateDaemonSet", "maxUnavailable"}:                       int64(1),
	{"JobSpec", "backoffLimit"}:                                        int64(6),
	{"JobSpec", "completions"}:                                         int64(1),
	{"JobSpec", "parallelism"}:                                         int64(1),
	{"JobSpec", "completionMode"}:                                      "NonIndexed",
	{"JobSpec", "suspend"}:                                             false,
	{"JobSpec", "manualSelector"}:                                      false,
	{"JobSpec", "podReplacementPolicy"}:                                "TerminatingOrFailed",
	{"CronJobSpec", "suspend"}:                                         false,
	{"CronJobSpec", "concurrencyPolicy"}:                               "Allow",
	{"CronJobSpec", "successfulJobsHistoryLimit"}:                      int64(3),
	{"CronJobSpec", "failedJobsHistoryLimit"}:                          int64(1),
	{"PodSpec", "dnsPolicy"}:                                           "ClusterFirst",
	{"PodSpec", "restartPolicy"}:                                       "Always",
	{"PodSpec", "schedulerName"}:                                       "default-scheduler",
	{"PodSpec", "securityContext"}:                                     map[string]any{},
	{"PodSpec", "terminationGracePeriodSeconds"}:                       int64(30),
	{"Container", "imagePullPolicy"}:                                   defaultPullPolicy,
	{"Container", "terminationMessagePath"}:                            "/dev/termination-log",
	{"Container", "terminationMessagePolicy"}:                          "File",
	{"ContainerPort", "protocol"}:                                      "TCP",
	{"ObjectFieldSelector", "apiVersion"}:                              "v1",
	{"ResourceFieldSelector", "divisor"}:                               "0",
	{"Probe", "timeoutSeconds"}:                                        int64(1),
	{"Probe", "periodSeconds"}:                                         int64(10),
	{"Probe", "successThreshold"}:                                      int64(1),
	{"Probe", "failureThreshold"}:                                      int64(3),
	{"HTTPGetAction", "scheme"}:                                        "HTTP",
	{"HTTPGetAction", "path"}:                                          "/",
	{"ConfigMapVolumeSource", "defaultMode"}:                           int64(0o644),
	{"SecretVolumeSource", "defaultMode"}:                              int64(0o644),
	{"ProjectedVolumeSource", "defaultMode"}:                           int64(0o644),
	{"DownwardAPIVolumeSource", "defaultMode"}:                         int64(0o644),
	{"ServiceAccountTokenProjection", "expirationSeconds"}:             int64(3600),
	{"HostPathVolumeSource", "type"}:                                   "",
	{"PersistentVolumeClaim", "apiVersion"}:                            "v1",
	{"PersistentVolumeClaim", "kind"}:                                  "PersistentVolumeClaim",
	{"PersistentVolumeClaimSpec", "volumeMode"}:                        "Filesystem",
	{"ServiceSpec", "type"}:                                            "ClusterIP",
	{"ServiceSpec", "sessionAffinity"}:                                 "None",
	{"ServiceSpec", "internalTrafficPolicy"}:                           "Cluster",
	{"ServiceSpec", "externalTrafficPolicy"}:                           "Cluster",
	{"ServiceSpec", "allocateLoadBalancerNodePorts"}:                   true,
	{"ServicePort", "protocol"}:                                        "TCP",
	{"ServicePort", "targetPort"}:                                      func(port object.Object) any { return port["port"] },
	{"ServiceSpec", "sessionAffinityConfig"}:                           map[string]any{"clientIP": map[string]any{"timeoutSeconds": int64(10800)}},
	{"NetworkPolicySpec", "policyTypes"}:                               defaultPolicyTypes,
	{"HorizontalPodAutoscalerSpec", "minReplicas"}:                     int64(1),
	{"HorizontalPodAutoscalerSpec", "metrics"}:                         defaultMetrics,
	{"ImageVolumeSource", "pullPolicy"}:                                func(volume object.Object) any { return pullPolicyOf(volume.Str("reference")) },
	{"ReplicationControllerSpec", "selector"}:                          func(spec object.Object) any { return spec.Get("template", "metadata", "labels") },
	{"NetworkPolicyPort", "protocol"}:                                  "TCP",
	{"Secret", "type"}:                                                 "Opaque",
	{"RoleRef", "apiGroup"}:                                            "rbac.authorization.k8s.io",
	{"Subject", "apiGroup"}:                                            "rbac.authorization.k8s.io",
	{"RuleWithOperations", "scope"}:                                    "*",
	{"ServiceReference", "port"}:                                       int64(443),
	{"StorageClass", "reclaimPolicy"}:                                  "Delete",
	{"StorageClass", "volumeBindingMode"}:                              "Immediate",
	{"PriorityClass", "preemptionPolicy"}:                              "PreemptLowerPriority",
	{"CustomResourceConversion", "strategy"}:                           "None",
	{"CustomResourceDefinitionNames", "listKind"}:                      func(names object.Object) any { return names.Str("kind") + "List" },
	{"CustomResourceDefinitionNames", "singular"}:                      func(names object.Object) any { return strings.ToLower(names.Str("kind")) },
}

// helmsLabel is what Helm adds to each object that it installs.
const helmsLabel = "metadata.labels[app.kubernetes.io/managed-by]"

// alwaysFilledIn are lists whose default depends on where they stand. Whatever one holds without an edit is that default.
var alwaysFilledIn = fieldsOf("HPAScalingRules.policies")

// defaultedTogether are mappings whose defaults depend on which of their fields are absent. A changed one
// is sent as written, for the server to fill in again.
var defaultedTogether = fieldsOf("StatefulSetSpec.updateStrategy")

var defaultMetrics = []any{map[string]any{
	"type":     "Resource",
	"resource": map[string]any{"name": "cpu", "target": map[string]any{"type": "Utilization", "averageUtilization": int64(80)}},
}}

func defaultPolicyTypes(spec object.Object) any {
	if len(spec.List("egress")) > 0 {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}

func defaultPullPolicy(container object.Object) any { return pullPolicyOf(container.Str("image")) }

func pullPolicyOf(reference string) any {
	image := path.Base(reference)
	if strings.HasSuffix(image, ":latest") || !strings.Contains(image, ":") {
		return "Always"
	}
	return "IfNotPresent"
}

// creators are field managers that send whole objects, and so own defaults too.
var creators = []string{"helm", "kubectl-create", "kubectl-client-side-apply", "before-first-apply", "ancient-changes", object.MergedManager}

// controllers are field managers whose additions are no edits.
var controllers = append([]string{"kube-controller-manager", "clusterrole-aggregation-controller", "kube-scheduler", "kube-apiserver"}, platformControllers...)
