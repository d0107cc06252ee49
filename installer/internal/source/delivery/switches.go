package delivery

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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
	isRead := sets.New[string]()
	for _, key := range keys {
		isRead.Insert(key.String())
	}
	keys = append(keys, values.Leaves(effective)...)
	slices.SortFunc(keys, slices.Compare)
	var all []toggle
	for _, key := range slices.CompactFunc(keys, slices.Equal) {
		for _, on := range turnedOn(effective.Get(key...), isRead.Has(key.String()) || isNamedLikeSwitch(key)) {
			alone := toggle{slices.Concat(place, key).String() + on.path, values.Overlay(given, nil).With(on.value, slices.Concat(place, key)...)}
			withParents := alone
			for depth := range len(key) - 1 {
				above := append(slices.Clone(key[:depth]), "enabled")
				if effective.Get(above...) == false {
					withParents.values = withParents.values.With(true, slices.Concat(place, above)...)
				}
			}
			all = append(all, alone)
			if !object.Equal(withParents.values, alone.values) {
				all = append(all, withParents)
			}
		}
	}
	return all
}

// variant is a value with one switch on: itself, or the one at a path inside it.
type variant struct {
	path  string
	value any
}

func isNamedLikeSwitch(key values.Key) bool {
	return strings.HasSuffix(strings.ToLower(key[len(key)-1]), "enabled")
}

// turnedOn has a variant for each switch that is off in a value. A list is given whole, so it has one for each switch in its items.
func turnedOn(value any, isSwitch bool) []variant {
	var all []variant
	for i, item := range object.AsList(value) {
		for _, key := range values.Leaves(object.AsMap(item)) {
			for _, on := range turnedOn(object.AsMap(item).Get(key...), isNamedLikeSwitch(key)) {
				list := slices.Clone(object.AsList(value))
				list[i] = object.AsMap(item).With(on.value, key...).Get()
				all = append(all, variant{fmt.Sprintf("[%d].%s%s", i, key, on.path), list})
			}
		}
	}
	switch {
	case !isSwitch:
		return all
	case value == "false":
		return []variant{{value: "true"}}
	case value == false || value == nil || value == "":
		return []variant{{value: true}}
	}
	return all
}
