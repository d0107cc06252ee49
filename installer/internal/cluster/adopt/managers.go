package adopt

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// managers are the tools that keep applying their own manifests, and the traces that they leave on an object.
var managers = []struct {
	name string
	// keys are labels or annotations.
	keys, fieldManagers []string
}{
	{"Flux", []string{"helm.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/name"}, []string{"helm-controller", "kustomize-controller"}},
	{"Argo CD", []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"}, []string{"argocd-controller", "argocd-application-controller"}},
}

// ManagerOf names the tool that would undo a change to the object, or is "".
func ManagerOf(live object.Object) string {
	for _, m := range managers {
		tagged := slices.ContainsFunc(m.keys, func(key string) bool { return live.Annotation(key) != "" || live.Labels().Has(key) })
		written := slices.ContainsFunc(live.Maps("metadata", "managedFields"), func(entry object.Object) bool {
			return slices.Contains(m.fieldManagers, entry.Str("manager"))
		})
		if tagged || written {
			return m.name
		}
	}
	return ""
}
