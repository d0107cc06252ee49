package object

import "slices"

// podInput is a field of a pod spec that names a Secret or a ConfigMap.
type podInput struct {
	kind Type
	path []string
}

var (
	volumeInputs = []podInput{
		{Secret, []string{"volumes", Each, "secret", "secretName"}},
		{Secret, []string{"volumes", Each, "projected", "sources", Each, "secret", "name"}},
		{ConfigMap, []string{"volumes", Each, "configMap", "name"}},
		{ConfigMap, []string{"volumes", Each, "projected", "sources", Each, "configMap", "name"}},
	}
	containerInputs = []podInput{
		{Secret, []string{"env", Each, "valueFrom", "secretKeyRef", "name"}},
		{Secret, []string{"envFrom", Each, "secretRef", "name"}},
		{ConfigMap, []string{"env", Each, "valueFrom", "configMapKeyRef", "name"}},
		{ConfigMap, []string{"envFrom", Each, "configMapRef", "name"}},
	}
)

// PodInputs lists the Secrets and ConfigMaps that a workload's pods mount or take variables from.
func (o Object) PodInputs() []ID {
	if o.PodSpecPath() == nil {
		return nil
	}
	var ids []ID
	collect := func(in Object, inputs []podInput) {
		for _, input := range inputs {
			in.Rewrite(input.path, func(v any) any {
				if name, named := v.(string); named {
					ids = append(ids, NewID(input.kind, o.Namespace(), name))
				}
				return v
			})
		}
	}
	spec := o.Map(o.PodSpecPath()...)
	collect(spec, volumeInputs)
	for _, container := range slices.Concat(spec.Maps("containers"), spec.Maps("initContainers")) {
		collect(container, containerInputs)
	}
	return ids
}
