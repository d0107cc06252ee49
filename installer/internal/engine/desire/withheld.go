package desire

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file keeps out the objects that a site has taken out of a Helm release, as a post-renderer does.

// findWithheldObjects gives the goal a patch that deletes each, which is remembered like any other. It reports whether there are any.
func (d *Desirer) findWithheldObjects(draft Desired) bool {
	var patches []object.Object
	for component, release := range d.Goal.Imports {
		if !release.OnlyTakesOver || release.HasFailedUpgrade || !d.rendersAsHelmDid(component) {
			continue
		}
		for _, o := range withheldFrom(release, draft, component) {
			patch := object.Object{"apiVersion": o["apiVersion"], "kind": o["kind"], "$patch": "delete"}.With(o.Name(), "metadata", "name")
			patches = append(patches, patch)
			f := finding.Notice(code.NotAdopted, o.ID(), "is in the chart and not in Helm's release, so a remembered patch leaves it out")
			d.withheld = append(d.withheld, f.WithRemedy("if you want it, give your values again with %s", option.ResetValues))
		}
	}
	if len(patches) == 0 {
		return false
	}
	slices.SortFunc(patches, func(a, b object.Object) int { return a.ID().Compare(b.ID()) })
	d.Goal.Settings = request.Request{Settings: settings.Settings{Origins: settings.Origins{Patches: patches}}}.Over(d.Goal.Settings)
	return true
}

// rendersAsHelmDid is false if the vendor lays defaults of its own over a part's chart, which may switch an object on.
func (d *Desirer) rendersAsHelmDid(component string) bool {
	parts, _ := d.Source.Parts(d.rendering().Request) // the same request has rendered
	return slices.ContainsFunc(parts, func(p render.Part) bool { return p.Component == component && p.Files.Values == "" })
}

// withheldFrom leaves out what a chart may render now and not have then: for an API that has come since, for what it
// looks up, or under another name.
func withheldFrom(release Import, draft Desired, component string) []object.Object {
	named := func(o object.Object) object.ID { return object.NewID(o.Type(), "", o.Name()) }
	ours, helms, unmatched := sets.New[object.ID](), sets.New[object.ID](), map[object.Type][]string{}
	for _, o := range draft.Objects {
		ours.Insert(named(o))
	}
	for _, o := range release.Manifests {
		helms.Insert(named(o))
		if !ours.Has(named(o)) {
			unmatched[o.Type()] = append(unmatched[o.Type()], o.Name())
		}
	}
	chart := draft.Chart
	if i := slices.IndexFunc(draft.Components, func(c record.Component) bool { return c.Name == component }); i >= 0 {
		chart = draft.Components[i].Chart
	}
	looksUp := draft.ReadsCluster || draft.MayRenderOtherwise()
	return slices.DeleteFunc(slices.Clone(draft.Objects), func(o object.Object) bool {
		id := o.ID()
		isOfTemplates := draft.ComponentOf[id] == component && !slices.Contains(chart.Beside, id) && !o.IsHook() && !id.IsCRD() && !id.IsNamespace()
		mayBeRenamed := slices.ContainsFunc(unmatched[o.Type()], func(name string) bool { return len(name) == len(id.Name) || strings.Contains(name, id.Name) })
		mayHaveCome := o.Traits().Custom || mayBeRenamed || looksUp && !o.Traits().Replicated
		return !isOfTemplates || helms.Has(named(o)) || mayHaveCome
	})
}
