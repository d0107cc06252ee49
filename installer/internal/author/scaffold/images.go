package scaffold

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file declares the images that no pod spec names.

// ImageList reads a file of images, one a line. Empty lines and comments after # are passed over.
func ImageList(name string, data []byte) ([]string, error) {
	text, err := document.Text(name, data)
	if err != nil {
		return nil, err
	}
	var images []string
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n") {
		image, _, _ := strings.Cut(line, "#")
		image = strings.TrimSpace(image)
		if image == "" {
			continue
		}
		if err := bundle.CheckImage(image); err != nil {
			return nil, document.Position{File: name, Line: i + 1}.Errorf("%v; give one image on each line", err)
		}
		images = append(images, image)
	}
	return images, nil
}

// foundImages lists those in arguments, variables, configuration and custom resources, unless a container runs them too.
func (a *addition) foundImages() []string {
	var found []imageref.Found
	runs := map[imageref.Ref]bool{}
	for _, file := range a.parsed {
		for _, m := range file.manifests {
			found = append(found, imageref.In(m.Object)...)
			for _, container := range m.Object.Containers() {
				ref, _ := imageref.Parse(container.Str("image")) // lint reports one that is no reference
				runs[ref] = true
			}
		}
	}
	var words []string
	for _, image := range found {
		if image.Certain && !runs[image.Ref] {
			words = append(words, image.Word)
		}
	}
	return words
}

// withImages adds the version's images to those that bundle.yaml may list for it already.
func (a *addition) withImages(file string, metadata []byte) ([]byte, error) {
	parsed, err := document.Mapping(file, metadata)
	if err != nil {
		return nil, err
	}
	version := a.version
	entry := parsed.Map("versions", spellingOf(version, parsed.Map("versions")))
	if a.component != "" {
		entry = entry.Map("components", a.component)
	}
	known := slices.Concat(entry.Strings("images"), entry.Strings("notImages"))
	a.Images = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(a.Images))), func(image string) bool { return slices.Contains(known, image) })
	if len(a.Images) == 0 {
		return metadata, nil
	}
	var list []any
	for _, image := range a.Images {
		list = append(list, image)
	}
	edited, err := withField(file, metadata, version, a.keysOf("images"), append(list, entry.List("images")...))
	if errors.Is(err, errNotEditable) {
		a.Warnings = append(a.Warnings, fmt.Sprintf("%s is %v; list these under images for version %s yourself: %s", file, err, version, strings.Join(a.Images, ", ")))
		a.Images = nil
		return metadata, nil
	}
	return edited, err
}
