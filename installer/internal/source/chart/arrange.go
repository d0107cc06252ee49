package chart

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// arrange joins the CRDs of the crds folders and the templates' objects, and gives each hook its turn.
func arrange(definitions, templated []document.Manifest) []document.Manifest {
	var all, hooks []document.Manifest
	seen := map[object.ID]object.Object{}
	for _, m := range templated {
		switch first := seen[m.Object.ID()]; {
		case m.Object.IsHelmHook():
			hooks = append(hooks, m)
		case !object.Equal(first, m.Object):
			all, seen[m.Object.ID()] = append(all, m), m.Object
		}
	}
	// Of several copies of a CRD, a template's counts, or else the first.
	var fromFolders []document.Manifest
	for _, m := range definitions {
		if seen[m.Object.ID()] == nil {
			fromFolders, seen[m.Object.ID()] = append(fromFolders, m), m.Object
		}
	}
	slices.SortStableFunc(hooks, func(a, b document.Manifest) int { return compareHooks(a.Object, b.Object) })
	for i, m := range hooks {
		hooks[i].Object = m.Object.WithAnnotation(object.ChartHookAnnotation, strconv.Itoa(i+1))
	}
	return slices.Concat(fromFolders, all, hooks)
}

// compareHooks is the order in which Helm runs the hooks of one event.
func compareHooks(a, b object.Object) int {
	return cmp.Or(
		cmp.Compare(a.HelmHookWeight(), b.HelmHookWeight()), strings.Compare(a.Name(), b.Name()),
		cmp.Compare(kindRank(a), kindRank(b)), strings.Compare(a.Str("kind"), b.Str("kind")),
	)
}

func kindRank(o object.Object) int {
	if rank := slices.Index(releaseutil.InstallOrder, o.Str("kind")); rank >= 0 {
		return rank
	}
	return len(releaseutil.InstallOrder)
}
