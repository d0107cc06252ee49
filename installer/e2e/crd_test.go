package e2e

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

func TestANarrowerSchemaIsJudgedByStoredObjects(t *testing.T) {
	t.Parallel()
	wide := `properties: {size: {type: integer}, parts: {type: array, items: {type: object, properties: {id: {type: string}, note: {type: string}}}}}`
	for name, c := range map[string]struct {
		narrow, harmed, field string
		since                 int
	}{
		"removed field": {strings.Replace(wide, ", note: {type: string}", "", 1), "size: 1, parts: [{id: a, note: b}]", "spec.parts[0].note would be lost", 0},
		"requirement":   {"required: [size], " + wide, "parts: []", "spec.size would be invalid", 0},
		"maximum":       {strings.Replace(wide, "integer", "integer, maximum: 5", 1), "size: 6", "spec.size would be invalid", 0},
		"rule":          {`x-kubernetes-validations: [{rule: "self.size != 6"}], ` + wide, "size: 6", "spec would be invalid", 25},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needKubernetes(t, c.since)
			a := newApp(t, definition("", crdVersion("v1", true, wide)), definition("", crdVersion("v1", true, c.narrow)))
			a.install(1)
			a.create(docs(widget("v1", "fine", "size: 1, parts: [{id: a}]"), widget("v1", "harmed", c.harmed)))
			a.refused("install --upgrade", c.field, "Widget '"+a.ns+"/harmed'").omits("fine")
			a.delete("Widget/harmed")
			a.install(2).omits("Warning")
		})
	}
}

func TestAStoredVersionIsDroppedLast(t *testing.T) {
	t.Parallel()
	a := newApp(t, definition("", crdVersion("v1alpha1", true, sized)), definition("", crdVersion("v1alpha1", false, sized), crdVersion("v1", true, sized)),
		definition("", crdVersion("v1", true, sized)))
	a.install(1)
	a.create(widget("v1alpha1", "w", "size: 7"))
	a.install(2)
	a.install(3).says("Migrated 1 Widget object to v1")
	a.has(widgets, "{spec: {versions: [{name: v1}]}, status: {storedVersions: [v1]}}")
	a.has("Widget/w", "spec: {size: 7}")

	a.ok("rollback 1 --skip-check crd").says("left in place")
	a.has(widgets, "spec: {versions: [{name: v1}]}")
}

// renameSize converts between v1alpha1, which has size, and v1, which has count.
func renameSize(request object.Object) object.Object {
	var converted []any
	for _, o := range request.Maps("objects") {
		value, field := cmp.Or(o.Get("spec", "size"), o.Get("spec", "count")), "size"
		if strings.HasSuffix(request.Str("desiredAPIVersion"), "/v1") {
			field = "count"
		}
		converted = append(converted, o.With(request["desiredAPIVersion"], "apiVersion").With(object.Object{field: value}, "spec"))
	}
	return object.Object{"convertedObjects": converted}.With("Success", "result", "status")
}

func TestMigrationThroughAConversionWebhook(t *testing.T) {
	t.Parallel()
	const counted = `properties: {count: {type: integer}}`
	through := func(w *webhook) string {
		return `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {` + w.clientConfig + `}}}`
	}
	for _, repair := range []bool{false, true} {
		t.Run(fmt.Sprintf("repair=%t", repair), func(t *testing.T) {
			t.Parallel()
			first := serveWebhook(t, renameSize)
			last := ""
			if repair {
				last = through(serveWebhook(t, renameSize))
			}
			a := newApp(t, definition("", crdVersion("v1alpha1", true, sized)),
				definition(through(first), crdVersion("v1alpha1", false, sized), crdVersion("v1", true, counted)), definition(last, crdVersion("v1", true, counted)))
			// A conversion webhook that is down stalls garbage collection on old servers.
			t.Cleanup(func() {
				_ = a.client().Delete(context.Background(), kube.CRDs.At("", a.expand("widgets.NS.example.com")), kube.DeleteOptions{})
			})
			a.install(1)
			a.create(widget("v1alpha1", "w", "size: 7"))
			a.install(2)
			first.down.Store(repair)
			a.install(3)
			a.has(widgets, "{spec: {versions: [{name: v1}]}, status: {storedVersions: [v1]}}")
			a.has("Widget/w", "spec: {count: 7}")
		})
	}
}

func TestALargeCRDIsCheckedAsSurelyAsASmallOne(t *testing.T) {
	t.Parallel()
	large := func(field string) string {
		return definition("", crdVersion("v1", true, fmt.Sprintf(`properties: {padding: {type: string, description: %s},
			parts: {type: array, items: {type: object, properties: {id: {type: string}, %s} } } }`, strings.Repeat("x", 70<<10), field)))
	}
	a := newApp(t, large(""), large("note: {type: text}"), large("note: {type: string}"), large("other: {type: string}")).on(ownCluster(t, testcluster.Options{}))
	a.refused("install --version 2.0.0", "properties[note].type")
	a.install(1)
	a.refused("install --upgrade --version 2.0.0", "properties[note].type")
	patches := func(o outcome) int { return strings.Count(strings.Join(o.requests, "\n"), "PATCH /apis/apiextensions") }
	if o := a.install(3); patches(o) != 1 {
		t.Errorf("the whole CRD was tried: %q", o.requests)
	}

	// A policy for updates alone would not see the excerpt.
	policy := serveWebhook(t, func(object.Object) object.Object {
		return object.Object{"allowed": false}.With("frozen", "status", "message")
	})
	a.create(strings.Replace(webhooks("Validating", "policy", policy.clientConfig, "customresourcedefinitions"), "CREATE, ", "", 1))
	eventually(t, "the policy in force", func() bool {
		_, err := a.client().Patch(t.Context(), a.ref(widgets), types.MergePatchType, object.Object{}, kube.WriteOptions{DryRun: true})
		return err != nil
	})
	a.refused("install --upgrade", "frozen")
}
