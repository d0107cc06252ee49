package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pathvalidation "k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// reference is a field that names a namespace, alone or between a prefix and a separator.
type reference struct {
	path   []string
	prefix string
}

var (
	webhookReferences = []reference{{path: []string{"webhooks", object.Each, "clientConfig", "service", "namespace"}}}
	subjectReferences = []reference{
		{path: []string{"subjects", object.Each, "namespace"}},
		{path: []string{"subjects", object.Each, "name"}, prefix: "system:serviceaccount:"},
		{path: []string{"subjects", object.Each, "name"}, prefix: "system:serviceaccounts:"},
	}
	// everyKind are references that any object may hold.
	everyKind = []reference{
		{path: []string{"metadata", "namespace"}},
		{path: []string{"metadata", "annotations", "cert-manager.io/inject-ca-from"}},
		{path: []string{"metadata", "annotations", "cert-manager.io/inject-ca-from-secret"}},
	}
)

// references move along when the bundle is installed in another namespace than its own.
var references = map[object.Type][]reference{
	object.Namespace: {
		{path: []string{"metadata", "name"}},
		{path: []string{"metadata", "labels", "kubernetes.io/metadata.name"}},
	},
	object.RoleBinding:        subjectReferences,
	object.ClusterRoleBinding: subjectReferences,
	object.MutatingWebhooks:   webhookReferences,
	object.ValidatingWebhooks: webhookReferences,
	object.APIService:         {{path: []string{"spec", "service", "namespace"}}},
	object.Volume:             {{path: []string{"spec", "claimRef", "namespace"}}},
	object.CRD: {
		{path: []string{"spec", "conversion", "webhook", "clientConfig", "service", "namespace"}},
		{path: []string{"spec", "conversion", "webhookClientConfig", "service", "namespace"}},
	},
}

// moveNamespace rewrites whatever in the object names the namespace from.
func moveNamespace(o object.Object, from, to string) object.Object {
	if from == to {
		return o
	}
	for _, ref := range slices.Concat(everyKind, references[o.Type()]) {
		o = o.Rewrite(ref.path, func(v any) any {
			text, _ := v.(string)
			if rest, ok := strings.CutPrefix(text, ref.prefix+from); ok && (rest == "" || rest[0] == ':' || rest[0] == '/') {
				return ref.prefix + to + rest
			}
			return v
		})
	}
	return o
}

// place gives each namespaced object a namespace, and takes it from the others.
func (r *Release) place(req Request) error {
	namespaced := map[object.Type]bool{}
	if req.Cluster != nil {
		maps.Copy(namespaced, req.Cluster.Namespaced)
	}
	for _, m := range r.Manifests {
		if m.Object.Type() == object.CRD {
			namespaced[m.Object.Defines()] = m.Object.Str("spec", "scope") != "Cluster"
		}
	}
	for i, m := range r.Manifests {
		o := m.Object
		if is, known := namespaced[o.Type()]; known && !is || !known && o.Traits().ClusterScoped {
			o = o.With(nil, "metadata", "namespace")
		} else if o.Namespace() == "" {
			o = o.With(req.Namespace, "metadata", "namespace")
		}
		if o.Type() == object.ClusterRoleBinding {
			o = o.Rewrite([]string{"subjects", object.Each}, func(v any) any {
				if subject := object.AsMap(v); subject["kind"] == "ServiceAccount" && subject.Str("namespace") == "" {
					return subject.With(req.Namespace, "namespace").Get()
				}
				return v
			})
		}
		if problems := pathvalidation.IsPathSegmentName(o.Name()); len(problems) > 0 {
			return m.Errorf("%s: the name %s", o.ID(), problems[0])
		}
		if err := bundle.CheckNamespace(cmp.Or(o.Namespace(), req.Namespace)); err != nil {
			return m.Errorf("%s: %v", o.ID(), err)
		}
		r.Manifests[i].Object = o
	}
	return nil
}
