package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

const flattenUsage = "Name each image REGISTRY/NAME, for a registry that allows no deeper path"

// settingsFlags are the flags that say what to render.
type settingsFlags struct {
	values   valueflags.Flags
	patches  []string
	registry string
	flatten  bool
	skipCRDs bool
	// access is that of a push, whose certificate authority is remembered.
	access     *imageflags.Access
	pullSecret string
	metadata   metadataFlags
}

func (f *settingsFlags) add(flags *pflag.FlagSet) {
	f.values.Add(flags)
	flags.StringArrayVar(&f.patches, "patch", nil, "A file of strategic merge patches to apply after rendering; remembered")
	flags.BoolVar(&f.skipCRDs, "skip-crds", false, "Leave out a chart's crds folders, and use any CRD of someone else's as it is; remembered, until =false")
	f.metadata.add(flags)
}

func (f *settingsFlags) addRegistry(flags *pflag.FlagSet) {
	flags.StringVar(&f.registry, "registry", "", "A registry, perhaps with a project path, to take all images from; remembered")
	flags.BoolVar(&f.flatten, "flatten", false, flattenUsage+"; remembered")
	flags.StringVar(&f.pullSecret, "image-pull-secret", "", "An existing Secret that the pods pull images with; remembered")
}

func (f *settingsFlags) read(v *invocation) (installer.Settings, error) {
	settings, err := imageflags.ReadSettings(v.bundle, v.Terminal, &f.values, f.patches)
	if err != nil {
		return settings, err
	}
	settings.Registry, settings.Flatten, settings.ImagePullSecret = f.registry, f.flatten, f.pullSecret
	settings.SkipCRDs = f.skipCRDs
	if f.access != nil {
		if settings.RegistryCA, err = f.access.CA(); err != nil {
			return settings, err
		}
		if v.flags.Changed("push-images") {
			settings.Push = new(f.access.Push())
			settings.Push.Enabled, _ = v.flags.GetBool("push-images")
		}
	}
	if settings.Labels, err = assignments("--label", f.metadata.labels); err != nil {
		return settings, err
	}
	settings.Annotations, err = assignments("--annotation", f.metadata.annotations)
	return settings, err
}

// metadataFlags hold KEY=VALUE to set a key, and KEY- to remove a remembered one, as for kubectl.
type metadataFlags struct{ labels, annotations []string }

func (f *metadataFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.labels, "label", nil, "A label for every object and pod, and for the record: KEY=VALUE, or KEY- to remove one; remembered")
	flags.StringArrayVar(&f.annotations, "annotation", nil, "An annotation, likewise")
}

func isRemoval(given string) bool {
	return !strings.Contains(given, "=") && strings.HasSuffix(given, "-")
}

func assignments(flag string, all []string) (map[string]string, error) {
	set := map[string]string{}
	for _, given := range all {
		if key, value, assigns := strings.Cut(given, "="); assigns {
			set[key] = value
		} else if !isRemoval(given) {
			return nil, fmt.Errorf("%s takes KEY=VALUE, or KEY- to remove one, not %q", flag, given)
		}
	}
	return set, nil
}

func removals(all []string) (keys []string) {
	for _, given := range all {
		if isRemoval(given) {
			keys = append(keys, strings.TrimSuffix(given, "-"))
		}
	}
	return keys
}
