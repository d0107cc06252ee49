package render

import (
	"cmp"
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/settings"
)

// This file is for rendering a version as it would be on other occasions than the one at hand.

// AsUpgrade is a request in which every chart is told that it is upgraded.
func (s *Source) AsUpgrade(req Request) Request {
	var names []string
	for _, c := range s.Version.Components {
		names = append(names, c.Name)
	}
	req.RunInfo = cmp.Or(req.RunInfo, new(settings.FirstInstall())).AsUpgrade(names)
	return req
}

// TellsUpgradesApart reports whether an upgrade may render otherwise than an install.
func (s *Source) TellsUpgradesApart() bool {
	return slices.ContainsFunc(s.Folders(), func(one *Source) bool { return one.Chart != nil && one.Chart.TellsUpgradesApart() })
}

// ImagesFor lists the images of a request, as far as it renders. Its objects are not checked, and their generated values are of no use.
func (s *Source) ImagesFor(ctx context.Context, req Request) []imageref.Ref {
	req.Lenient, req.SkipCRDs, req.isSketch = true, true, true
	if r, _ := s.Render(ctx, req); r != nil {
		return r.Images
	}
	return nil
}
