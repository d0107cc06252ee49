package lint

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file renders a version that has a chart.

// renderChart sets r.Release, unless the chart cannot be rendered without a value that the operator is to give.
func (l *linter) renderChart(r *release) error {
	// Every version is rendered with the same run info, so that a date or a revision does not pass for a change.
	r.request.RunInfo = &settings.RunInfo{IsInstall: true, Revision: 1, Now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)}
	r.request.Cluster = cmp.Or(l.cluster, currentCluster())
	err := r.renderInBundle(l.ctx)
	refusal, ok := errors.AsType[*document.Error](err)
	// A fault of the whole version or chart, such as a limit, is not one that a value would mend.
	if !ok || refusal.File == r.source.Version.Dir || refusal.File == r.source.Version.Chart || r.rendersWithDefaults(l.ctx) {
		return err
	}
	r.request.Lenient = true
	switch errLenient := r.renderInBundle(l.ctx); {
	case errLenient == nil:
		l.add(Note, refusal.Position, "your customer has to give a value: %s", refusal.Message)
	case errLenient.Error() == err.Error():
		return err
	default:
		l.add(Warning, refusal.Position, "your customer has to give a value: %s; the version is not checked, because without it %v; give an example with --set",
			refusal.Message, errLenient)
	}
	return nil
}

// rendersWithDefaults reports whether it is only the values given to lint that the chart refuses.
func (r *release) rendersWithDefaults(ctx context.Context) bool {
	if len(r.request.Values) == 0 {
		return false
	}
	req := r.request
	req.Settings = settings.Settings{}
	_, err := r.source.Render(ctx, req)
	return err == nil
}

// lacksValues reports whether blanks stand in the place of values that the operator is to give.
func (r *release) lacksValues() bool { return r.request.Lenient }

// renderInBundle renders, and names the chart's files by where the chart stands in the bundle.
func (r *release) renderInBundle(ctx context.Context) (err error) {
	if r.Release, err = r.source.Render(ctx, r.request); err != nil {
		r.Release = nil
		if fault, ok := errors.AsType[*document.Error](err); ok {
			return document.Position{File: r.inBundle(fault.File), Line: fault.Line}.Errorf("%s", fault.Message)
		}
		return err
	}
	for _, manifests := range [][]document.Manifest{r.Manifests, r.NotImages} {
		for i := range manifests {
			manifests[i].File = r.inBundle(manifests[i].File)
		}
	}
	return nil
}

// inBundle translates Helm's name for a file, which begins with the chart's name.
func (r *release) inBundle(file string) string {
	v := r.source.Version
	if r.source.Chart == nil {
		return file
	}
	inside, ok := strings.CutPrefix(file, r.source.Chart.Name+"/")
	if !ok || strings.HasPrefix(file, v.Dir) {
		return file
	}
	return path.Join(v.Chart, inside)
}

func (r *release) isFromChart(m document.Manifest) bool {
	return slices.ContainsFunc(r.source.Folders(), func(one *render.Source) bool {
		return one.Chart != nil && strings.HasPrefix(r.inBundle(m.File), one.Version.Chart+"/")
	})
}

func (r *release) withoutChart(manifests []document.Manifest) []document.Manifest {
	return slices.DeleteFunc(slices.Clone(manifests), r.isFromChart)
}

// currentCluster serves the stable built-in kinds. Helm's own stand-in lists no kinds, and versions
// that are long gone, so a chart that asks would choose those.
func currentCluster() *render.Cluster {
	served := []string{
		"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition",
		"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService",
	}
	for gvk := range clientscheme.Scheme.AllKnownTypes() {
		if isStable := strings.Trim(gvk.Version, "0123456789") == "v"; isStable {
			served = append(served, gvk.GroupVersion().String(), gvk.GroupVersion().String()+"/"+gvk.Kind)
		}
	}
	return &render.Cluster{Version: renderer.OfflineVersion, APIVersions: served}
}
