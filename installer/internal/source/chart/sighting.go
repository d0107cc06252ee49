package chart

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file turns a trace into the values that a chart needs, each with the places where it lands.

type place = generated.Place

// sighting is a value that the chart needs.
type sighting struct {
	// form is nil if the value is a call's own result.
	form *form
	// call is nil for a token.
	call     *traced
	family   generated.Family
	places   []place
	origin   generated.Origin
	isHidden bool
}

// place gives each form its places, in the order of the manifests.
func (t *trace) place(found map[layer][]generated.Hit) {
	layers := slices.AppendSeq(slices.Collect(maps.Keys(found)), maps.Keys(t.shortHits))
	slices.SortFunc(layers, func(a, b layer) int {
		return cmp.Or(a.manifest-b.manifest, strings.Compare(a.path, b.path), len(a.text)-len(b.text), strings.Compare(a.text, b.text))
	})
	t.tokens = nil
	for _, l := range slices.Compact(layers) {
		hits, forms := t.hitsIn(l, found)
		// A generated name is no part of a place.
		o := t.result.manifests[l.manifest].Object
		id := o.ID()
		inName, _ := t.hitsIn(layer{l.manifest, "/metadata/name", id.Name}, found)
		for _, hit := range slices.Backward(inName) {
			id.Name = id.Name[:hit.Start] + "*" + id.Name[hit.End:]
		}
		for i, at := range generated.PlacesOf(object.Place{Object: id, Path: l.path}, l.text, hits) {
			f := forms[hits[i].Start]
			if f.call == nil && len(f.places) == 0 {
				t.tokens = append(t.tokens, f)
			}
			f.places = append(f.places, at)
		}
	}
	for user, f := range t.arguments(generated.NewIndex(slices.Collect(maps.Keys(t.forms)))) {
		if f.isHidden {
			f.places = append(f.places, user.places()...)
		}
	}
}

// hitsIn also gives the form at the start of each hit.
func (t *trace) hitsIn(l layer, found map[layer][]generated.Hit) ([]generated.Hit, map[int]*form) {
	hits, forms := slices.Clone(found[l]), map[int]*form{}
	for _, short := range t.shortHits[l] {
		hits, forms[short.Start] = append(hits, short.Hit), short.form
	}
	for _, hit := range found[l] {
		forms[hit.Start] = t.forms[hit.Text]
	}
	return generated.Apart(hits), forms
}

// places are those of the call's own result.
func (c *traced) places() []place {
	var places []place
	for _, f := range c.forms {
		if f.parent == nil {
			places = append(places, f.places...)
		}
	}
	return places
}

// sightings lists the values in the order of their calls. A short draw that has left no trace has one without places.
func (t *trace) sightings(chart string) []*sighting {
	var all []*sighting
	calls := map[string]int{}
	for _, c := range t.calls {
		calls[c.origin.Site]++
	}
	for _, c := range t.calls {
		if calls[c.origin.Site] > 1 {
			c.origin.Site = ""
		}
		if !c.isFound() {
			for _, f := range c.forms {
				if f.isFound && !f.follows() {
					all = append(all, &sighting{form: f, call: c, family: generated.Text, places: sorted(f.places), origin: c.origin, isHidden: f.isHidden})
				}
			}
		}
		isSeen := slices.ContainsFunc(c.forms, func(f *form) bool { return f.isFound })
		if c.isFound() || !isSeen && c.isShort() {
			isOpen := slices.ContainsFunc(c.forms, func(f *form) bool { return f.parent == nil && f.isFound && !f.isHidden })
			all = append(all, &sighting{call: c, family: c.family(), places: sorted(c.places()), origin: c.origin, isHidden: !isOpen})
		}
	}
	for _, f := range t.tokens {
		all = append(all, &sighting{form: f, family: generated.Text, places: sorted(f.places), origin: generated.Origin{Files: []string{chart}}})
	}
	return all
}

func sorted(places []place) []place {
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(a.Object.Compare(b.Object), strings.Compare(a.Path, b.Path), strings.Compare(a.Headings+a.Lead+a.Names, b.Headings+b.Lead+b.Names))
	})
	return slices.Compact(places)
}
