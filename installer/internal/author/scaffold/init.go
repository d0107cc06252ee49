// Package scaffold creates a bundle on disk and adds versions to it.
package scaffold

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/davit/davit/installer/internal/source/bundle"
)

//go:embed starter
var starter embed.FS

// starterDir is the sample version of a new bundle.
const starterDir = bundle.ManifestsDir + "/0.1.0"

const metadataText = `name: %q
namespace: %q
description: ""
# versions:
#   1.2.0:
#     kubeVersion: ">=1.25"     # the clusters that this version supports
#     upgradeFrom: ">=1.1.0"    # the versions that may upgrade straight to it
#     upgradeNotes: Printed before an upgrade to or past this version.
#     images: []                # images that no pod spec names
`

// Init creates a bundle with one sample version in dir, which must be new or empty.
func Init(dir, namespace string) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(absolute)
	namespace = cmp.Or(namespace, name)
	if err := cmp.Or(bundle.CheckName(name), bundle.CheckNamespace(namespace)); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".git" }) {
		return fmt.Errorf("%s exists and is not empty", dir)
	}
	sample, _ := fs.Sub(starter, "starter")
	if err := os.CopyFS(filepath.Join(dir, starterDir), sample); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, bundle.MetadataFile), fmt.Appendf(nil, metadataText, name, namespace), 0o644)
}

// holdsOnlyStarter reports whether the bundle's only version is the sample, as Init wrote it.
func holdsOnlyStarter(dir string, versions []string) bool {
	want, _ := starter.ReadDir("starter")
	have, _ := os.ReadDir(filepath.Join(dir, starterDir))
	metadata, _ := os.ReadFile(filepath.Join(dir, bundle.MetadataFile))
	return len(versions) == 1 && !bytes.Contains(metadata, []byte(versions[0])) && len(have) == len(want) && !slices.ContainsFunc(want, func(e fs.DirEntry) bool {
		original, _ := starter.ReadFile("starter/" + e.Name())
		current, _ := os.ReadFile(filepath.Join(dir, starterDir, e.Name()))
		return !bytes.Equal(original, current)
	})
}
