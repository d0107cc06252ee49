package charts

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// Set is the releases of one chart, oldest first.
type Set []*Archive

// NewSet refuses charts that cannot be the versions of one installer.
func NewSet(archives []*Archive) (Set, error) {
	first := archives[0]
	numbers := map[*Archive]*semver.Version{}
	byNumber := map[string]*Archive{}
	for _, a := range archives {
		if a.Name != first.Name {
			return nil, fmt.Errorf("%s is the chart %s, and %s is %s; an installer holds the versions of one chart", first.Source, first.Name, a.Source, a.Name)
		}
		number, err := semver.NewVersion(a.Version)
		if err != nil {
			return nil, fmt.Errorf("%s: the chart's version %q is not one such as 1.2.0", a.Source, a.Version)
		}
		if twin := byNumber[number.String()]; twin != nil {
			return nil, fmt.Errorf("%s and %s are both version %s of %s; give one of them", twin.Source, a.Source, number, a.Name)
		}
		numbers[a], byNumber[number.String()] = number, a
	}
	if err := bundle.CheckName(first.Name); err != nil {
		return nil, fmt.Errorf("%s: the chart's %w; to give it another, use 'davit init NAME' and 'davit add NAME --chart %[1]s'", first.Source, err)
	}
	return slices.SortedFunc(slices.Values(archives), func(a, b *Archive) int { return numbers[a].Compare(numbers[b]) }), nil
}

// Bundle is a bundle in memory, with the chart's name as its name and namespace, and each release as a version.
func (s Set) Bundle() fs.FS {
	newest := s[len(s)-1]
	metadata := object.Object{"name": newest.Name, "namespace": newest.Name, "description": newest.Description}
	files := fstest.MapFS{}
	for _, a := range s {
		metadata = metadata.With(a.FileName(), "versions", a.versionName(), "chart")
		files[a.pathInBundle()] = &fstest.MapFile{Data: a.Data}
	}
	files[bundle.MetadataFile] = &fstest.MapFile{Data: []byte(document.YAML(metadata.Get()))}
	return files
}

func (a *Archive) dirInBundle() string  { return path.Join(bundle.ManifestsDir, a.versionName()) }
func (a *Archive) pathInBundle() string { return path.Join(a.dirInBundle(), a.FileName()) }

// Locate turns a path in the bundle into one that begins with the chart as the vendor named it.
func (s Set) Locate(name string) string {
	for _, a := range s {
		if inside, ok := strings.CutPrefix(name, a.pathInBundle()+"/"); ok {
			return strings.TrimRight(a.Source, `/\`) + "/" + inside
		}
		if name == a.pathInBundle() || name == a.dirInBundle() {
			return a.Source
		}
	}
	return s[len(s)-1].Source
}
