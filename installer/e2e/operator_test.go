package e2e

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/merge/cases"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// This file is what an operator does with kubectl. Objects are named KIND/NAME, or KIND/NAME/NAMESPACE.

// clients holds one client for each cluster.
var clients memo.Map[*testcluster.Cluster, *kube.Client]

func clientOf(cluster *testcluster.Cluster) *kube.Client {
	return clients.Value(cluster, func() *kube.Client { return must(kube.New(cluster.Config, func(string) {})) })
}

func (a *app) client() *kube.Client { return clientOf(a.cluster) }

// builtIn holds the resource of each of Kubernetes' own kinds that a test has asked for.
var builtIn sync.Map

// resource prefers the test's own API group, then the built-in kind.
func (a *app) resource(kind string) (found kube.Resource) {
	a.t.Helper()
	if known, isKnown := builtIn.Load(kind); isKnown {
		return known.(kube.Resource)
	}
	eventually(a.t, "the kind "+kind, func() bool {
		for t, resources := range must(a.client().Discover(a.t.Context())).Kinds {
			other := strings.HasSuffix(t.Group, ".example.com") && t.Group != a.ns+".example.com" && t.Group != "myapp.example.com"
			if t.Kind == kind && !other && t.Group != "extensions" {
				found = resources[0]
			}
		}
		return found.Plural != ""
	})
	if shape.GoType(found.GVK) != nil || found.GVK.GroupKind() == object.CRD {
		builtIn.Store(kind, found)
	}
	return found
}

func (a *app) ref(name string) kube.Ref {
	a.t.Helper()
	parts := append(strings.Split(a.expand(name), "/"), a.ns)
	return a.resource(parts[0]).At(parts[2], parts[1])
}

func (a *app) get(name string) object.Object { return must(a.client().Get(a.t.Context(), a.ref(name))) }

func (a *app) list(kind string) []object.Object {
	all := must(a.client().List(a.t.Context(), a.resource(kind).In(a.ns), kube.ListOptions{}))
	return slices.DeleteFunc(all, object.Object.Terminating)
}

func (a *app) parse(text string) object.Object {
	return must(document.Mapping("test", []byte(a.expand(text))))
}

// has fails unless the object has the fields of want.
func (a *app) has(name, want string) {
	a.t.Helper()
	if got := a.get(name); !cases.Has(got, a.parse(want)) {
		a.t.Fatalf("%s is\n%swant\n%s", name, document.YAML(got.With(nil, "metadata", "managedFields").Get()), want)
	}
}

func (a *app) gone(names ...string) {
	a.t.Helper()
	for _, name := range names {
		if o := a.get(name); o != nil && !o.Terminating() {
			a.t.Fatalf("%s exists", name)
		}
	}
}

func (a *app) patch(name, patch string) {
	a.t.Helper()
	a.patchAs("kubectl-patch", name, patch)
}

func (a *app) patchAs(manager, name, patch string) {
	a.t.Helper()
	ref, kind := a.ref(name), types.StrategicMergePatchType
	if shape.GoType(ref.GVK) == nil {
		kind = types.MergePatchType
	}
	if _, err := a.client().Patch(a.t.Context(), ref, kind, a.parse(patch), kube.WriteOptions{Manager: manager}); err != nil {
		a.t.Fatal(err)
	}
}

// create creates objects, and first the test's namespace.
func (a *app) create(text string) {
	a.t.Helper()
	for _, m := range must(document.Manifests("test", a.expand(docs(`{apiVersion: v1, kind: Namespace, metadata: {name: NS}}`, text)))) {
		a.createAs("kubectl-create", m.Object)
	}
}

func (a *app) createAs(manager string, o object.Object) {
	a.t.Helper()
	resource := a.resource(o.Str("kind"))
	resource.GVK = o.GVK()
	eventually(a.t, "the creation of "+o.ID().String(), func() bool {
		_, err := a.client().Create(a.t.Context(), resource.In(cmp.Or(o.Namespace(), a.ns)), o, kube.WriteOptions{Manager: manager})
		if err != nil && kube.Code(err) != http.StatusNotFound && (o.Type() != object.Namespace || kube.Code(err) != http.StatusConflict) {
			a.t.Fatal(err)
		}
		return kube.Code(err) != http.StatusNotFound
	})
}

func (a *app) delete(name string) {
	check(a.client().Delete(a.t.Context(), a.ref(name), kube.DeleteOptions{}))
}

// restore deletes objects and creates them from a copy, as a backup tool does.
func (a *app) restore(names ...string) {
	for _, name := range names {
		saved := a.backUp(name)
		a.delete(name)
		eventually(a.t, name+" gone", func() bool { return a.get(name) == nil })
		a.createAs("velero", saved)
	}
}

// as makes the app run as a user who has only the rules of a Role in its namespace.
func (a *app) as(rules string) {
	a.t.Helper()
	a.create(docs(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant}, rules: `+rules+`}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant}, subjects: [{kind: User, name: NS}],
		  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}}`))
	a.config = rest.CopyConfig(a.cluster.Config)
	a.config.Impersonate.UserName = a.ns
	eventually(a.t, "the role in force", func() bool { return a.run("history").status == 0 })
}
