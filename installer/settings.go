package installer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// Settings adjust what a version renders. An installation remembers them.
type Settings struct {
	// ValueFiles are laid over the version's defaults in order. Each is remembered by its name, and replaces
	// what that file gave before.
	ValueFiles []ValueFile
	// Values go over those, and are remembered by key. They must be expressible in JSON. A nil removes a key.
	// A chart sees an int as it would one from --set, and a float64 as it would a number from a file.
	Values map[string]any
	// PatchFiles are remembered like ValueFiles. Patches apply after them, and add to the remembered ones.
	// All are strategic merge patches, each of which names its object as a manifest does.
	PatchFiles []PatchFile
	Patches    []map[string]any
	// Registry is a host, perhaps with a project path, that replaces the host of every image.
	Registry string
	// Flatten keeps only the last part of each image's path there. RegistryCA is the registry's certificate
	// authority in PEM, which a later push finds in Plan.RegistryCA. Another Registry forgets both.
	Flatten    bool
	RegistryCA string
	// Push, unless it is nil, is remembered with the registry.
	Push *Push
	// ImagePullSecret names an existing Secret that every pod is to pull with.
	ImagePullSecret string
	// SkipCRDs leaves out a chart's crds folders, and has any CRD that someone else has installed used as it is.
	SkipCRDs bool
	// Labels and Annotations go on every object, pod template, record Secret and Lease, and never into a selector.
	Labels, Annotations map[string]string
}

// ValueFile is the content of a file of values. Only the base of its Name counts, which is "" for a pipe.
type ValueFile struct {
	Name   string
	Values map[string]any
}

// PatchFile is the content of a file of patches. It is named like a ValueFile.
type PatchFile struct {
	Name    string
	Patches []map[string]any
}

func (s Settings) internal() (settings.Settings, error) {
	out := settings.Settings{PullSecret: s.ImagePullSecret, SkipCRDs: s.SkipCRDs}
	if s.Push != nil {
		out.Push = &settings.Push{Enabled: s.Push.Enabled, PlainHTTP: s.Push.PlainHTTP, AllowedHosts: slices.Clone(s.Push.AllowedHosts)}
	}
	out.Labels, out.Annotations = maps.Clone(s.Labels), maps.Clone(s.Annotations)
	if err := out.Check(); err != nil {
		return out, err
	}
	given := s.origins()
	// The run has to see them as later runs will read them back.
	encoded, err := json.Marshal(given)
	if err == nil {
		err = json.Unmarshal(encoded, &out.Origins)
	}
	if err != nil {
		return out, fmt.Errorf("the values and patches must be expressible in JSON: %w", err)
	}
	out.Values, out.Patches, out.Integers = request.ValuesOf(out.Origins), request.PatchesOf(out.Origins), values.Integers(request.ValuesOf(given))
	mirror, err := imageref.ParseMirror(s.Registry, s.Flatten)
	out.Registry, out.Flatten, out.RegistryCA = mirror.Registry, s.Flatten, s.RegistryCA
	return out, err
}

func (s Settings) origins() settings.Origins {
	given := settings.Origins{Set: s.Values, Patches: asObjects(s.Patches)}
	for _, file := range s.ValueFiles {
		given.ValueFiles = append(given.ValueFiles, settings.ValueFile{Name: settings.NameOf(file.Name), Values: file.Values})
	}
	for _, file := range s.PatchFiles {
		given.PatchFiles = append(given.PatchFiles, settings.PatchFile{Name: settings.NameOf(file.Name), Patches: asObjects(file.Patches)})
	}
	return given
}

func asObjects(all []map[string]any) []object.Object {
	var objects []object.Object
	for _, o := range all {
		objects = append(objects, o)
	}
	return objects
}
