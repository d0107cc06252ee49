package scaffold

import (
	"os"
	"path/filepath"

	"github.com/davit/davit/installer/internal/artifact/safefile"
	"github.com/davit/davit/installer/internal/author/charts"
)

// AddChart makes a chart a new version of the bundle in dir. Nothing is written unless all is good.
func AddChart(dir, version string, archive *charts.Archive) (*Added, error) {
	a, err := newAddition(dir, version)
	if err != nil {
		return nil, err
	}
	a.files[archive.FileName()] = string(archive.Data)
	file, err := filepath.EvalSymlinks(MetadataFile(dir))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	metadata, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if metadata, err = withChart(file, metadata, filepath.Base(a.Dir), archive.FileName()); err != nil {
		return nil, err
	}
	// The new bundle.yaml takes its name last, once the folder that it names is there.
	return &a.Added, safefile.Write(file, info.Mode().Perm(), func(out *os.File) error {
		if _, err := out.Write(metadata); err != nil {
			return err
		}
		return a.write(dir)
	})
}
