package object

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// podInput is a place in a pod spec that refers to a Secret or a ConfigMap.
type podInput struct {
	kind Type
	path []string
	// nameField is the reference's field that holds the name.
	nameField string
}

var (
	volumeInputs = []podInput{
		{Secret, []string{"secret"}, "secretName"},
		{Secret, []string{"projected", "sources", Each, "secret"}, "name"},
		{ConfigMap, []string{"configMap"}, "name"},
		{ConfigMap, []string{"projected", "sources", Each, "configMap"}, "name"},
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
	// AtStart is set if a running container never sees a change: it has the value in a variable, or mounts it by a subPath.
	AtStart bool
}

// Covers reports whether the pods read a key.
func (r Reading) Covers(key string) bool { return r.Keys == nil || slices.Contains(r.Keys, key) }

// Readings lists what a workload's pods mount or take variables from.
func (o Object) Readings() []Reading {
	var readings []Reading
	for _, volume := range o.PodTemplate().Maps("spec", "volumes") {
		for reading, reference := range o.readingsIn(volume, volumeInputs) {
			readings = append(append(readings, reading), o.subPathReadings(volume.Str("name"), reading, reference)...)
		}
	}
	for _, container := range o.Containers() {
		for reading := range o.readingsIn(container, containerInputs) {
			reading.AtStart = true
			readings = append(readings, reading)
		}
	}
	return readings
}

// readingsIn yields the readings of a volume or a container, each with its reference.
func (o Object) readingsIn(part Object, inputs []podInput) iter.Seq2[Reading, Object] {
	return func(yield func(Reading, Object) bool) {
		goesOn := true
		for _, input := range inputs {
			part.Rewrite(input.path, func(v any) any {
				reference := AsMap(v)
				if name := reference.Str(input.nameField); name != "" && goesOn {
					goesOn = yield(Reading{Of: NewID(input.kind, o.Namespace(), name), Keys: keysIn(reference), Optional: reference["optional"] == true}, reference)
				}
				return v
			})
		}
	}
}

// subPathReadings lists the keys of a volume that containers mount one by one.
func (o Object) subPathReadings(volume string, whole Reading, reference Object) []Reading {
	var readings []Reading
	for _, container := range o.Containers() {
		for _, mount := range container.Maps("volumeMounts") {
			subPath, reading := mount.Str("subPath"), whole
			if mount.Str("name") != volume || subPath+mount.Str("subPathExpr") == "" {
				continue
			}
			reading.AtStart = true
			if subPath != "" {
				reading.Keys = keysAt(subPath, reference)
			}
			readings = append(readings, reading)
		}
	}
	return readings
}

// keysAt lists the keys whose files lie at a path of a volume, or below it.
func keysAt(subPath string, reference Object) []string {
	subPath = path.Clean(subPath)
	if len(reference.Maps("items")) == 0 {
		return []string{subPath}
	}
	keys := []string{}
	for _, item := range reference.Maps("items") {
		if strings.HasPrefix(path.Clean(item.Str("path"))+"/", subPath+"/") {
			keys = append(keys, item.Str("key"))
		}
	}
	return keys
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

// PodRequirements lists all that has to exist for a workload's pods to start.
func (o Object) PodRequirements() []ID {
	spec := o.PodTemplate().Map("spec")
	if spec == nil {
		return nil
	}
	ids := slices.DeleteFunc(slices.Concat(o.PodNeeds(), o.NamedClaims()), o.ReadsOptionally)
	return slices.DeleteFunc(append(ids,
		NewID(ServiceAccount, o.Namespace(), spec.Str("serviceAccountName")),
		NewID(PriorityClass, "", spec.Str("priorityClassName")),
		NewID(RuntimeClass, "", spec.Str("runtimeClassName")),
	), func(id ID) bool { return id.Name == "" })
}
