package render

import (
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
	texts, size := make([]string, len(names)), 0
	for i, name := range names {
		text, err := b.ReadText(name)
		if err != nil {
			return nil, err
		}
		texts[i], size = text, size+len(text)
	}
	manifests, err := document.ParseFiles(names, texts)
	if err != nil {
		return nil, err
	}
	return &plainFiles{manifests: manifests, size: size}, nil
}

// Render returns the files' objects.
func (p *plainFiles) Render(renderer.Input) (renderer.Output, error) {
	return renderer.Output{Manifests: p.manifests, Size: p.size}, nil
}
