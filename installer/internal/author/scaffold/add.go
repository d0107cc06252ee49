package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
)

// Added is what Add has done.
type Added struct {
	// Dir is the new version's folder.
	Dir     string
	Objects int
	// Templates are copied unread, so their objects are not counted.
	Templates int
	// ReplacedStarter is set if the sample version made way.
	ReplacedStarter bool
	// Images are those that it has declared, which no pod spec names.
	Images   []string
	Warnings []string
}

// addition is a version in the making.
type addition struct {
	Added
	files map[string]string
	// version is the name of the version's folder. component is "" for its main part, and fields are what bundle.yaml is to say of either.
	version, component string
	fields             object.Object
	// parsed are the files that hold manifests, which are converted once all are read.
	parsed []parsedFile
	// size and budget hold all the input to the limits of one version.
	size   int
	budget document.Budget
}

// Add makes a new version of the bundle in dir, or a component of one, out of files and folders. read reads a file, or
// standard input for "-". It declares the images that are given, and those that it finds.
// Nothing is written unless all the input is good.
func Add(dir, version string, to Component, inputs, images []string, read func(string) ([]byte, error)) (*Added, error) {
	a, err := begin(dir, version, to)
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		if err := a.addInput(input, read); err != nil {
			return nil, err
		}
	}
	if err := a.convertAll(); err != nil {
		return nil, err
	}
	if a.Objects+a.Templates == 0 {
		return nil, errors.New("the input holds no Kubernetes objects")
	}
	if a.Objects > document.MaxObjects {
		return nil, fmt.Errorf("the input exceeds the limit of %d objects", document.MaxObjects)
	}
	if name := declaredChart(dir, version); name != "" && to.Name == "" {
		a.Warnings = append(a.Warnings, fmt.Sprintf("%s still names the chart %s for this version; remove that line, or put the chart in %s", MetadataFile(dir), name, a.Dir))
	}
	a.Images = slices.Concat(images, a.foundImages())
	if len(a.Images) == 0 && to.Name == "" {
		return &a.Added, a.write(dir)
	}
	return &a.Added, a.writeWithMetadata(dir, a.withFields)
}

func begin(dir, version string, to Component) (*addition, error) {
	if to.Name != "" {
		return newComponentAddition(dir, version, to)
	}
	return newAddition(dir, version)
}

// newAddition begins a version that the bundle does not have yet.
func newAddition(dir, version string) (*addition, error) {
	existing, err := versionsIn(dir)
	if err != nil {
		return nil, err
	}
	number, err := semver.NewVersion(version)
	if err != nil {
		return nil, fmt.Errorf("%q is not a version such as 1.2.0", version)
	}
	a := &addition{files: map[string]string{}}
	a.Dir, a.ReplacedStarter = filepath.Join(dir, bundle.ManifestsDir, strings.TrimPrefix(version, "v")), holdsOnlyStarter(dir, existing)
	a.version, a.fields = filepath.Base(a.Dir), object.Object{}
	for _, name := range existing {
		if isSameVersion(name, version) && !a.ReplacedStarter && !holdsOnlyComponents(a.Dir) {
			return nil, fmt.Errorf("version %s exists; delete %s first to add it again", version, filepath.Join(dir, bundle.ManifestsDir, name))
		}
	}
	if pinned, err := os.ReadFile(filepath.Join(dir, bundle.VersionFile)); err == nil && !names(pinned, number) {
		a.Warnings = append(a.Warnings, filepath.Join(dir, bundle.VersionFile)+" names another version, which stays the default")
	}
	return a, nil
}

// names reports whether a VERSION file leaves this version free to be the default.
func names(file []byte, version *semver.Version) bool {
	text, _ := document.Text(bundle.VersionFile, file)
	pinned, err := semver.NewVersion(strings.TrimSpace(text))
	return err != nil || pinned.Equal(version)
}

// MetadataFile is the path of the bundle.yaml in dir, or "" if dir is no bundle.
func MetadataFile(dir string) string {
	found, _ := fs.Glob(os.DirFS(dir), bundle.ManifestsDir+"/bundle.y*ml")
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[0])
}

