package render

import (
	"bytes"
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
		{path: []string{"metadata", "labels", nameLabel}},
	},
	object.RoleBinding:        subjectReferences,
	object.ClusterRoleBinding: subjectReferences,
	object.MutatingWebhooks:   webhookReferences,
	object.ValidatingWebhooks: webhookReferences,
	object.APIService:         {{path: []string{"spec", "service", "namespace"}}},
	object.Volume: at("spec.claimRef.namespace", "spec.csi.controllerPublishSecretRef.namespace", "spec.csi.controllerExpandSecretRef.namespace",
		"spec.csi.nodeStageSecretRef.namespace", "spec.csi.nodePublishSecretRef.namespace", "spec.csi.nodeExpandSecretRef.namespace"),
	object.Claim:        at("spec.dataSourceRef.namespace"),
	object.IngressClass: at("spec.parameters.namespace"),
	object.StorageClass: secretParameters("provisioner", "controller-publish", "controller-expand", "node-stage", "node-publish", "node-expand"),

	{Kind: "Endpoints"}: at("subsets.[].addresses.[].targetRef.namespace"),
	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}:                                at("endpoints.[].targetRef.namespace"),
	{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicyBinding"}:   at("spec.paramRef.namespace"),
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"}: at("spec.paramRef.namespace"),
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}: append(
		at("spec.rules.[].subjects.[].serviceAccount.namespace", "spec.rules.[].resourceRules.[].namespaces.[]"),
		reference{path: strings.Split("spec.rules.[].subjects.[].user.name", "."), prefix: "system:serviceaccount:"},
		reference{path: strings.Split("spec.rules.[].subjects.[].group.name", "."), prefix: "system:serviceaccounts:"},
	),
	object.CRD: {
		{path: []string{"spec", "conversion", "webhook", "clientConfig", "service", "namespace"}},
		{path: []string{"spec", "conversion", "webhookClientConfig", "service", "namespace"}},
	},
}

// at makes references of dotted paths.
func at(paths ...string) []reference {
	var refs []reference
	for _, path := range paths {
		refs = append(refs, reference{path: strings.Split(path, ".")})
	}
	return refs
}

func secretParameters(uses ...string) []reference {
	var refs []reference
	for _, use := range uses {
		refs = append(refs, reference{path: []string{"parameters", "csi.storage.k8s.io/" + use + "-secret-namespace"}})
	}
	return refs
}

// affinityReferences are the lists of namespaces in a pod spec.
func affinityReferences(podSpec []string) []reference {
	var refs []reference
	for _, kind := range []string{"podAffinity", "podAntiAffinity"} {
		for _, term := range []string{"requiredDuringSchedulingIgnoredDuringExecution.[]", "preferredDuringSchedulingIgnoredDuringExecution.[].podAffinityTerm"} {
			refs = append(refs, at(strings.Join(podSpec, ".")+".affinity."+kind+"."+term+".namespaces.[]")...)
		}
	}
	return refs
}

// nameLabel is the label by which a selector names a namespace.
const nameLabel = "kubernetes.io/metadata.name"

// isShared reports whether a namespace holds much that is not the application's, so that a selector may mean that.
func isShared(namespace string) bool { return namespace == "default" || namespace == "kube-system" }

// moveSelectors rewrites the selectors on a namespace's name, wherever they stand.
func moveSelectors(v any, from, to string) any {
	if !bytes.Contains(object.JSON(v), []byte(nameLabel)) {
		return v
	}
	rename := func(name any) any {
		if name == from {
			return to
		}
		return name
	}
	if list := slices.Clone(object.AsList(v)); list != nil {
		for i := range list {
			list[i] = moveSelectors(list[i], from, to)
		}
		return list
	}
	mapping := object.AsMap(v)
	if mapping == nil {
		return v
	}
	if mapping["key"] == nameLabel {
		return mapping.Rewrite([]string{"values", object.Each}, rename).Get()
	}
	for key, value := range mapping {
		if value != nil {
			mapping = mapping.With(moveSelectors(value, from, to), key)
		}
	}
	return mapping.Rewrite([]string{"matchLabels", nameLabel}, rename).Get()
}

// readsAuthentication reports whether a binding grants the role by which an aggregated API server authenticates
// its callers. That role is in kube-system, and nowhere else.
func readsAuthentication(o object.Object) bool {
	return o.Type() == object.RoleBinding && o.Str("roleRef", "kind") == "Role" && o.Str("roleRef", "name") == "extension-apiserver-authentication-reader"
}

// inKubeSystem pins a binding there. Its accounts must then say where they are.
func inKubeSystem(binding object.Object, own string) object.Object {
	return withAccountsIn(binding.With("kube-system", "metadata", "namespace"), own)
}

func withAccountsIn(binding object.Object, namespace string) object.Object {
	return binding.Rewrite([]string{"subjects", object.Each}, func(v any) any {
		if subject := object.AsMap(v); subject["kind"] == "ServiceAccount" && subject.Str("namespace") == "" {
			return subject.With(namespace, "namespace").Get()
		}
		return v
	})
}

// moveNamespace rewrites whatever in the object names the namespace from.
func moveNamespace(o object.Object, from, to string) object.Object {
	if from == to {
		return o
	}
	refs := slices.Concat(everyKind, references[o.Type()])
	if !isShared(from) && o.Type() != object.CRD {
		o = object.AsMap(moveSelectors(o, from, to))
	}
	if !isShared(from) && o.PodSpecPath() != nil {
		refs = append(refs, affinityReferences(o.PodSpecPath())...)
	}
	if readsAuthentication(o) && cmp.Or(o.Namespace(), from) == "kube-system" {
		o, refs = inKubeSystem(o, from), subjectReferences
	}
	for _, ref := range refs {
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
	homes := map[string]string{}
	for _, p := range r.Parts {
		homes[p.Component] = p.Namespace
	}
	for i, m := range r.Manifests {
		o, home := m.Object, homes[m.Component]
		if is, known := namespaced[o.Type()]; known && !is || !known && o.Traits().ClusterScoped {
			o = o.With(nil, "metadata", "namespace")
		} else if o.Namespace() == "" {
			o = o.With(home, "metadata", "namespace")
		}
		if o.Type() == object.ClusterRoleBinding {
			o = withAccountsIn(o, home)
		}
		if problems := pathvalidation.IsPathSegmentName(o.Name()); len(problems) > 0 {
			return m.Errorf("%s: the name %s", o.ID(), problems[0])
		}
		if err := bundle.CheckNamespace(cmp.Or(o.Namespace(), home)); err != nil {
			return m.Errorf("%s: %v", o.ID(), err)
		}
		r.Manifests[i].Object = o
	}
	return nil
}
