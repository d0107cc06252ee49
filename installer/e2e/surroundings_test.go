package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// These tests are about what an application finds in a cluster, or leaves to others.

func TestAKindThatTheApplicationRegistersIsWaitedFor(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"Namespaced", "Cluster"} {
		a := newApp(t, docs(configMap("controller", ""), widget("v1", "w", "size: 1")))
		a.refused("install", "does not serve")
		a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {provides: [Widget.NS.example.com]}}}")
		a.run("install --timeout 1s").exits(1).says("the application to register")
		ended := make(chan outcome)
		go func() { ended <- a.run("install --wait") }()
		eventually(t, "the run under way", func() bool { return a.get("Lease/davit.app") != nil })
		a.create(strings.Replace(definition("", crdVersion("v1", true, sized)), "Namespaced", scope, 1))
		(<-ended).exits(0).says("Widget 'w' created")
		a.install(1).says("Widget 'w' up-to-date").omits("kept", "left in place")
	}
}

func TestSomeoneElsesEqualCRDIsUsedAsItIs(t *testing.T) {
	t.Parallel()
	theirs := definition("", crdVersion("v1", true, sized))
	a := newApp(t, docs(theirs, widget("v1", "w", "size: 1")), definition("", crdVersion("v1", true, `properties: {other: {type: string}}`)))
	a.create(theirs)
	a.resource("Widget")
	before := a.get(widgets).ResourceVersion()
	a.install(1).says("Widget 'w' created")
	a.refused("install --upgrade", "not part of this installation")
	a.ok("uninstall --purge -y --timeout 1s")
	if a.get(widgets).ResourceVersion() != before {
		t.Error("the CRD was written")
	}
}

func TestTheDefaultAccountIsPatchedAndNeverDeleted(t *testing.T) {
	t.Parallel()
	needControllers(t)
	const account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, automountServiceAccountToken: false}`
	newApp(t, account).install(1)

	a := newApp(t, docs(account, configMap("a", "")), configMap("a", ""))
	a.create("")
	eventually(t, "the account", func() bool { return a.get("ServiceAccount/default") != nil })
	a.patch("ServiceAccount/default", "imagePullSecrets: [{name: mine}]")
	a.ok("install --version 1.0.0").says("ServiceAccount 'default' updated")
	a.install(2).says("ServiceAccount 'default' left in place")
	a.ok("uninstall --purge -y")
	a.has("ServiceAccount/default", "{automountServiceAccountToken: false, imagePullSecrets: [{name: mine}], metadata: {deletionTimestamp: null}}")
}

func TestCapabilitiesCountOurCRDsAndWhatIsOnlyDown(t *testing.T) {
	t.Parallel()
	guarded := func(api, manifest string) string {
		return `{{ if .Capabilities.APIVersions.Has "` + api + `" }}` + manifest + "{{ end }}"
	}
	a := newApp(t, guarded("NS.example.com/v1/Widget", widget("v1", "w", "")))
	a.file("manifests/1.0.0/crd.yaml", definition("", crdVersion("v1", true, sized)))
	a.install(1).says("Widget 'w' created")

	cluster := ownCluster(t, testcluster.Options{})
	text := docs(guarded("down.example.org/v1", configMap("group", "")), guarded("down.example.org/v1/Metric", configMap("kind", "")),
		guarded("absent.example.org/v1", configMap("absent", "")))
	for i, a := range []*app{newApp(t, text).on(cluster), newChartApp(t, chartFiles{"templates/all.yaml": text}).on(cluster)} {
		if i == 0 {
			a.create(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.example.org}, spec: {group: down.example.org,
				version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: none, namespace: NS}}}`)
			eventually(t, "the group down", func() bool { return must(a.client().Discover(t.Context())).Down["down.example.org"] })
		}
		a.install(1).says("'group' created", "'kind' created").omits("absent")
	}
}

