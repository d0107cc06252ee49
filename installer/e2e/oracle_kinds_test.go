package e2e

// This file holds the patterns from which the oracle draws manifests. <a|b> is one of its
// alternatives, and <a|> may be left out. Choices nest.

const podPattern = `{metadata: {labels: {app: NAME}, <annotations: {a: <x|z>}|>}, spec: {RESTART
  <serviceAccountName: <a|b>,|> <dnsPolicy: <Default|ClusterFirst>,|> <terminationGracePeriodSeconds: <0|30|60>,|>
  <securityContext: {<runAsUser: 1,|> <seccompProfile: <{type: RuntimeDefault}|{type: Localhost, localhostProfile: p}>|>},|>
  <tolerations: [<{key: a, operator: Exists},|> <{key: b, value: <c|d>}|>],|> <nodeSelector: {<a|b>: c},|> <hostNetwork: true,|||>
  <volumes: [{name: v, <|emptyDir: {<medium: Memory|>}|configMap: {name: c, <defaultMode: 256|>}|secret: {secretName: s}|hostPath: {path: /a, <type: Directory|>}|
    projected: {sources: [{serviceAccountToken: {path: t, <expirationSeconds: 600|>}}]}>}],|>
  containers: [<{name: side, image: side},|> {name: main, image: "web<:1|:2|:latest|>", <imagePullPolicy: <Always|IfNotPresent|Never>,||>
    <command: [run],|> <args: [<--a,|> <--b=1|--b=2>],|> <resources: {<limits: {cpu: <0.5|1000m>},|> <requests: {memory: 1024Mi}|>},|>
    <ports: [{<name: p,|> containerPort: <80|81>, <protocol: <TCP|UDP>|>}],|>
    <env: [<{name: A, value: a},|> {name: B, <|value: b|valueFrom: {<fieldRef: {fieldPath: metadata.name}|resourceFieldRef: {resource: limits.cpu}>}>}],|>
    <readinessProbe: {<httpGet: {port: 80, <path: /up,|> <scheme: HTTPS|>}|tcpSocket: {port: 80}|exec: {command: [up]}>, <periodSeconds: 5|>}|>}]}}`

const (
	selectedPods = `selector: {matchLabels: {app: NAME}}, template: POD`
	rulesPattern = `rules: [<{apiGroups: [""], resources: [pods], verbs: [get, <list|>]},|> <{apiGroups: [apps], resources: [<deployments|daemonsets>], verbs: [get]}|>]`
	bindsPattern = `roleRef: {<apiGroup: rbac.authorization.k8s.io,|> kind: ClusterRole, name: NS-<a|b>},
	  subjects: [<{kind: User, name: NS-<a|b>},|> <{kind: ServiceAccount, name: a, namespace: NS},|> <{kind: Group, name: NS}|>]`
	scalingPattern = `{<stabilizationWindowSeconds: 60,|> <selectPolicy: Min,|> <policies: [{type: <Pods|Percent>, value: 2, periodSeconds: 30}]|>}`
	hookPattern    = `webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, <failurePolicy: Ignore,|> <timeoutSeconds: 3,|>
	  clientConfig: {service: {name: hook, namespace: NS, <port: 8443|>}}, <namespaceSelector: {<matchLabels: {a: b}|matchExpressions: [{key: a, operator: Exists}]>},|>
	  rules: [{apiGroups: [none.NS], apiVersions: [v1], operations: [<CREATE|UPDATE>], resources: [things], <scope: Namespaced|>}]}]`
)

