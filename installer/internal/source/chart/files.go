package chart

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/davit/davit/installer/internal/source/document"
)

// MetadataFile is the file that makes a folder a chart.
const MetadataFile = "Chart.yaml"

// Paths lists the files of the chart at name: the archive, or those of the folder that .helmignore leaves.
func Paths(fsys fs.FS, name string) ([]string, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{name}, withinLimit(name, info.Size())
	}
	rules, err := ignoreRules(fsys, name)
	if err != nil {
		return nil, err
	}
	var paths []string
	var size int64
	err = fs.WalkDir(fsys, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == name {
			return err
		}
		own, err := entry.Info()
		if err != nil {
			return err
		}
		switch ignored := rules.Ignore(inside(name, file), own) || isPrivate(entry.Name()); {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case ignored || entry.IsDir():
			return nil
		}
		target, err := fs.Stat(fsys, file)
		if err != nil || !target.Mode().IsRegular() {
			return document.Position{File: file}.Errorf("a link may lead only to a file in the chart; 'helm package' makes an archive without links")
		}
		paths, size = append(paths, file), size+target.Size()
		return withinLimit(name, size)
	})
	return paths, err
}

// isPrivate matches what a checkout holds for its owner alone, at any depth.
func isPrivate(name string) bool {
	return slices.Contains([]string{".git", ".hg", ".svn", ".env", ".envrc"}, name) || strings.HasPrefix(name, ".env.")
}

// FilesIn lists the files of a chart's archive, below its name. It is nil if that is no chart.
func FilesIn(fsys fs.FS, name string) []string {
	files, _ := readFiles(fsys, name)
	var names []string
	for _, file := range files {
		names = append(names, path.Join(name, file.Name))
	}
	return names
}

func inside(folder, file string) string { return strings.TrimPrefix(file, folder+"/") }

func withinLimit(name string, size int64) error {
	if size > archive.MaxDecompressedChartSize {
		return document.Position{File: name}.Errorf("the chart exceeds the limit of %d MiB", archive.MaxDecompressedChartSize>>20)
	}
	return nil
}

func ignoreRules(fsys fs.FS, folder string) (*ignore.Rules, error) {
	name := path.Join(folder, ignore.HelmIgnore)
	data, err := fs.ReadFile(fsys, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, document.Position{File: name}.Errorf("%v", err)
	}
	rules.AddDefaults()
	return rules, nil
}

// readFiles reads the chart at name, with paths as they are inside it.
func readFiles(fsys fs.FS, name string) ([]*archive.BufferedFile, error) {
	paths, err := Paths(fsys, name)
	if err != nil {
		return nil, err
	}
	var files []*archive.BufferedFile
	for _, file := range paths {
		data, err := fs.ReadFile(fsys, file)
		if err != nil {
			return nil, err
		}
		if isArchive := file == name; isArchive {
			if files, err = archive.LoadArchiveFiles(bytes.NewReader(data)); err != nil {
				return nil, document.Position{File: name}.Errorf("the chart's archive cannot be read: %v", err)
			}
			break
		}
		files = append(files, &archive.BufferedFile{Name: inside(name, file), Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
	}
	return files, nil
}
