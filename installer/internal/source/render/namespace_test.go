package render

import (
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

func parse(t *testing.T, text string) object.Object {
	o, err := document.InlineMapping("case", text)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestSelectorsAndRarerReferencesMove(t *testing.T) {
	const selector = "{matchLabels: {kubernetes.io/metadata.name: NS}, matchExpressions: [{key: kubernetes.io/metadata.name, values: [other, NS]}]}"
	const reader = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: extension-apiserver-authentication-reader}"
	// NS moves, and SAME stays.
	for _, c := range []struct{ own, manifest string }{
		{"home", "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{namespaceSelector: " + selector + "}]"},
		{"home", "apiVersion: example.com/v1, kind: Widget, spec: {from: [{selector: " + selector + "}], team: SAME, empty: null}"},
		{"kube-system", "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: " + strings.ReplaceAll(selector, "NS", "SAME")},
		{"home", "apiVersion: v1, kind: Pod, spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [NS, other]}]}}}"},
		{"home", "apiVersion: storage.k8s.io/v1, kind: StorageClass, parameters: {csi.storage.k8s.io/node-stage-secret-namespace: NS, pool: SAME}"},
		{"home", "apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {parameters: {namespace: NS}}"},
		{"home", "apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {rules: [{subjects: [{serviceAccount: {namespace: NS}}]}]}"},
		{"kube-system", reader + ", metadata: {namespace: SAME}, subjects: [{kind: ServiceAccount, namespace: NS}]"},
	} {
		in := func(namespace string) object.Object {
			return parse(t, "{"+strings.NewReplacer("NS", namespace, "SAME", c.own).Replace(c.manifest)+"}")
		}
		if got := moveNamespace(in(c.own), c.own, "away"); !object.Equal(got, in("away")) {
			t.Errorf("got %s\nwant %s", object.JSON(got), object.JSON(in("away")))
		}
	}
}

func TestWhatCannotMoveIsFound(t *testing.T) {
	all := []object.Object{parse(t, "{apiVersion: v1, kind: Service, metadata: {name: web}}")}
	for _, c := range []struct{ own, text, want string }{
		{"home", "http://db.home.svc.cluster.local", ".home.svc"},
		{"home", "--watch-namespace=home", "--watch-namespace=home"},
		{"home", "system:serviceaccount:home:web", "system:serviceaccount:home:"},
		{"home", "--namespace=home-2 db.homer.svc go home", ""},
		{"default", "https://kubernetes.default.svc", ""},
		{"default", "https://web.default.svc", ".default.svc"},
	} {
		for _, kind := range []string{"ConfigMap, data", "Secret, stringData"} {
			if got := Mention(parse(t, "{apiVersion: v1, kind: "+kind+": {k: '"+c.text+"'}}"), c.own, all); got != c.want {
				t.Errorf("%s in a %s: got %q, want %q", c.text, kind, got, c.want)
			}
		}
	}
}