func TestAnotherNamespaceIsWarnedOf(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(namespaceWith("tier: gold"), configMap("a", `url: "http://web.NS.svc/secret"`)))
	a.file("manifests/bundle.yaml", "{name: NS, namespace: NS}")
	a.install(1, "").omits("Warning")
	a.createAs("kubectl-create", a.parse(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-b}}`))
	a.ok("install --upgrade -n NS-b").says("is installed in namespace "+a.ns+", and this run installs a second copy",
		"without the bundle's labels tier=gold", "ConfigMap 'a': still names namespace "+a.ns+", in ."+a.ns+".svc")
	a.ok("install --upgrade -n NS-b").says("tier=gold").omits("second copy")

	a.file("manifests/bundle.yaml", "{name: NS, namespace: NS, fixedNamespace: true}")
	a.refused("install --upgrade -n NS-b", "works only in namespace")
	a.ok("uninstall -n NS-b")
}

func TestEveryImmutableFieldOfAnObjectWithoutDataLeadsToAReplacement(t *testing.T) {
	t.Parallel()
	const containers = `containers: [{name: web, image: "web:1"}]`
	mutableSince := func(minor int) string {
		if shared.Minor < minor {
			return "replaced"
		}
		return "updated"
	}
	for i, c := range []struct {
		since                     int
		kind, fields, first, next string
		verb                      string
	}{
		{18, "v1 Pod", `spec: {containers: [{name: web, image: "web:1", args: [%s]}]}`, "a", "b", "replaced"},
		{18, "v1 Pod", `spec: {containers: [{name: web, image: "web:%s"}]}`, "1", "2", "updated"},
		{18, "apps/v1 ReplicaSet", `spec: {selector: {matchLabels: {v: %s}}, template: {metadata: {labels: {v: %[1]s}}, spec: {` + containers + `}}}`, "a", "b", "replaced"},
		{18, "storage.k8s.io/v1 CSIDriver", `spec: {%s}`, "", "volumeLifecycleModes: [Persistent, Ephemeral]", "replaced"},
		{18, "storage.k8s.io/v1 CSIDriver", `spec: {attachRequired: %s}`, "true", "false", "replaced"},
		{18, "storage.k8s.io/v1 CSIDriver", `spec: {podInfoOnMount: %s}`, "false", "true", mutableSince(30)},
		{20, "node.k8s.io/v1 RuntimeClass", `handler: %s`, "a", "b", "replaced"},
		{34, "storage.k8s.io/v1 VolumeAttributesClass", `driverName: example.com, parameters: {iops: "%s"}`, "1", "2", "replaced"},
		{18, "v1 ResourceQuota", `spec: {hard: {pods: "9"}, scopes: [%s]}`, "BestEffort", "NotBestEffort", "replaced"},
		{21, "discovery.k8s.io/v1 EndpointSlice", `addressType: %s, endpoints: []`, "IPv4", "IPv6", "replaced"},
		{34, "resource.k8s.io/v1 ResourceClaimTemplate", `spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: %s}}]}}}`, "a", "b", "replaced"},
		{18, "v1 Service", `spec: {ports: [{port: 80}], clusterIP: 127.96.0.%s}`, "21", "22", "replaced"},
		{25, "v1 Service", `spec: {ports: [{port: 80}], type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: %s}`, "30021", "30022", "replaced"},
	} {
		t.Run(fmt.Sprint(i, c.kind), func(t *testing.T) {
			t.Parallel()
			needKubernetes(t, c.since)
			needControllers(t)
			apiVersion, kind, _ := strings.Cut(c.kind, " ")
			version := func(value string) string {
				return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: NS}, %s }", apiVersion, kind, fmt.Sprintf(c.fields, value))
			}
			a := newApp(t, version(c.first), version(c.next))
			a.install(1)
			a.install(2).says(kind + " '" + a.ns + "' " + c.verb).omits("kept")
		})
	}
}