// oracleKinds are patterns of whole objects, less their metadata.
var oracleKinds = []struct {
	apiVersion, kind, pattern string
	// since is the first minor version of Kubernetes that takes the pattern.
	since int
}{
	{"apps/v1", "Deployment", `spec: {replicas: <0|1>, <minReadySeconds: 1,|> <revisionHistoryLimit: 2,|>
	  <strategy: {<type: Recreate|type: RollingUpdate|rollingUpdate: {<maxSurge: 1|maxUnavailable: 1>}>},|> ` + selectedPods + `}`, 19},
	{"apps/v1", "StatefulSet", `spec: {replicas: 0, serviceName: a, <podManagementPolicy: Parallel,|||>
	  <updateStrategy: {<type: OnDelete|type: RollingUpdate|rollingUpdate: {partition: 1}>},|> ` + selectedPods + `}`, 19},
	{"apps/v1", "DaemonSet", `spec: {<updateStrategy: {<type: OnDelete|type: RollingUpdate|rollingUpdate: {maxUnavailable: 2}>},|> ` + selectedPods + `}`, 19},
	{"batch/v1", "CronJob", `spec: {schedule: "0 0 1 1 *", <suspend: true,|> <concurrencyPolicy: Forbid,|> jobTemplate: {spec: {<backoffLimit: 1,|> template: POD}}}`, 21},
	{"batch/v1", "Job", `spec: {suspend: true, <parallelism: 2,|> <completions: 2,||> <backoffLimit: 1,|> template: {metadata: {labels: {app: NAME}},
	  spec: {restartPolicy: Never, containers: [{name: a, image: "a:<1|1|1|2>"}]}}}`, 22},
	{"v1", "Service", `spec: {selector: {app: <a|b>}, <sessionAffinity: ClientIP, <sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}},|>|>
	  <|clusterIP: None,|externalIPs: [192.0.2.1], <externalTrafficPolicy: Local,|>|type: <NodePort|LoadBalancer>, <externalIPs: [192.0.2.1],|> <externalTrafficPolicy: Local,|>>
	  <internalTrafficPolicy: Local,|> ports: <[{port: <53|80>, <targetPort: 8080|>}]|[{name: t, port: <53|54>}, {name: u, port: <53|54>, protocol: UDP, <targetPort: dns|>}]>}`, 29},
	{"v1", "Service", `spec: <{type: ExternalName, externalName: a.example.com}|{<type: <NodePort|ClusterIP>,|> selector: {a: b}, ports: [{port: <80|81>}]}>`, 18},
	{"v1", "ReplicationController", `spec: {replicas: 0, <selector: {app: NAME},|> template: {metadata: {labels: {app: NAME, <v: <a|b>|>}},
	  spec: {containers: [{name: a, image: a}]}}}`, 18},
	{"v1", "ConfigMap", `<data: {<a: "<1|2>",|> <b: "x\n<y|z>\n"|>},|> <binaryData: {c: eA==}|>`, 18},
	{"v1", "Secret", `<type: <Opaque|example.com/a>,|> <stringData: {a: <x|z>},|> <data: {b: eA==}|>`, 18},
	{"v1", "ServiceAccount", `<automountServiceAccountToken: <true|false>,|> <imagePullSecrets: [{name: <a|b>}]|>`, 24},
	{"v1", "LimitRange", `spec: {limits: [{type: Container, max: {cpu: <8|9>}, <default: {cpu: 2},|> <min: {cpu: 1m}|>}]}`, 18},
	{"v1", "ResourceQuota", `spec: {hard: {<count/things.none.example.com: <5|1000>,|> count/others.none.example.com: 1k}}`, 18},
	{"networking.k8s.io/v1", "NetworkPolicy", `spec: {podSelector: {<matchLabels: {a: b}|>}, <ingress: [{ports: [{port: <80|81>}]}],|>
	  <egress: [{ports: [{port: 53, <protocol: UDP|>}]}],|> <policyTypes: [<Ingress|Egress|Egress, Ingress>]|>}`, 18},
	{"networking.k8s.io/v1", "Ingress", `spec: {<tls: [{hosts: [a.example.com], <secretName: s|>}],|> rules: [{<host: <a|b>.example.com,|>
	  http: {paths: [{path: /<a|b>, pathType: Prefix, backend: {service: {name: a, port: {<number: 80|name: http>}}}}]}}]}`, 19},
	{"autoscaling/v2", "HorizontalPodAutoscaler", `spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}, maxReplicas: 3, <minReplicas: 2,|>
	  <metrics: [{type: Resource, resource: {name: <cpu|memory>, target: {type: Utilization, averageUtilization: <50|80>}}}],|>
	  <behavior: {<scaleUp|scaleDown>: ` + scalingPattern + `}|behavior: {scaleDown: ` + scalingPattern + `}|>}`, 23},
	{"policy/v1", "PodDisruptionBudget", `spec: {<minAvailable: 1|maxUnavailable: <1|10%>>, selector: {matchLabels: {<a: b,|> c: <d|e>}}}`, 21},
	{"rbac.authorization.k8s.io/v1", "Role", rulesPattern, 18},
	{"rbac.authorization.k8s.io/v1", "ClusterRole", rulesPattern, 18},
	{"rbac.authorization.k8s.io/v1", "RoleBinding", bindsPattern, 18},
	{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", bindsPattern, 18},
	{"storage.k8s.io/v1", "StorageClass", `provisioner: example.com/a, <reclaimPolicy: Retain,|> <volumeBindingMode: WaitForFirstConsumer,|> <allowVolumeExpansion: true|>`, 18},
	{"scheduling.k8s.io/v1", "PriorityClass", `value: <1|2>, <preemptionPolicy: Never,|> <description: a|>`, 19},
	{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", hookPattern, 18},
	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", hookPattern, 18},
	{"NS.example.com/v1", "Gadget", `spec: {<size: <1|2>,|> <auth: {<oidc: x|anonymous: false|mode: strict|>},|> <zones: [<b|a, c|>],|>
	  <tags: {<b: c|>},|> <routes: [{<path: /b|weight: 2>}],|> <ports: [{name: <a|b>, <tls: {<ca: x|>}|>}, <{name: c}|>]|>}`, 18},
	{"NS.example.com/v1", "Gadget", `spec: {<auth: {oidc: <x|z>},|> ports: [{name: a, <tls: {ca: x}|>}], <routes: [{path: /b}, {weight: <1|2>}]|>}`, 18},
}

// gadgets is a CRD with a default for each sort of value.
const gadgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.NS.example.com}, spec: {
  group: NS.example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
    size: {type: integer, default: 1},
    auth: {type: object, default: {anonymous: true}, properties: {anonymous: {type: boolean}, oidc: {type: string}, mode: {type: string, default: lax}}},
    zones: {type: array, default: [a], items: {type: string}},
    tags: {type: object, default: {a: b}, additionalProperties: {type: string}},
    routes: {type: array, default: [{path: /}], items: {type: object, properties: {path: {type: string}, weight: {type: integer, default: 1}}}},
    ports: {type: array, default: [{name: z}], x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {
      name: {type: string}, tls: {type: object, default: {insecure: true}, properties: {insecure: {type: boolean}, ca: {type: string}}}}}}}}}}}}]}}`
