package charts

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/davit/davit/installer/internal/artifact/pack"
)

// withoutInstallers is a chart's folder that lists no packed installer. After 'davit pack . -o shop',
// the next installer would otherwise hold the last.
type withoutInstallers struct {
	fs.FS
	root *os.Root
}

func (w withoutInstallers) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Type().IsRegular() && w.isInstaller(path.Join(dir, entry.Name()))
	}), err
}

func (w withoutInstallers) isInstaller(name string) bool {
	file, err := w.root.Open(name)
	if err != nil {
		return false // whoever reads it reports that, unless it is ignored
	}
	defer file.Close()
	payload, err := pack.Read(file)
	return err == nil && payload != nil
}