func versionsIn(dir string) ([]string, error) {
	if MetadataFile(dir) == "" {
		return nil, fmt.Errorf("%s is not a bundle: it has no %s; 'davit init' makes one", dir, bundle.MetadataFile)
	}
	entries, err := os.ReadDir(filepath.Join(dir, bundle.ManifestsDir))
	var names []string
	for _, e := range entries {
		if _, err := semver.NewVersion(e.Name()); err == nil {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func (a *addition) addInput(input string, read func(string) ([]byte, error)) error {
	info, err := os.Stat(input)
	switch {
	case input == "-":
		return a.addFile("-", "manifests.yaml", read)
	case err != nil:
		return err
	case !info.IsDir():
		return a.addFile(input, strings.TrimLeft(filepath.Base(input), "."), read)
	}
	return fs.WalkDir(os.DirFS(input), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && bundle.Hidden(filepath.Base(name)); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && entry.Type() == fs.ModeSymlink && isFolder(filepath.Join(input, name)):
			return fmt.Errorf("%s is a link to a folder; put the files in its place, or name each input by itself", filepath.Join(input, name))
		case hidden || entry.IsDir() || !bundle.IsManifest(name) && !bundle.IsTemplate(name) && !bundle.IsSupport(name):
			return nil
		}
		return a.addFile(filepath.Join(input, name), name, read)
	})
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// generators are the files of tools whose output is wanted, not their input.
var generators = map[string]string{"kustomization.yaml": "kustomize build", "kustomization.yml": "kustomize build"}

func (a *addition) addFile(source, name string, read func(string) ([]byte, error)) error {
	if filepath.Base(name) == chart.MetadataFile || strings.HasSuffix(name, ".tgz") {
		return fmt.Errorf("%s is no manifest; add a chart with 'davit add DIR --chart CHART', or pipe in the output of 'helm template'", source)
	}
	if command := generators[filepath.Base(name)]; command != "" {
		return fmt.Errorf("%s is no manifest; pipe in the output of '%s' instead, and name the input as -", source, command)
	}
	data, err := read(source)
	if err != nil {
		return err
	}
	if source == "-" {
		source = "standard input"
	}
	text, err := document.Text(source, data)
	if err != nil {
		return err
	}
	a.size += len(text)
	if a.size > document.MaxBytes {
		return fmt.Errorf("the input exceeds the limit of %d MiB per version", document.MaxBytes>>20)
	}
	if bundle.IsTemplate(name) {
		a.files[a.freeName(name, false)] = text
		a.Templates++
		return nil
	}
	manifests, err := a.budget.Manifests(source, text)
	switch {
	case bundle.IsSupport(name) && len(manifests) == 0 && a.files[name] == "":
		a.files[a.freeName(name, false)] = text
		if !bundle.IsManifest(name) {
			return nil // the notes are not YAML
		}
		_, err := document.Mapping(source, data)
		return err
	case err != nil:
		return err
	}
	if len(manifests) == 0 {
		return nil
	}
	if !bundle.IsManifest(name) {
		name += ".yaml"
	}
	name = a.freeName(name, bundle.IsSupport(name))
	a.files[name], a.parsed = text, append(a.parsed, parsedFile{name, manifests})
	return nil
}

// freeName numbers a name that is taken, also where file names ignore case.
func (a *addition) freeName(name string, reserved bool) string {
	taken := func(candidate string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(a.files)), func(other string) bool { return strings.EqualFold(other, candidate) })
	}
	free := name
	for n := 2; taken(free) || reserved && free == name; n++ {
		folder, base := filepath.Split(name)
		free = fmt.Sprintf("%s%d-%s", folder, n, base)
	}
	return free
}

func (a *addition) write(dir string) error {
	staging, err := os.MkdirTemp(filepath.Join(dir, bundle.ManifestsDir), ".adding-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	for name, text := range a.files {
		file := filepath.Join(staging, "version", name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			return err
		}
	}
	if a.ReplacedStarter {
		if err := os.Rename(filepath.Join(dir, starterDir), filepath.Join(staging, "starter")); err != nil {
			return err
		}
	}
	if a.component == "" && holdsOnlyComponents(a.Dir) {
		return os.CopyFS(a.Dir, os.DirFS(filepath.Join(staging, "version")))
	}
	if err := os.MkdirAll(filepath.Dir(a.Dir), 0o755); err != nil {
		return err
	}
	return os.Rename(filepath.Join(staging, "version"), a.Dir)
}
