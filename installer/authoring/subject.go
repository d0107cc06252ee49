package authoring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/author/charts"
	"github.com/davit/davit/installer/internal/author/scaffold"
	"github.com/davit/davit/installer/internal/ui/imageflags"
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
func openSubject(ctx context.Context, t *terminal.Terminal, access *imageflags.Access, names []string) (*subject, error) {
	if len(names) == 1 && !isChart(names[0]) {
		root, err := os.OpenRoot(names[0])
		if err != nil {
			return nil, explainMissing(names[0], err)
		}
		return &subject{files: root.FS(), folder: root}, nil
	}
	var archives []*charts.Archive
	for _, name := range names {
		if isBundle(name) {
			return nil, fmt.Errorf("%s is a bundle, which goes alone; put a chart into it with 'davit add %[1]s --chart CHART'", name)
		}
		a, err := readChart(ctx, t, access, name)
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

func isChart(name string) bool {
	info, err := os.Stat(name)
	isFile := err == nil && !info.IsDir()
	return strings.HasPrefix(name, images.ChartScheme) || isFile || charts.IsFolder(name) && !isBundle(name)
}

// readChart reads a folder, an archive or oci://REF.
func readChart(ctx context.Context, t *terminal.Terminal, access *imageflags.Access, name string) (*charts.Archive, error) {
	if !strings.HasPrefix(name, images.ChartScheme) {
		a, err := charts.Read(name)
		return a, explainMissing(name, err)
	}
	data, err := access.PullChart(ctx, t, name, charts.MaxBytes())
	if err != nil {
		return nil, err
	}
	return charts.Parse(name, data)
}

// explainMissing helps those who name a chart as Helm allows, by a URL or as REPO/NAME.
func explainMissing(name string, err error) error {
	if _, missing := os.Stat(name); errors.Is(missing, fs.ErrNotExist) {
		return fmt.Errorf("%w; give a folder, a .tgz or oci://REF, and fetch a chart from a classic repository with 'helm pull'", err)
	}
	return err
}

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
