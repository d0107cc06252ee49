package chart

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file pairs the calls of a render with the stored values, by the places where they land.

type place = generated.Place

// placeAfter is the place of the value that follows a text, in which other generated values are masked.
func placeAfter(field object.Place, before string) place {
	digest := func(words string) string {
		if words = strings.TrimSpace(words); words == "" {
			return ""
		}
		return object.Digest(words)[:12]
	}
	context := object.ContextAfter(before)
	// A line may hold a whole list, whose earlier elements come and go.
	ownLead := context.Lead[strings.LastIndexAny(context.Lead, "{"+maskedValue)+1:]
	return place{Place: field, Headings: digest(context.Headings), Lead: digest(ownLead), Label: digest(context.Label())}
}

// likeness says whether a stored value's place is a call's, in one field. newVersion is set if the chart has changed since.
type likeness func(was, is place, newVersion bool) bool

// likenesses are tried in turn. Within one version of a chart, other headings or another label mean another password.
var likenesses = []likeness{
	func(was, is place, _ bool) bool { return was == is },
	func(was, is place, _ bool) bool { return was.Headings == is.Headings && was.Label == is.Label },
	func(was, is place, newVersion bool) bool { return newVersion && was.Label == is.Label },
	func(was, is place, newVersion bool) bool {
		return newVersion || was.IsWholeField() || is.IsWholeField()
	},
}

// match gives each call its stored value, if it has one.
func match(calls []*traced, unused []*stored, version string) map[callID]*stored {
	matched := map[callID]*stored{}
	for tier, alike := range likenesses {
		fits := func(s *stored, c *traced) bool {
			return matched[c.callID] == nil && s.Family == c.family() && slices.ContainsFunc(s.Places, func(was place) bool {
				return slices.ContainsFunc(c.places, func(is place) bool { return was.Place == is.Place && alike(was, is, s.Version != version) })
			})
		}
		for _, c := range calls {
			candidates := slices.DeleteFunc(slices.Clone(unused), func(s *stored) bool { return !fits(s, c) })
			if len(candidates) == 0 {
				continue
			}
			// Where places only resemble each other, their order tells nothing once one has come or gone.
			rivals := slices.DeleteFunc(slices.Clone(calls), func(other *traced) bool { return !fits(candidates[0], other) })
			if exact := tier == 0; exact || len(rivals) == len(candidates) {
				matched[c.callID] = candidates[0]
				unused = slices.DeleteFunc(unused, func(s *stored) bool { return s == candidates[0] })
			}
		}
	}
	return matched
}
