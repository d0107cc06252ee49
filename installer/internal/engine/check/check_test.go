package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// These are the rules that go by the plan alone. Package e2e tests those that ask the server.

var shop = record.Installation{Namespace: "shop", Name: "shop"}

func parse(t *testing.T, text string) object.Object {
	t.Helper()
	o, err := document.Mapping("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// checkerFor plans the installation of manifests among live objects, on a server that knows ConfigMaps and Services.
func checkerFor(t *testing.T, req request.Request, manifests, live []string) checker {
	t.Helper()
	api := &kube.API{Version: "v1.34.0", Kinds: map[object.Type][]kube.Resource{}, Down: map[string]bool{"down.example.com": true}}
	for _, kind := range []object.Type{object.Namespace, object.ConfigMap, object.Service} {
		api.Kinds[kind] = []kube.Resource{{GVK: kind.WithVersion("v1"), Plural: strings.ToLower(kind.Kind) + "s", Namespaced: kind != object.Namespace}}
	}
	in := plan.Input{Request: req, Snapshot: snapshot.Snapshot{Installation: shop, API: api, History: &record.History{}, Objects: snapshot.Objects{}}}
	in.Goal.Action, in.Goal.Version = record.Install, "2.0.0"
	for _, text := range manifests {
		in.Desired.Objects = append(in.Desired.Objects, parse(t, text).With(shop.Namespace, "metadata", "namespace"))
	}
	for _, text := range live {
		o := parse(t, text).With(shop.Namespace, "metadata", "namespace")
		in.Objects[o.ID()] = snapshot.Observed{Live: o}
	}
	p, questions, err := plan.Make(in)
	if err != nil || len(questions) > 0 {
		t.Fatalf("planning: %v, %v", err, questions)
	}
	return checker{Input: in, Plan: p}
}

// wantFinding checks that there is one finding which holds some words or, for "", that there is none.
func wantFinding(t *testing.T, found []finding.Finding, c code.Finding, words string) {
	t.Helper()
	if words == "" && len(found) == 0 {
		return
	}
	if len(found) != 1 || found[0].Code != c || !strings.Contains(found[0].Cause+"; "+found[0].Remedy, words) {
		t.Errorf("got %+v, want %s with %q", found, c, words)
	}
}

func TestOwnershipSaysWhoseAnObjectIs(t *testing.T) {
	const ours = "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}}"
	annotated := func(annotations string) []string {
		return []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, annotations: {" + annotations + "}}}"}
	}
	for _, test := range []struct {
		live  []string
		code  code.Finding
		words string
	}{
		{nil, "", ""},
		{annotated(""), code.NotOurs, "is not part of this installation"},
		{annotated("davit/install: shop/other"), code.NotOurs, "belongs to installation shop/other"},
		{annotated("davit/install: staging/shop"), code.RecordDisagrees, "restored from that namespace"},
		{annotated("meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop"), code.NotOurs, "Helm release 'shop'"},
	} {
		found := checkerFor(t, request.Request{}, []string{ours}, test.live).othersObjects(neighbours{
			isOurApplication: func(release adopt.Release) bool { return release.Name == "shop" },
			isUninstalled:    func(record.Installation) bool { return false },
		})
		wantFinding(t, found, test.code, test.words)
	}
}

func TestAKindHasToBeServedOrDefined(t *testing.T) {
	for _, test := range []struct {
		manifest string
		code     code.Finding
		words    string
	}{
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "", ""},
		{"{apiVersion: v2, kind: ConfigMap, metadata: {name: a}}", code.KindNotServed, "it serves the kind as v1"},
		{"{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}", code.KindNotServed, "install what provides the kind first"},
		{"{apiVersion: down.example.com/v1, kind: Widget, metadata: {name: a}}", code.APIDown, "down.example.com is down"},
	} {
		found, _ := checkerFor(t, request.Request{}, []string{test.manifest}, nil).kinds(t.Context())
		wantFinding(t, found, test.code, test.words)
	}
}

