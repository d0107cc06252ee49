package authoring

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/davit/davit/installer/internal/author/charts"
	"github.com/davit/davit/installer/internal/author/scaffold"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// subject is what lint, pack and run work on: a bundle's folder, or a bundle made of charts.
type subject struct {
	files fs.FS
	// One of these is set.
	folder *os.Root
	charts charts.Set
}

// openSubject reads the arguments DIR or CHART...
func openSubject(ctx context.Context, t *terminal.Terminal, from chartSource, names []string) (*subject, error) {
	if len(names) == 1 && from.isBundleFolder(names[0]) {
		root, err := os.OpenRoot(names[0])
		if err != nil {
			return nil, err
		}
		return &subject{files: root.FS(), folder: root}, nil
	}
	var archives []*charts.Archive
	for _, name := range names {
		if isBundle(name) {
			return nil, fmt.Errorf("%s is a bundle, which goes alone; put a chart into it with 'davit add %[1]s --chart CHART'", name)
		}
		a, err := from.read(ctx, t, name)
		if err != nil {
			return nil, err
		}
		archives = append(archives, a)
	}
	set, err := charts.NewSet(archives)
	if err != nil {
		return nil, err
	}
	return &subject{files: set.Bundle(), charts: set}, nil
}

func isBundle(name string) bool { return scaffold.MetadataFile(name) != "" }

func (s *subject) close() {
	if s.folder != nil {
		_ = s.folder.Close()
	}
}

// noun is what messages call the subject.
func (s *subject) noun() string {
	if s.folder != nil {
		return "bundle"
	}
	return "chart"
}

// locate turns a path in the bundle into one that leads there from the working directory.
func (s *subject) locate(name string) string {
	if s.folder != nil {
		return filepath.Join(s.folder.Name(), name)
	}
	return s.charts.Locate(name)
}

// isMadeOf reports whether a file on disk is one of the subject's. paths are those of the bundle.
func (s *subject) isMadeOf(file string, paths []string) bool {
	candidate, err := os.Stat(file)
	if err != nil {
		return false
	}
	var inputs []string
	for _, a := range s.charts {
		inputs = append(inputs, a.Inputs...)
	}
	if s.folder != nil {
		for _, name := range paths {
			inputs = append(inputs, s.locate(name))
		}
	}
	return slices.ContainsFunc(inputs, func(name string) bool {
		input, err := os.Stat(name)
		return err == nil && os.SameFile(input, candidate)
	})
}
