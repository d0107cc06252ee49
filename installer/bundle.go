package installer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/davit/davit/installer/internal/engine/desire"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
)

// Bundle is an application in all its versions. It is safe for concurrent use.
type Bundle struct{ inner *bundle.Bundle }

// Load reads the bundle at the root of fsys: manifests/, and optionally templates/ and VERSION.
// A version's files are not read until it is used.
func Load(fsys fs.FS) (*Bundle, error) {
	b, err := bundle.Load(fsys)
	if err != nil {
		return nil, err
	}
	return &Bundle{b}, nil
}

// Files is what the bundle was loaded from.
func (b *Bundle) Files() fs.FS { return b.inner.FS() }

// Name is the application's name.
func (b *Bundle) Name() string { return b.inner.Name }

// Namespace is where the application is installed unless another namespace is asked for.
func (b *Bundle) Namespace() string { return b.inner.Namespace }

// Description says what the application is. It may be empty.
func (b *Bundle) Description() string { return b.inner.Description }

// DefaultVersion is the version that is installed unless another is asked for.
func (b *Bundle) DefaultVersion() string { return b.inner.Default.Name }

// Version describes one release.
type Version struct {
	Version string `json:"version"`
	Default bool   `json:"default"`
	// KubeVersion and UpgradeFrom are version ranges, or empty if they allow anything.
	KubeVersion  string `json:"kubeVersion,omitempty"`
	UpgradeFrom  string `json:"upgradeFrom,omitempty"`
	UpgradeNotes string `json:"upgradeNotes,omitempty"`
	// Irreversible is set if earlier versions do not work on the data once this one has run.
	Irreversible bool        `json:"irreversible,omitempty"`
	Components   []Component `json:"components,omitempty"`
}

// HasChart reports whether any version is a Helm chart.
func (b *Bundle) HasChart() bool { return b.inner.HasChart() }

// Versions lists the releases, oldest first.
func (b *Bundle) Versions() []Version {
	versions := b.declaredVersions()
	for i, v := range b.inner.Versions {
		if v.KubeVersion != nil {
			continue
		}
		if c, _ := v.LoadChart(); c != nil && c.KubeVersion != nil { // a render reports a broken chart
			versions[i].KubeVersion = c.KubeVersion.String()
		}
	}
	return versions
}

// declaredVersions is as bundle.yaml has them, and reads no chart.
func (b *Bundle) declaredVersions() []Version {
	var versions []Version
	for _, v := range b.inner.Versions {
		described := Version{Version: v.Name, Default: v == b.inner.Default, UpgradeNotes: v.UpgradeNotes, Irreversible: v.Irreversible, Components: declaredComponents(v)}
		if v.KubeVersion != nil {
			described.KubeVersion = v.KubeVersion.String()
		}
		if v.UpgradeFrom != nil {
			described.UpgradeFrom = v.UpgradeFrom.String()
		}
		versions = append(versions, described)
	}
	return versions
}

// Defaults is the default values of a version, with those of its chart and subcharts.
func (b *Bundle) Defaults(version string) (map[string]any, error) {
	v, err := b.inner.Find(version)
	if err != nil {
		return nil, err
	}
	return render.DefaultsOf(v)
}

// RenderOptions say what to render.
type RenderOptions struct {
	// Version and Namespace default to the bundle's.
	Version, Namespace string
	// Name is the installation's, and defaults to the bundle's too.
	Name string
	Settings
	// KubeVersion, such as 1.31.0, and APIVersions are what templates see of a cluster. The API versions add to Helm's usual ones.
	KubeVersion string
	APIVersions []string
	// ShowOnly, if set, names the files whose objects are wanted, as they stand in the chart or in the version's folder.
	ShowOnly []string
}

// Release is a rendered version.
type Release struct {
	Version string
	// Objects are whole, Secrets included.
	Objects []map[string]any
	// Images are named as they were before any move to Settings.Registry.
	Images []string
	Notes  string
	// Findings warn of images that Settings.Registry leaves behind.
	Findings []Finding
}

// Render renders a version without a cluster. Values that are generated once differ from call to call.
func (b *Bundle) Render(opts RenderOptions) (*Release, error) {
	return b.RenderContext(context.Background(), opts)
}

// RenderContext is Render, which gives up when a context ends.
func (b *Bundle) RenderContext(ctx context.Context, opts RenderOptions) (*Release, error) {
	version, err := b.inner.Find(opts.Version)
	if err != nil {
		return nil, err
	}
	req := render.Request{Name: cmp.Or(opts.Name, b.Name()), Namespace: cmp.Or(opts.Namespace, b.Namespace())}
	if req.Settings, err = opts.internal(); err != nil {
		return nil, err
	}
	if err := cmp.Or(bundle.CheckInstallationName(req.Name), bundle.CheckNamespace(req.Namespace)); err != nil {
		return nil, err
	}
	if req.Cluster, err = render.AssumedCluster(opts.KubeVersion, opts.APIVersions); err != nil {
		return nil, err
	}
	source, err := render.Compile(version)
	if err != nil {
		return nil, err
	}
	rendered, err := source.Render(ctx, req)
	if err != nil {
		return nil, err
	}
	if len(rendered.Unmatched) > 0 {
		return nil, fmt.Errorf("the patch for %s matches no object of version %s", rendered.Unmatched[0].ID(), version.Name)
	}
	if len(opts.ShowOnly) > 0 {
		if rendered.Manifests, err = source.Only(rendered.Manifests, opts.ShowOnly); err != nil {
			return nil, err
		}
	}
	release := &Release{Objects: []map[string]any{}, Version: version.Name, Images: imageref.Names(rendered.Images), Notes: rendered.Notes}
	if req.Registry != "" {
		for _, f := range desire.ImagesLeftBehind(rendered) {
			release.Findings = append(release.Findings, describeFinding(f))
		}
	}
	for _, o := range rendered.Objects() {
		release.Objects = append(release.Objects, o.WithAnnotation(object.ChartHookAnnotation, ""))
	}
	return release, nil
}

// DefaultValues is the text of a version's values.yaml, or "" if it has none. The version "" is the default one.
// For a chart it is the chart's own file. If the version has one too, the chart's follows it as a comment, and so do those of its components.
func (b *Bundle) DefaultValues(version string) (text string, err error) {
	v, err := b.inner.Find(version)
	if err != nil {
		return "", err
	}
	if text, err = valuesText(v); err != nil {
		return "", err
	}
	for _, c := range v.Components {
		own, err := valuesText(c.Files)
		if err != nil {
			return "", err
		}
		text += fmt.Sprintf("\n# The component %s, unless the values above say otherwise:\n#\n# components:\n#   %[1]s:\n#     enabled: %t\n#     namespace: %s\n#     values:\n",
			c.Name, c.Enabled, cmp.Or(c.Namespace, b.Namespace()))
		for line := range strings.Lines(own) {
			text += "#       " + strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	return text, nil
}

func valuesText(v *bundle.Version) (text string, err error) {
	files, err := v.Files()
	if err == nil && files.Values != "" {
		text, err = v.Bundle.ReadText(files.Values)
	}
	if err != nil || v.Chart == "" {
		return text, err
	}
	c, err := v.LoadChart()
	switch {
	case err != nil:
		return "", err
	case text == "":
		return c.ValuesText(), nil
	}
	text = strings.TrimSuffix(text, "\n") + "\n\n# The values above are laid over those of the chart:\n#\n"
	for line := range strings.Lines(c.ValuesText()) {
		text += "# " + line
	}
	return text, nil
}
