// Package bundle reads a bundle's layout: its name, its versions and their files.
package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// Where things stand in a bundle.
const (
	ManifestsDir = "manifests"
	TemplatesDir = "templates"
	MetadataFile = "manifests/bundle.yaml"
	VersionFile  = "VERSION"
)

// Bundle is an application in all its versions. A version's files are read only when it is used.
type Bundle struct {
	Name        string
	Namespace   string
	Description string
	// FixedNamespace is set if the application works in no other namespace.
	FixedNamespace bool
	// Versions is sorted, oldest first.
	Versions []*Version
	Default  *Version

	fsys fs.FS
}

// Version is one release of the application.
type Version struct {
	Bundle *Bundle
	// Name is the version without a leading "v".
	Name   string
	Number *semver.Version
	Dir    string
	// KubeVersion and UpgradeFrom are nil if they allow anything.
	KubeVersion  *semver.Constraints
	UpgradeFrom  *semver.Constraints
	UpgradeNotes string
	// Irreversible is set if earlier versions do not work on the data once this one has run.
	Irreversible bool
	// Chart is the path of the version's Helm chart, a folder or an archive, or "".
	Chart string
	// Provides are the kinds that the application registers when it runs.
	Provides []object.Type
	// Images are declared in bundle.yaml, because no pod spec names them.
	Images []string
	// NotImages only look like some.
	NotImages []string
	// Components each follow those that they need.
	Components []*Component
}

// Load reads a bundle's metadata and finds its versions.
func Load(fsys fs.FS) (*Bundle, error) {
	b := &Bundle{fsys: fsys}
	meta, err := b.readMetadata()
	if err != nil {
		return nil, err
	}
	if err := b.findVersions(); err != nil {
		return nil, err
	}
	if err := meta.apply(b); err != nil {
		return nil, err
	}
	return b, b.chooseDefault()
}

// Find returns a version by name, or the default one for "".
func (b *Bundle) Find(name string) (*Version, error) {
	if b.IsAbsent() {
		return nil, fmt.Errorf("this needs the installer of %s, or its chart", b.Name)
	}
	if name == "" {
		return b.Default, nil
	}
	if v := b.lookUp(name); v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("%s has no version %q; it has %s", b.Name, name, strings.Join(b.VersionNames(), ", "))
}

// Has reports whether the bundle holds a version.
func (b *Bundle) Has(name string) bool { return b.lookUp(name) != nil }

// VersionNames lists the versions, oldest first.
func (b *Bundle) VersionNames() []string {
	var names []string
	for _, v := range b.Versions {
		names = append(names, v.Name)
	}
	return names
}

func (b *Bundle) lookUp(name string) *Version {
	number, err := semver.NewVersion(name)
	for _, v := range b.Versions {
		if err == nil && v.Number.String() == number.String() {
			return v
		}
	}
	return nil
}

func (b *Bundle) findVersions() error {
	entries, err := fs.ReadDir(b.fsys, ManifestsDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		at := document.Position{File: path.Join(ManifestsDir, entry.Name())}
		if info, err := fs.Stat(b.fsys, at.File); Hidden(entry.Name()) || err == nil && !info.IsDir() {
			continue
		}
		number, err := semver.NewVersion(entry.Name())
		if err != nil {
			return at.Errorf("a folder here must be named after a version, such as 1.2.0")
		}
		if twin := b.lookUp(entry.Name()); twin != nil {
			return at.Errorf("%s is the same version", twin.Dir)
		}
		b.Versions = append(b.Versions, &Version{Bundle: b, Name: strings.TrimPrefix(entry.Name(), "v"), Number: number, Dir: at.File})
	}
	if len(b.Versions) == 0 {
		return document.Position{File: ManifestsDir}.Errorf("the bundle has no version; add one with 'davit add'")
	}
	slices.SortFunc(b.Versions, func(x, y *Version) int { return x.Number.Compare(y.Number) })
	return nil
}

func (b *Bundle) chooseDefault() error {
	text, err := b.ReadText(VersionFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if name := strings.TrimSpace(text); name != "" {
		if b.Default, err = b.Find(name); err != nil {
			return document.Position{File: VersionFile, Line: 1}.Errorf("%v", err)
		}
		return nil
	}
	b.Default = b.Versions[len(b.Versions)-1]
	for _, v := range b.Versions {
		if v.Number.Prerelease() == "" {
			b.Default = v
		}
	}
	return nil
}

// Newer reports whether version a is newer than version b.
func Newer(a, b string) bool {
	x, errA := semver.NewVersion(a)
	y, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && x.GreaterThan(y)
}

// Digest is a SHA-256 over the names and contents of all the bundle's files.
func (b *Bundle) Digest() (string, error) {
	paths, err := b.Paths()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(slices.Values(paths)) {
		data, err := fs.ReadFile(b.fsys, name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(data))
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// Absent stands for the bundle of an installation whose installer is not at hand. It has no versions.
func Absent(name, namespace string) *Bundle {
	b := &Bundle{Name: name, Namespace: namespace}
	b.Default = &Version{Bundle: b}
	return b
}

// IsAbsent reports whether Absent has made the bundle.
func (b *Bundle) IsAbsent() bool { return len(b.Versions) == 0 }

// HasChart reports whether any version has one.
func (b *Bundle) HasChart() bool {
	return slices.ContainsFunc(b.folders(), func(v *Version) bool { return v.Chart != "" })
}

// FS is what the bundle was loaded from.
func (b *Bundle) FS() fs.FS { return b.fsys }
