package bundle

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/document"
)

// ComponentsDir is the folder of a version that holds its components.
const ComponentsDir = "components"

// Component is a part of a version beside its own chart or manifests.
type Component struct {
	Name string
	// Files is its folder, which is laid out like a version's. It has the name and the number of the version that it is part of.
	Files *Version
	// Namespace is "" for the installation's.
	Namespace string
	Needs     []string
	// Enabled is the default of its switch.
	Enabled bool
	// UnlessPresent are the kinds by which someone else's copy of it is known.
	UnlessPresent []schema.GroupVersionKind
}

type componentMetadata struct {
	Chart         string   `json:"chart"`
	Namespace     string   `json:"namespace"`
	Needs         []string `json:"needs"`
	Enabled       *bool    `json:"enabled"`
	UnlessPresent []string `json:"unlessPresent"`
	Images        []string `json:"images"`
	NotImages     []string `json:"notImages"`
	Provides      []string `json:"provides"`
}

// CheckComponentName says why a word cannot name a component.
func CheckComponentName(name string) error {
	if name == product.Main {
		return fmt.Errorf("%q stands for the version's own chart or manifests; give the component another name", name)
	}
	return CheckName(name)
}

// ParseKind reads KIND.VERSION.GROUP.
func ParseKind(text string) (schema.GroupVersionKind, error) {
	gvk, _ := schema.ParseKindArg(text)
	if gvk == nil || !apiVersion.MatchString(gvk.Version) || gvk.Kind == strings.ToLower(gvk.Kind) || len(validation.IsDNS1123Subdomain(gvk.Group)) > 0 {
		return schema.GroupVersionKind{}, fmt.Errorf("%q is not a kind with its version and its group, such as Certificate.v1.cert-manager.io", text)
	}
	return *gvk, nil
}

var apiVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

func (m *metadata) applyComponents(v *Version, declared map[string]componentMetadata) error {
	needs, byName := map[string][]string{}, map[string]*Component{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		c, err := m.component(v, name, declared[name])
		if err != nil {
			return err
		}
		for _, need := range c.Needs {
			if _, exists := declared[need]; !exists && need != product.Main {
				return m.at(need).Errorf("component %s needs %q, which version %s does not have", name, need, v.Name)
			}
		}
		needs[name], byName[name] = c.Needs, c
	}
	order, err := product.NewGraph(needs).Order()
	if err != nil {
		return m.at("needs").Errorf("in version %s, %v", v.Name, err)
	}
	for _, name := range order {
		if byName[name] != nil {
			v.Components = append(v.Components, byName[name])
		}
	}
	return nil
}

func (m *metadata) component(v *Version, name string, meta componentMetadata) (*Component, error) {
	at := m.at(name + ":")
	if err := CheckComponentName(name); err != nil {
		return nil, at.Errorf("component: %v", err)
	}
	if err := CheckNamespace(cmp.Or(meta.Namespace, m.Namespace)); err != nil {
		return nil, at.Errorf("component %s: %v", name, err)
	}
	c := &Component{
		Name: name, Namespace: meta.Namespace, Needs: meta.Needs, Enabled: meta.Enabled == nil || *meta.Enabled,
		Files: &Version{Bundle: v.Bundle, Name: v.Name, Number: v.Number, Dir: path.Join(v.Dir, ComponentsDir, name)},
	}
	if info, err := fs.Stat(v.Bundle.fsys, c.Files.Dir); err != nil || !info.IsDir() {
		return nil, at.Errorf("component %s has no folder %s", name, c.Files.Dir)
	}
	for _, text := range meta.UnlessPresent {
		kind, err := ParseKind(text)
		if err != nil {
			return nil, m.at(text).Errorf("unlessPresent: %v", err)
		}
		c.UnlessPresent = append(c.UnlessPresent, kind)
	}
	return c, m.applyVersion(c.Files, versionMetadata{Chart: meta.Chart, Images: meta.Images, NotImages: meta.NotImages, Provides: meta.Provides})
}

// Component finds one by its name, or is nil.
func (v *Version) Component(name string) *Component {
	if i := slices.IndexFunc(v.Components, func(c *Component) bool { return c.Name == name }); i >= 0 {
		return v.Components[i]
	}
	return nil
}

// Folders lists the version's own, and then those of its components.
func (v *Version) Folders() []*Version {
	all := []*Version{v}
	for _, c := range v.Components {
		all = append(all, c.Files)
	}
	return all
}

func (b *Bundle) folders() []*Version {
	var all []*Version
	for _, v := range b.Versions {
		all = append(all, v.Folders()...)
	}
	return all
}

// HasComponent reports whether any version has one of that name.
func (b *Bundle) HasComponent(name string) bool {
	return slices.ContainsFunc(b.Versions, func(v *Version) bool { return v.Component(name) != nil })
}

// checkComponentFolders refuses one that bundle.yaml does not name, whose manifests would else be lost in silence.
func (v *Version) checkComponentFolders() error {
	dir := path.Join(v.Dir, ComponentsDir)
	entries, err := fs.ReadDir(v.Bundle.fsys, dir)
	for _, entry := range entries {
		if !Hidden(entry.Name()) && !isProse(entry.Name()) && v.Component(entry.Name()) == nil {
			return document.Position{File: path.Join(dir, entry.Name())}.Errorf("%s names no such component for version %s", MetadataFile, v.Name)
		}
	}
	return err
}
