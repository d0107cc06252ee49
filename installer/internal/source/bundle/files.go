package bundle

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
)

// Files is the paths of one version's files, by what they are for. A path is "" if there is no such file.
type Files struct {
	Literal   []string
	Templated []string
	Helpers   []string
	Values    string
	Schema    string
	Notes     string
	// Chart holds the chart's archive, or the files of its folder.
	Chart []string
	// Misnamed are left out, though their names suggest a template.
	Misnamed []string
}

// All lists every path that is used.
func (f Files) All() []string {
	all := slices.Concat(f.Literal, f.Templated, f.Helpers, f.Chart, []string{f.Values, f.Schema, f.Notes})
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// IsManifest reports whether a file's name says that it holds YAML or JSON.
func IsManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// IsTemplate reports whether a file of that name renders to manifests.
func IsTemplate(name string) bool {
	stem, ok := strings.CutSuffix(strings.ToLower(name), ".tmpl")
	return ok && IsManifest(stem)
}

// isProse tells a README from a folder such as "operator-v1.14", where a link's target cannot be seen.
func isProse(name string) bool {
	return slices.Contains([]string{".md", ".txt", ".rst", ".adoc"}, strings.ToLower(path.Ext(name)))
}

// Hidden matches what editors, file managers and archivers leave behind.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// Files lists the version's files, leaving out stray ones such as a README.
func (v *Version) Files() (Files, error) {
	var files Files
	var size int64
	fsys := v.Bundle.fsys
	err := fs.WalkDir(fsys, v.Dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(v.Components) > 0 && name == path.Join(v.Dir, ComponentsDir):
			return cmp.Or(v.checkComponentFolders(), fs.SkipDir)
		case (Hidden(entry.Name()) || name == v.Chart) && entry.IsDir():
			return fs.SkipDir
		case Hidden(entry.Name()) || name == v.Chart || entry.IsDir():
			return nil
		}
		info, err := fs.Stat(fsys, name)
		switch used := files.add(v.Dir, name); {
		case err != nil && isProse(name) && !used: // left out, wherever it leads
		case err != nil && entry.Type() != fs.ModeSymlink:
			return err
		case err != nil || !info.Mode().IsRegular():
			return document.Position{File: name}.Errorf("a link may lead only to a file in the bundle")
		case used:
			size += info.Size()
		}
		return nil
	})
	if err != nil {
		return files, err
	}
	if size > document.MaxBytes {
		return files, v.TooLarge()
	}
	if v.Chart != "" {
		if files.Chart, err = chart.Paths(fsys, v.Chart); err != nil {
			return files, err
		}
	}
	helpers, err := fs.Glob(fsys, TemplatesDir+"/*.tpl")
	files.Helpers = slices.DeleteFunc(helpers, func(name string) bool { return Hidden(path.Base(name)) })
	return files, err
}

// LoadChart reads the version's chart. It returns nil if there is none.
func (v *Version) LoadChart() (*chart.Chart, error) {
	if v.Chart == "" {
		return nil, nil
	}
	return chart.Load(v.Bundle.fsys, v.Chart)
}

// TooLarge is the error for a version past the size limit.
func (v *Version) TooLarge() error {
	return document.Position{File: v.Dir}.Errorf("the manifests exceed the limit of %d MiB per version", document.MaxBytes>>20)
}

func (f *Files) add(dir, name string) bool {
	inside := strings.ToLower(strings.TrimPrefix(name, dir+"/"))
	switch stem, templated := strings.CutSuffix(inside, ".tmpl"); {
	case (inside == "values.yaml" || inside == "values.yml") && f.Values == "":
		f.Values = name
	case inside == "values.schema.json":
		f.Schema = name
	case inside == "notes.txt":
		f.Notes = name
	case !IsManifest(stem):
		if slices.Contains([]string{".tmpl", ".tpl", ".gotmpl"}, path.Ext(inside)) {
			f.Misnamed = append(f.Misnamed, name)
		}
		return false
	case templated:
		f.Templated = append(f.Templated, name)
	default:
		f.Literal = append(f.Literal, name)
	}
	return true
}

// IsSupport reports whether a file at this path in a version holds its values, its schema or its notes.
func IsSupport(name string) bool {
	var f Files
	return f.add("", name) && len(f.Literal)+len(f.Templated) == 0
}

// Misplaced lists the manifests that lie beside the versions, and so belong to none.
func (b *Bundle) Misplaced() []string {
	names, _ := fs.Glob(b.fsys, ManifestsDir+"/*")
	return slices.DeleteFunc(names, func(name string) bool {
		return name == b.metadataPath() || Hidden(path.Base(name)) || !IsManifest(name) && !IsTemplate(name)
	})
}

// Paths lists every file that belongs to the bundle, sorted.
func (b *Bundle) Paths() ([]string, error) {
	paths := []string{b.metadataPath()}
	if _, err := fs.Stat(b.fsys, VersionFile); err == nil {
		paths = append(paths, VersionFile)
	}
	for _, v := range b.folders() {
		files, err := v.Files()
		if err != nil {
			return nil, err
		}
		paths = append(paths, files.All()...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// ReadText reads one of the bundle's files.
func (b *Bundle) ReadText(name string) (string, error) {
	data, err := b.readFile(name)
	if err != nil {
		return "", err
	}
	return document.Text(name, data)
}

func (b *Bundle) readFile(name string) ([]byte, error) {
	if info, err := fs.Stat(b.fsys, name); err == nil && info.Size() > document.MaxBytes {
		return nil, document.Position{File: name}.Errorf("the file exceeds the limit of %d MiB", document.MaxBytes>>20)
	}
	return fs.ReadFile(b.fsys, name)
}
