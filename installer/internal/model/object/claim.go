package object

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ClaimSizePath is where a claim says how much storage it requests.
var ClaimSizePath = []string{"spec", "resources", "requests", "storage"}

// ClaimSize is the storage that a PersistentVolumeClaim requests.
func (o Object) ClaimSize() (resource.Quantity, error) {
	return resource.ParseQuantity(fmt.Sprint(o.Get(ClaimSizePath...)))
}

// ClaimBytes is ClaimSize in bytes, and 0 for a size that is no quantity.
func (o Object) ClaimBytes() int64 {
	size, _ := o.ClaimSize()
	return size.Value()
}

// DeletesClaims reports whether a StatefulSet's claims are deleted along with it.
func (o Object) DeletesClaims() bool {
	return o.Str("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// ClaimTemplates names a StatefulSet's claim templates.
func (o Object) ClaimTemplates() []string {
	var names []string
	for _, template := range o.Maps("spec", "volumeClaimTemplates") {
		names = append(names, template.Name())
	}
	return names
}

// ScaledClaims names the claims that a StatefulSet's pods have, with that many replicas.
func (o Object) ScaledClaims(replicas int64) []string {
	var names []string
	for _, template := range o.ClaimTemplates() {
		for i := range replicas {
			names = append(names, fmt.Sprintf("%s-%s-%d", template, o.Name(), o.Int("spec", "ordinals", "start")+i))
		}
	}
	return names
}

// DeletesScaledClaims reports whether a StatefulSet deletes the claims of the pods that it scales away.
func (o Object) DeletesScaledClaims() bool {
	return o.Str("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
}

// NamedClaims lists the claims that a workload's pods mount by name.
func (o Object) NamedClaims() []ID {
	var claims []ID
	for _, volume := range o.PodTemplate().Maps("spec", "volumes") {
		if name := volume.Str("persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, NewID(Claim, o.Namespace(), name))
		}
	}
	return claims
}

// HasSingleWriter reports whether a claim can be mounted on one node only.
func (o Object) HasSingleWriter() bool {
	modes := o.Strings("spec", "accessModes")
	return len(modes) > 0 && !slices.Contains(modes, "ReadWriteMany") && !slices.Contains(modes, "ReadOnlyMany")
}
