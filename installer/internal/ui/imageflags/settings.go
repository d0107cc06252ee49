package imageflags

import (
	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/ui/terminal"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

// ReadSettings reads the values, and the files of --patch.
func ReadSettings(b *installer.Bundle, t *terminal.Terminal, flags *valueflags.Flags, patchFiles []string) (installer.Settings, error) {
	given, err := flags.Read(t.ReadFile, b.HasChart())
	if err != nil {
		return installer.Settings{}, err
	}
	read := installer.Settings{Values: given.Set}
	for _, file := range given.Files {
		read.ValueFiles = append(read.ValueFiles, installer.ValueFile(file))
	}
	for _, name := range patchFiles {
		file, err := readPatches(t, name)
		if err != nil {
			return read, err
		}
		read.PatchFiles = append(read.PatchFiles, file)
	}
	return read, nil
}

func readPatches(t *terminal.Terminal, name string) (installer.PatchFile, error) {
	file := installer.PatchFile{Name: valueflags.Remembered(name)}
	data, err := t.ReadFile(name)
	if err != nil {
		return file, err
	}
	manifests, err := document.ManifestsIn(name, data)
	for _, m := range manifests {
		file.Patches = append(file.Patches, m.Object)
	}
	return file, err
}
