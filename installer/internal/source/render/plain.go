package render

import (
	"context"

	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// plainFiles is the renderer of manifests that are no templates. They are parsed once, since no input changes them.
type plainFiles struct {
	manifests []document.Manifest
	size      int
}

func parsePlainFiles(b *bundle.Bundle, names []string) (*plainFiles, error) {
	manifests, size, err := b.ReadManifests(names)
	if err != nil {
		return nil, err
	}
	return &plainFiles{manifests: manifests, size: size}, nil
}

// Render returns the files' objects.
func (p *plainFiles) Render(_ context.Context, in renderer.Input) (renderer.Output, error) {
	return renderer.Output{Manifests: p.manifests, Size: p.size, Generated: in.Generated}, nil
}
