package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// Metadata is what the operator wants on every object, pod template, record Secret and Lease.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// HasMetadata reports whether there is anything to add.
func (m Metadata) HasMetadata() bool { return len(m.Labels)+len(m.Annotations) > 0 }

// AddTo returns an object that has the metadata or, with a path, whose template there has it.
func (m Metadata) AddTo(o object.Object, template ...string) object.Object {
	for field, entries := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		for key, value := range entries {
			o = o.With(value, slices.Concat(template, []string{"metadata", field, key})...)
		}
	}
	return o
}

// RemoveFrom undoes AddTo.
func (m Metadata) RemoveFrom(o object.Object, template ...string) object.Object {
	for field, entries := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		mapping := slices.Concat(template, []string{"metadata", field})
		for key := range entries {
			o = o.With(nil, append(slices.Clip(mapping), key)...)
		}
		if len(entries) > 0 && len(o.Map(mapping...)) == 0 {
			o = o.With(nil, mapping...)
		}
	}
	return o
}

// MetadataKeys names labels and annotations.
type MetadataKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// Updated is the metadata without some keys, and with more.
func (m Metadata) Updated(given Metadata, removed MetadataKeys) Metadata {
	return Metadata{updated(m.Labels, given.Labels, removed.Labels), updated(m.Annotations, given.Annotations, removed.Annotations)}
}

func updated(remembered, given map[string]string, removed []string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, remembered)
	maps.DeleteFunc(all, func(key, _ string) bool { return slices.Contains(removed, key) })
	if maps.Copy(all, given); len(all) == 0 {
		return nil
	}
	return all
}

// Check refuses what a server would, and the keys that steer davit itself.
func (m Metadata) Check() error {
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		if problems := append(keyProblems(key), validation.IsValidLabelValue(m.Labels[key])...); len(problems) > 0 {
			return fmt.Errorf("the label %q is not valid: %s", key+"="+m.Labels[key], problems[0])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.Annotations)) {
		if problems := keyProblems(strings.ToLower(key)); len(problems) > 0 {
			return fmt.Errorf("the annotation %q is not valid: %s", key, problems[0])
		}
	}
	return nil
}

func keyProblems(key string) []string {
	if strings.HasPrefix(key, "davit/") || strings.HasPrefix(key, object.HelmHookAnnotation) {
		return []string{"that key has a meaning to the installer; set it on single objects with " + option.Patches.String()}
	}
	return validation.IsQualifiedName(key)
}
