package generated

import (
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about the values of a version that has several charts.

// OnlyFor is the store in which the values of all but some components count as dropped.
func (s Store) OnlyFor(isOn func(component string) bool) Store {
	dropped := map[Key]Value{}
	for key, value := range s.Values {
		if value.Family != Named && !value.Dropped && !isOn(value.Component) {
			value.Dropped = true
			dropped[key] = value
		}
	}
	return s.With(dropped)
}

// Transferred is the store in which each value that a render has dropped belongs to the component that has drawn a new one for its place.
// So it follows its object from one chart to another. hasAny is false if there is no such value.
func (s Store) Transferred(rendered Store) (_ Store, hasAny bool) {
	type home struct {
		family Family
		at     object.Place
	}
	heirs := map[home]string{}
	for _, value := range rendered.NewerThan(s).Values {
		for _, at := range value.Fields() {
			heirs[home{value.Family, fieldWithoutNamespace(at)}] = value.Component
		}
	}
	moved := map[Key]Value{}
	for key, value := range s.Values {
		for _, at := range value.Fields() {
			heir, isDrawnAgain := heirs[home{value.Family, fieldWithoutNamespace(at)}]
			if isDrawnAgain && heir != value.Component && !value.Dropped && rendered.Values[key].Dropped {
				value.Component = heir
				moved[key] = value
			}
		}
	}
	return s.With(moved), len(moved) > 0
}

func fieldWithoutNamespace(at object.Place) object.Place {
	at.Object.Namespace = ""
	return at
}
