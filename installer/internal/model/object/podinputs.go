package object

import "slices"

// podInput is a place in a pod spec that refers to a Secret or a ConfigMap.
type podInput struct {
	kind Type
	path []string
	// nameField is the reference's field that holds the name.
	nameField string
}

var (
	volumeInputs = []podInput{
		{Secret, []string{"volumes", Each, "secret"}, "secretName"},
		{Secret, []string{"volumes", Each, "projected", "sources", Each, "secret"}, "name"},
		{ConfigMap, []string{"volumes", Each, "configMap"}, "name"},
		{ConfigMap, []string{"volumes", Each, "projected", "sources", Each, "configMap"}, "name"},
	}
	containerInputs = []podInput{
		{Secret, []string{"env", Each, "valueFrom", "secretKeyRef"}, "name"},
		{Secret, []string{"envFrom", Each, "secretRef"}, "name"},
		{ConfigMap, []string{"env", Each, "valueFrom", "configMapKeyRef"}, "name"},
		{ConfigMap, []string{"envFrom", Each, "configMapRef"}, "name"},
	}
)

// Reading is one use that pods make of a Secret or a ConfigMap.
type Reading struct {
	Of ID
	// Keys is nil if they read all.
	Keys []string
	// Optional is set if they start without it too.
	Optional bool
}

// Covers reports whether the pods read a key.
func (r Reading) Covers(key string) bool { return r.Keys == nil || slices.Contains(r.Keys, key) }

// Readings lists what a workload's pods mount or take variables from.
func (o Object) Readings() []Reading {
	var readings []Reading
	collect := func(in Object, inputs []podInput) {
		for _, input := range inputs {
			in.Rewrite(input.path, func(reference any) any {
				if name := AsMap(reference).Str(input.nameField); name != "" {
					readings = append(readings, Reading{NewID(input.kind, o.Namespace(), name), keysIn(AsMap(reference)), AsMap(reference)["optional"] == true})
				}
				return reference
			})
		}
	}
	collect(o.PodTemplate().Map("spec"), volumeInputs)
	for _, container := range o.Containers() {
		collect(container, containerInputs)
	}
	return readings
}

func keysIn(reference Object) []string {
	var keys []string
	for _, item := range append(reference.Maps("items"), reference) {
		if key := item.Str("key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// ReadsOptionally reports whether a workload's pods read an object if it is there, and start without it.
func (o Object) ReadsOptionally(id ID) bool {
	uses := slices.DeleteFunc(o.Readings(), func(r Reading) bool { return r.Of != id })
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(r Reading) bool { return !r.Optional })
}

// PodInputs lists the Secrets and ConfigMaps that a workload's pods read.
func (o Object) PodInputs() []ID {
	var ids []ID
	for _, reading := range o.Readings() {
		ids = append(ids, reading.Of)
	}
	return ids
}

// PodNeeds is PodInputs with the pull secrets, without which the pods could not start again either.
func (o Object) PodNeeds() []ID {
	ids := o.PodInputs()
	for _, secret := range o.PodTemplate().Maps("spec", "imagePullSecrets") {
		ids = append(ids, NewID(Secret, o.Namespace(), secret.Str("name")))
	}
	return ids
}
