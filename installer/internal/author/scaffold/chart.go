package scaffold

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/artifact/safefile"
	"github.com/davit/davit/installer/internal/author/charts"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// AddChart makes a chart a new version of the bundle in dir, and declares some images for it. Nothing is written unless all is good.
func AddChart(dir, version string, to Component, archive *charts.Archive, images []string) (*Added, error) {
	a, err := begin(dir, version, to)
	if err != nil {
		return nil, err
	}
	a.files[archive.FileName()], a.Images = string(archive.Data), images
	a.fields["chart"] = archive.FileName()
	if to.Name == "" {
		a.warnOfOtherChart(dir, archive)
	}
	return &a.Added, a.writeWithMetadata(dir, a.withFields)
}

// writeWithMetadata writes the version, and bundle.yaml as edit changes it.
func (a *addition) writeWithMetadata(dir string, edit func(file string, metadata []byte) ([]byte, error)) error {
	file, err := filepath.EvalSymlinks(MetadataFile(dir))
	if err != nil {
		return err
	}
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	metadata, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if metadata, err = edit(file, metadata); err != nil {
		return err
	}
	// The new bundle.yaml takes its name last, once the folder that it names is there.
	return safefile.Write(file, info.Mode().Perm(), func(out *os.File) error {
		if _, err := out.Write(metadata); err != nil {
			return err
		}
		return a.write(dir)
	})
}

// declaredChart is the chart that bundle.yaml names for a version, or "".
func declaredChart(dir, version string) string { return declaredFor(dir, version).Str("chart") }

// declaredFor is what bundle.yaml says of a version. Faults of that file are lint's to report.
func declaredFor(dir, version string) object.Object {
	file := MetadataFile(dir)
	var versions object.Object
	if data, err := os.ReadFile(file); err == nil {
		metadata, _ := document.Mapping(file, data)
		versions = metadata.Map("versions")
	}
	return versions.Map(spellingOf(version, versions))
}

// warnOfOtherChart compares a chart's name with that of the bundle's newest chart. It is no error, since charts get renamed.
func (a *addition) warnOfOtherChart(dir string, archive *charts.Archive) {
	existing, _ := versionsIn(dir)
	var newest string
	for _, version := range existing {
		isNewer := newest == "" || semver.MustParse(version).GreaterThan(semver.MustParse(newest))
		if isNewer && declaredChart(dir, version) != "" {
			newest = version
		}
	}
	if newest == "" {
		return
	}
	other, err := charts.Read(filepath.Join(dir, bundle.ManifestsDir, newest, declaredChart(dir, newest)))
	if err == nil && other.Name != archive.Name {
		a.Warnings = append(a.Warnings, fmt.Sprintf("%s is the chart %s, and version %s is %s; an upgrade between them deletes what the new one lacks", archive.Source, archive.Name, newest, other.Name))
	}
}
