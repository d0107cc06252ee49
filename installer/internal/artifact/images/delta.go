package images

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file chooses the files of an archive. A delta leaves out those that earlier deliveries have brought.

// delivered maps each manifest and blob that some deliveries refer to, to a repository that has it once they are pushed.
func delivered(files []string) (holders map[v1.Hash]string, warnings []string, err error) {
	holders = map[v1.Hash]string{}
	for _, name := range files {
		archive, closeFile, err := OpenFile(name)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", option.Since, err)
		}
		defer closeFile()
		if archive.since != "" && len(files) == 1 {
			warnings = append(warnings, fmt.Sprintf("%s is a delta itself; name %s with %s too, or some of what that holds is sent again", name, archive.since, option.Since))
		}
		for _, ref := range archive.Refs() {
			parts, err := archive.partsOf(ref)
			if err != nil {
				return nil, nil, err
			}
			for digest := range parts {
				holders[digest] = ref.Repository()
			}
		}
	}
	return holders, warnings, nil
}

func layOut(images []resolved, holders map[v1.Hash]string, since []string) *Source {
	// A delta that names an image as a whole stands for all its parts too.
	for _, image := range images {
		if holder := holders[image.entries[0].Digest]; holder != "" {
			for _, f := range image.files(image.own) {
				holders[f.Digest] = cmp.Or(holders[f.Digest], holder)
			}
		}
	}
	s := &Source{images: len(images), files: map[string]file{}}
	s.index = v1.IndexManifest{SchemaVersion: 2, MediaType: mediatypes.OCIImageIndex, Manifests: []v1.Descriptor{}}
	var earlier []string
	for _, image := range images {
		s.index.Manifests, s.Warnings = append(s.index.Manifests, image.entries...), append(s.Warnings, image.warnings...)
		for _, f := range image.files(image.contents) {
			// A registry whose tag had more platforms was never given the index that --platform made.
			isOwnIndex := image.isNarrowed && f.Digest == image.entries[0].Digest
			if holder := holders[f.Digest]; holder != "" && !isOwnIndex {
				earlier = append(earlier, holder)
			} else {
				s.files[blobPath(f.Digest)] = f
			}
		}
	}
	if len(earlier) > 0 {
		var names []string
		for _, name := range since {
			names = append(names, filepath.Base(name))
		}
		slices.Sort(earlier)
		s.index.Annotations = map[string]string{sinceAnnotation: strings.Join(names, ", "), earlierAnnotation: strings.Join(slices.Compact(earlier), " ")}
	}
	for name, content := range map[string]any{"oci-layout": map[string]string{"imageLayoutVersion": "1.0.0"}, "index.json": s.index} {
		data := object.JSON(content)
		s.files[name] = file{Descriptor: v1.Descriptor{Size: int64(len(data))}, data: data}
	}
	return s
}

func (image *resolved) files(of contents) []file {
	var all []file
	for _, m := range of.manifests {
		all = append(all, file{Descriptor: m.descriptor(), data: m.data})
	}
	for _, blob := range of.blobs {
		all = append(all, file{Descriptor: blob, from: image.from, of: image.origin})
	}
	return all
}
