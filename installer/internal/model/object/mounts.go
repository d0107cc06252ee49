package object

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Mount is a workload's use of one claim, or of all the claims that it makes from one template.
type Mount struct {
	// Claim is the claim's name. Prefix is, for a template, how the names of its claims begin.
	Claim, Prefix string
	// First and Count are the ordinals of the pods that have such claims.
	First, Count int64
	// Paths are where containers mount it, and Images the short names of what those run.
	Paths, Images []string
}

// Mounts lists the claims that a workload's pods have.
func (o Object) Mounts() []Mount {
	var mounts []Mount
	for _, template := range o.ClaimTemplates() {
		mounts = append(mounts, o.MountOfTemplate(template))
	}
	for _, volume := range o.PodTemplate().Maps("spec", "volumes") {
		if name := volume.Str("persistentVolumeClaim", "claimName"); name != "" {
			mounts = append(mounts, o.withUses(Mount{Claim: name, Count: 1}, volume.Str("name")))
		}
	}
	return mounts
}

// ScratchMounts lists the uses of volumes that go with their pod.
func (o Object) ScratchMounts() []Mount {
	var mounts []Mount
	for _, volume := range o.PodTemplate().Maps("spec", "volumes") {
		isScratch := volume["emptyDir"] != nil || volume["ephemeral"] != nil || len(volume) == 1
		if isScratch {
			mounts = append(mounts, o.withUses(Mount{}, volume.Str("name")))
		}
	}
	return mounts
}

// MountOfTemplate is a StatefulSet's use of the claims of one template.
func (o Object) MountOfTemplate(name string) Mount {
	return o.withUses(Mount{Prefix: name + "-" + o.Name() + "-", First: o.Int("spec", "ordinals", "start"), Count: o.WantedPods()}, name)
}

func (o Object) withUses(m Mount, volume string) Mount {
	main := o.PodTemplate().Maps("spec", "containers")
	for i, container := range slices.Concat(main, o.PodTemplate().Maps("spec", "initContainers")) {
		for _, use := range slices.Concat(container.Maps("volumeMounts"), container.Maps("volumeDevices")) {
			if use.Str("name") != volume {
				continue
			}
			m.Paths = append(m.Paths, path.Clean(use.Str("mountPath")+use.Str("devicePath")))
			if i < len(main) { // the same helper may prepare the volumes of unrelated workloads
				m.Images = append(m.Images, shortImage(container))
			}
		}
	}
	if len(m.Images) == 0 && len(main) > 0 {
		m.Images = []string{shortImage(main[0])}
	}
	return m
}

// shortImage is "postgres" for "example.com/library/postgres:17".
func shortImage(container Object) string {
	name, _, _ := strings.Cut(container.Str("image"), "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

// IsOfSameClaims reports whether two mounts mean the same claim, or the same template's.
func (m Mount) IsOfSameClaims(other Mount) bool {
	return m.Claim == other.Claim && m.Prefix == other.Prefix
}

// Covers reports whether a claim is the mount's, at any count of pods.
func (m Mount) Covers(claim string) bool {
	if m.Prefix == "" {
		return claim == m.Claim
	}
	ordinal, isOfTemplate := strings.CutPrefix(claim, m.Prefix)
	_, err := strconv.ParseUint(ordinal, 10, 64)
	return isOfTemplate && err == nil
}

// Claims names those that the pods have at their present count, and at least the first.
func (m Mount) Claims() []string {
	if m.Prefix == "" {
		return []string{m.Claim}
	}
	var names []string
	for i := range max(m.Count, 1) {
		names = append(names, fmt.Sprint(m.Prefix, m.First+i))
	}
	return names
}
