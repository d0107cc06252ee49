package delivery

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file finds the values that turn a part of an application on.

// toggle is a switch that is off, and the values with which it is on.
type toggle struct {
	key    string
	values object.Object
}

func switchesOf(source *render.Source, req render.Request) []toggle {
	parts, _ := source.Parts(req) // the same request has rendered
	var all []toggle
	for _, p := range parts {
		all = append(all, switchesIn(p, req.Values)...)
	}
	for _, c := range source.Version.Components {
		isIt := func(p render.Part) bool { return p.Component == c.Name }
		if slices.ContainsFunc(parts, isIt) {
			continue
		}
		on := req
		on.Values = render.SwitchedOn(req.Values, source.Version, c.Name)
		all = append(all, toggle{values.Key{product.Key, c.Name, "enabled"}.String(), on.Values})
		if parts, err := source.Parts(on); err == nil {
			all = append(all, switchesIn(parts[slices.IndexFunc(parts, isIt)], on.Values)...)
		}
	}
	return all
}

// switchesIn lists those of one part. Each comes by itself, and together with the switches above it if any of them is off.
func switchesIn(p render.Part, given object.Object) []toggle {
	effective, place := p.Config(), renderer.Input{Component: p.Component}.ValuesKey()
	var keys []values.Key
	if p.Chart != nil {
		effective, keys = values.Overlay(p.Chart.Defaults(), effective), p.Chart.Switches()
	}
	for _, name := range p.Files.Templated {
		text, _ := p.Version.Bundle.ReadText(name) // it has rendered
		keys = append(keys, values.SwitchesIn(text)...)
	}
	keys = append(keys, slices.DeleteFunc(values.Leaves(effective), func(key values.Key) bool { return !strings.HasSuffix(strings.ToLower(key[len(key)-1]), "enabled") })...)
	slices.SortFunc(keys, slices.Compare)
	var all []toggle
	for _, key := range slices.CompactFunc(keys, slices.Equal) {
		if isOff := effective.Get(key...) == false || effective.Get(key...) == nil; !isOff {
			continue
		}
		alone := toggle{slices.Concat(place, key).String(), values.Overlay(given, nil).With(true, slices.Concat(place, key)...)}
		withParents := alone
		for depth := range len(key) - 1 {
			if above := append(slices.Clone(key[:depth]), "enabled"); effective.Get(above...) == false {
				withParents.values = withParents.values.With(true, slices.Concat(place, above)...)
			}
		}
		all = append(all, alone)
		if !object.Equal(withParents.values, alone.values) {
			all = append(all, withParents)
		}
	}
	return all
}