func TestVersionsGoForwardAndFitTheCluster(t *testing.T) {
	for _, test := range []struct {
		facts, from    string
		allowDowngrade bool
		code           code.Finding
		words          string
	}{
		{"{}", "1.0.0", false, "", ""},
		{"{}", "3.0.0", false, code.Downgrade, "3.0.0 is installed"},
		{"{}", "3.0.0", true, "", ""},
		{`{upgradeFrom: ">=1.5.0"}`, "1.0.0", false, code.UpgradePath, "1.5.0"},
		{`{upgradeFrom: ">=1.5.0"}`, "", false, "", ""},
		{`{kubeVersion: "<1.30"}`, "", false, code.KubeVersion, "the cluster runs 1.34.0"},
	} {
		b, err := bundle.Load(fstest.MapFS{
			"manifests/bundle.yaml":    {Data: []byte("{name: shop, namespace: shop, versions: {2.0.0: " + test.facts + "}}")},
			"manifests/2.0.0/all.yaml": {},
		})
		if err != nil {
			t.Fatal(err)
		}
		c := checkerFor(t, request.Request{AllowDowngrade: test.allowDowngrade}, nil, nil)
		c.version, c.From = b.Default, test.from
		found, _ := c.versions(t.Context())
		wantFinding(t, found, test.code, test.words)
	}
}

func TestOnlyALossThatWasNotAskedForStops(t *testing.T) {
	for _, test := range []struct {
		loss  finding.Loss
		code  code.Finding
		words string
	}{
		{finding.Loss{Kind: finding.OverwrittenEdit, Path: "data.k", Asked: true}, "", ""},
		{finding.Loss{Kind: finding.OverwrittenEdit, Path: "data.k"}, code.EditLost, "your edit of data.k"},
		{finding.Loss{Kind: finding.ScaledAwayClaim, Path: "data-db-2"}, code.ClaimsLost, "data-db-2"},
	} {
		c := checkerFor(t, request.Request{}, []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}, nil)
		c.Step(object.NewID(object.ConfigMap, shop.Namespace, "a")).Losses = []finding.Loss{test.loss}
		found, _ := c.losses(t.Context())
		wantFinding(t, found, test.code, test.words)
	}
}

func TestTwoServicesCannotShareANodePort(t *testing.T) {
	service := func(name string, port int) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, ports: [{port: 80, nodePort: %d}]}}", name, port)
	}
	wantFinding(t, checkerFor(t, request.Request{}, []string{service("a", 30001), service("b", 30002)}, nil).nodePortClashes(), "", "")
	wantFinding(t, checkerFor(t, request.Request{}, []string{service("a", 30001), service("b", 30001)}, nil).nodePortClashes(), code.NodePortClash, "Service 'a'")
}

func TestARefusedDryRunDoesNotRepeatAnotherChecksFinding(t *testing.T) {
	echo := finding.Finding{Code: code.MissingRight, Check: admissionCheck}
	named := finding.Finding{Code: code.MissingRight, Check: permissionsCheck}
	if got := withoutEchoes([]finding.Finding{echo, named}); !slices.Equal(got, []finding.Finding{named}) {
		t.Errorf("got %+v", got)
	}
	if got := withoutEchoes([]finding.Finding{echo}); len(got) != 1 {
		t.Errorf("alone it has become %+v", got)
	}
}

func TestARemedyNamesTheValuesNearestTheTopFirst(t *testing.T) {
	var c checker
	c.Desired.ValuesOf = map[string]object.Object{"": parse(t, `{backup: {job: {storageClass: ""}}, persistence: {size: 1Gi, storageClass: ""}}`)}
	remedy := c.valuesNamedLike(&plan.Step{}, storageClassKey)
	if want := "(see persistence.storageClass, backup.job.storageClass)"; !strings.HasSuffix(remedy, want) {
		t.Errorf("the remedy is %q, and should end in %q", remedy, want)
	}
}
