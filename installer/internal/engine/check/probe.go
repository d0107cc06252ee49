package check

import (
	"slices"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file makes the pod that stands for a workload's in a dry run.

// podReference is a field of a pod spec that names an object which must exist.
type podReference struct {
	field string
	kind  object.Type
	// along are the fields that make no sense without it.
	along []string
}

var podReferences = []podReference{
	{"serviceAccountName", object.ServiceAccount, []string{"serviceAccount"}},
	{"priorityClassName", object.PriorityClass, []string{"priority", "preemptionPolicy"}},
	{"runtimeClassName", object.RuntimeClass, []string{"overhead"}},
}

func withoutReference(pod object.Object, ref podReference) object.Object {
	for _, field := range append([]string{ref.field}, ref.along...) {
		pod = pod.With(nil, "spec", field)
	}
	return pod
}

// probeOf is a pod as the workload's controller would make it, less the account and classes that the plan has yet to create.
func (c checker) probeOf(s *plan.Step) object.Object {
	pod := s.Result.Merged.SamplePod()
	for _, ref := range podReferences {
		name := pod.Str("spec", ref.field)
		isPlanned := name != "" && slices.ContainsFunc(c.Steps, func(other *plan.Step) bool {
			return other.Action == decide.Create && other.ID.Name == name && other.ID.Type() == ref.kind
		})
		if isPlanned {
			pod = withoutReference(pod, ref)
		}
	}
	return pod
}

// likenessOf is the same for pods that differ only in their names, labels' values, arguments, variables and the names of their
// volumes' sources, which need one probe between them.
func likenessOf(pod object.Object) string {
	spec := pod.Map("spec").RewriteContainers(nil, func(v any) any {
		return object.AsMap(v).With(nil, "args").With(nil, "env").With(nil, "envFrom").Get()
	})
	for _, source := range [][]string{{"configMap", "name"}, {"secret", "secretName"}, {"persistentVolumeClaim", "claimName"}} {
		spec = spec.Rewrite(append([]string{"volumes", object.Each}, source...), func(any) any { return "" })
	}
	return object.Digest(pod.Namespace(), object.Keys(pod.Map("metadata", "labels")), pod.Get("metadata", "annotations"), spec)
}
