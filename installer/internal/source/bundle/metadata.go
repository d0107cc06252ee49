package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// maxName leaves room in the names of the record's Secrets and labels.
const maxName = 53

// metadata is bundle.yaml.
type metadata struct {
	Name           string                     `json:"name"`
	Namespace      string                     `json:"namespace"`
	Description    string                     `json:"description"`
	FixedNamespace bool                       `json:"fixedNamespace"`
	Versions       map[string]versionMetadata `json:"versions"`

	file, text string
}

type versionMetadata struct {
	KubeVersion  string   `json:"kubeVersion"`
	UpgradeFrom  string   `json:"upgradeFrom"`
	UpgradeNotes string   `json:"upgradeNotes"`
	Irreversible bool     `json:"irreversible"`
	Images       []string `json:"images"`
	NotImages    []string `json:"notImages"`
	Provides     []string `json:"provides"`
	Chart        string   `json:"chart"`

	Components map[string]componentMetadata `json:"components"`
}

// metadataPath is bundle.yaml, or bundle.yml if the bundle has that instead.
func (b *Bundle) metadataPath() string {
	if found, _ := fs.Glob(b.fsys, ManifestsDir+"/bundle.y*ml"); len(found) > 0 {
		return found[0]
	}
	return MetadataFile
}

func (b *Bundle) readMetadata() (*metadata, error) {
	meta := &metadata{file: b.metadataPath()}
	var err error
	meta.text, err = b.ReadText(meta.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("not a bundle: there is no %s; 'davit init' makes one", MetadataFile)
	} else if err != nil {
		return nil, err
	}
	raw, err := document.Mapping(meta.file, []byte(meta.text))
	if err != nil {
		return nil, err
	}
	unknown, err := kjson.UnmarshalStrict(object.JSON(raw), meta)
	if err != nil {
		field := typeMismatch.ReplaceAllString(err.Error(), "$2")
		return nil, meta.at(field[strings.LastIndex(field, ".")+1:]+":").Errorf("%s", typeMismatch.ReplaceAllString(err.Error(), "$2 cannot be a $1; quote it if it is text"))
	}
	if len(unknown) > 0 {
		message := unknown[0].Error()
		return nil, meta.at(strings.TrimSuffix(message[strings.LastIndexAny(message[:len(message)-1], `."`)+1:], `"`)).Errorf("%s", message)
	}
	return meta, nil
}

var typeMismatch = regexp.MustCompile(`json: cannot unmarshal (\w+) into Go struct field \w*\.(\S+) of type .*`)

// at is the first line on which a word stands.
func (m *metadata) at(word string) document.Position {
	before, _, found := strings.Cut(m.text, word)
	if !found {
		before = ""
	}
	return document.Position{File: m.file, Line: 1 + strings.Count(before, "\n")}
}

// CheckName says why a word cannot name a bundle.
func CheckName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 || len(name) > maxName {
		return fmt.Errorf("name %q must be 1 to %d lower-case letters, digits or '-'", name, maxName)
	}
	return nil
}

// CheckNamespace says why a word cannot name a namespace.
func CheckNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("namespace %q must be 1 to 63 lower-case letters, digits or '-'", name)
	}
	return nil
}

// CheckImage says why a word cannot be declared as an image.
func CheckImage(image string) error {
	_, err := imageref.Parse(image)
	// A declared image is relocated wherever it stands, and a bare word stands in many places.
	if err == nil && !strings.ContainsAny(image, ":/") {
		return fmt.Errorf("declared image %q needs a tag or a digest", image)
	}
	return err
}

func (m *metadata) apply(b *Bundle) error {
	if err := CheckName(m.Name); err != nil {
		return m.at("name:").Errorf("%v", err)
	}
	if err := CheckNamespace(m.Namespace); err != nil {
		return m.at("namespace:").Errorf("%v", err)
	}
	b.Name, b.Namespace, b.Description = m.Name, m.Namespace, strings.TrimSpace(m.Description)
	b.FixedNamespace = m.FixedNamespace
	for _, name := range slices.Sorted(maps.Keys(m.Versions)) {
		v := b.lookUp(name)
		if v == nil {
			return m.at(name).Errorf("version %s has no folder under %s/", name, ManifestsDir)
		}
		if err := m.applyVersion(v, m.Versions[name]); err != nil {
			return err
		}
		if err := m.applyComponents(v, m.Versions[name].Components); err != nil {
			return err
		}
	}
	return nil
}

func (m *metadata) applyVersion(v *Version, meta versionMetadata) (err error) {
	v.UpgradeNotes, v.Images, v.NotImages = strings.TrimSpace(meta.UpgradeNotes), meta.Images, meta.NotImages
	v.Irreversible = meta.Irreversible
	for _, image := range v.Images {
		if err := CheckImage(image); err != nil {
			return m.at(image).Errorf("%v", err)
		}
	}
	for _, name := range meta.Provides {
		kind, group, _ := strings.Cut(name, ".")
		if kind == strings.ToLower(kind) || len(validation.IsDNS1123Subdomain(group)) > 0 {
			return m.at(name).Errorf("provides: %q is not a kind and its group, such as Widget.example.com", name)
		}
		v.Provides = append(v.Provides, object.Type{Group: group, Kind: kind})
	}
	if meta.Chart != "" {
		v.Chart = path.Join(v.Dir, meta.Chart)
		if path.IsAbs(meta.Chart) || !strings.HasPrefix(v.Chart, v.Dir+"/") {
			return m.at(meta.Chart).Errorf("chart %q must name a folder or an archive inside %s", meta.Chart, v.Dir)
		}
		if _, err := fs.Stat(v.Bundle.fsys, v.Chart); err != nil {
			return m.at(meta.Chart).Errorf("there is no chart at %s", v.Chart)
		}
	}
	if v.KubeVersion, err = m.constraint(meta.KubeVersion); err != nil {
		return err
	}
	v.UpgradeFrom, err = m.constraint(meta.UpgradeFrom)
	return err
}

func (m *metadata) constraint(text string) (*semver.Constraints, error) {
	if text == "" {
		return nil, nil
	}
	c, err := semver.NewConstraint(text)
	if err != nil {
		return nil, m.at(text).Errorf("%q is not a version range such as \">=1.2.0\"", text)
	}
	c.IncludePrerelease = true
	return c, nil
}

// CheckInstallationName says why a word cannot name an installation. Like the name of a Helm release, it may have dots.
func CheckInstallationName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > maxName {
		return fmt.Errorf("name %q must be 1 to %d lower-case letters, digits, '-' or '.'", name, maxName)
	}
	return nil
}
