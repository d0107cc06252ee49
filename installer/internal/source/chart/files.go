package chart

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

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
		switch ignored := rules.Ignore(inside(name, file), own) || slices.Contains(checkoutFolders, entry.Name()); {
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
	return withoutUnreadEnvFiles(fsys, paths), err
}

// checkoutFolders never ship, at any depth.
var checkoutFolders = []string{".git", ".hg", ".svn"}

// withoutUnreadEnvFiles leaves out the files in which people keep their tokens, unless a template names one, or its folder.
func withoutUnreadEnvFiles(fsys fs.FS, paths []string) []string {
	templates := sync.OnceValue(func() string {
		var all []byte
		for _, file := range paths {
			if strings.Contains(file, "/templates/") {
				data, _ := fs.ReadFile(fsys, file) // loading the chart reports that
				all = append(all, data...)
			}
		}
		return string(all)
	})
	return slices.DeleteFunc(slices.Clone(paths), func(file string) bool {
		name, folder := path.Base(file), path.Base(path.Dir(file))
		if name != ".env" && name != ".envrc" && !strings.HasPrefix(name, ".env.") {
			return false
		}
		// A template may name the file, or its folder in a glob or a printf.
		mentions := []string{`"` + name + `"`, folder + "/" + name + `"`, folder + "/*", folder + "/%"}
		return !slices.ContainsFunc(mentions, func(mention string) bool { return strings.Contains(templates(), mention) })
	})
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
