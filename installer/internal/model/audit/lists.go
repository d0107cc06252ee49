package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

func (at place) listLosses(s states) []Loss {
	if !slices.ContainsFunc(slices.Concat(object.AsList(s.base), object.AsList(s.edited)), isMap) {
		return at.wordLosses(s)
	}
	base, edited, after := at.index(s.base), at.index(s.edited), at.index(s.after)
	next, oldValues := at.index(s.next), at.index(s.oldValues)
	originals, addedByBundle, results := base.except(edited), next.except(base), after.except(base)

	var found []Loss
	for _, element := range edited.except(base).except(after).elements {
		original := originals.nearest(element)
		known := original
		if known == nil {
			known = element
		}
		isNew := original == nil || at.nameOf(original) != at.nameOf(element)
		if isNew {
			// Under another name it may be a new element, so what it lacks was not removed.
			original = onlyFieldsOf(element, original)
		}
		state := states{base: original, edited: element, next: next.nearest(known), oldValues: oldValues.nearest(known)}
		namesakes := after.named(element)
		lost := at.element(element).fewestLosses(state, namesakes, results.elements)
		if isNew && len(namesakes) == 0 {
			lost = at.element(element).asOne(element, lost)
		}
		found = append(found, lost...)
	}
	for _, element := range originals.elements {
		if hasReturned(element, edited, addedByBundle, after) {
			byValue := !object.Equal(oldValues.nearest(element), next.nearest(element))
			found = append(found, Loss{Path: at.element(element).path, ByValue: byValue})
		}
	}
	return found
}

// asOne makes one loss of those of an element's fields, which holds all that is needed to add the element again.
func (at place) asOne(element any, parts []Loss) []Loss {
	if len(parts) == 0 {
		return nil
	}
	byValue := !slices.ContainsFunc(parts, func(part Loss) bool { return !part.ByValue })
	return []Loss{{Path: at.path, Value: element, ByValue: byValue}}
}

// onlyFieldsOf is v without the fields, at any depth, that the model lacks.
func onlyFieldsOf(model, v any) any {
	if !isMap(model) || !isMap(v) {
		return v
	}
	kept := map[string]any{}
	for key, value := range object.AsMap(v) {
		if counterpart := object.AsMap(model)[key]; counterpart != nil {
			kept[key] = onlyFieldsOf(counterpart, value)
		}
	}
	return kept
}

// fewestLosses looks for an edited element in the result: among its namesakes or, if it has none
// because the bundle has renamed it, among all that the run changes.
func (at place) fewestLosses(s states, namesakes, changed []any) []Loss {
	fewest := at.losses(s)
	for _, s.after = range namesakes {
		if found := at.losses(s); len(found) <= len(fewest) {
			fewest = found
		}
	}
	if len(namesakes) > 0 {
		return fewest
	}
	for _, s.after = range changed {
		if len(at.losses(s)) == 0 {
			return nil
		}
	}
	return fewest
}

// hasReturned reports whether an element of the base that the operator removed is in the result.
func hasReturned(element any, edited, addedByBundle, after list) bool {
	if edited.at.nameOf(element) != "" {
		return len(edited.named(element)) == 0 && len(after.named(element)) > 0
	}
	text := spell(element)
	return after.counts[text] > edited.counts[text]+addedByBundle.counts[text]
}

// wordLosses audits a list of scalars, such as a command line.
func (at place) wordLosses(s states) []Loss {
	words := sequences{spellAll(s.base), spellAll(s.edited), spellAll(s.next), spellAll(s.oldValues), spellAll(s.after)}
	added, removed := words.undone()
	if len(added)+len(removed) == 0 {
		return nil
	}
	return []Loss{{Path: at.path, Value: s.edited, ByValue: words.explainedByValues(added, removed)}}
}

func spell(v any) string { return string(object.JSON(v)) }

func spellAll(v any) []string {
	var texts []string
	for _, element := range object.AsList(v) {
		texts = append(texts, spell(element))
	}
	return texts
}

// nameFields are the fields by which people know an element, the likeliest first.
var nameFields = []string{"alert", "record", "path", "host", "id"}

// firstNameFields come before even a list's declared keys. A mount goes by its path, because
// its name is its volume's, which several mounts may share.
var firstNameFields = []string{"mountPath", "name"}

// nameOf is what an element of the list at this place is known by, or "".
func (at place) nameOf(v any) string {
	element := object.AsMap(v)
	for _, field := range slices.Concat(firstNameFields, at.shape.OrUnknown().Keys, nameFields) {
		if element[field] != nil {
			return strings.TrimSpace(fmt.Sprint(element[field]))
		}
	}
	return element.Name()
}

func (at place) element(v any) place {
	next := place{path: at.path, shape: at.shape.Elem()}
	if name := at.nameOf(v); name != "" {
		next.path += "[" + name + "]"
	}
	return next
}

// list is a list's elements, indexed by content and by name.
type list struct {
	at       place
	elements []any
	texts    []string
	counts   counts
	byName   map[string][]any
}

func (at place) index(v any) list { return at.newList(object.AsList(v), spellAll(v)) }

func (at place) newList(elements []any, texts []string) list {
	l := list{at: at, elements: elements, texts: texts, counts: count(texts), byName: map[string][]any{}}
	for _, element := range elements {
		if name := at.nameOf(element); name != "" {
			l.byName[name] = append(l.byName[name], element)
		}
	}
	return l
}

// except is the elements that the other list does not have, or has less often.
func (l list) except(other list) list {
	var elements []any
	var texts []string
	seen := counts{}
	for i, text := range l.texts {
		if seen[text]++; seen[text] > other.counts[text] {
			elements, texts = append(elements, l.elements[i]), append(texts, text)
		}
	}
	return l.at.newList(elements, texts)
}

func (l list) named(element any) []any { return l.byName[l.at.nameOf(element)] }

// nearest is the namesake, or else the element, that has most in common with the given one.
// It is nil if none has anything in common with it.
func (l list) nearest(element any) any {
	if l.counts[spell(element)] > 0 {
		return element
	}
	candidates := l.named(element)
	if len(candidates) == 0 {
		candidates = l.elements
	}
	var best any
	most := 0
	for _, candidate := range candidates {
		if n := inCommon(element, candidate); n > most {
			best, most = candidate, n
		}
	}
	return best
}

// inCommon counts the scalars that two values have at the same places.
func inCommon(a, b any) int {
	n := 0
	for key, value := range object.AsMap(a) {
		n += inCommon(value, object.AsMap(b)[key])
	}
	for i, value := range object.AsList(a) {
		if others := object.AsList(b); i < len(others) {
			n += inCommon(value, others[i])
		}
	}
	if size(a) == 0 && object.Equal(a, b) {
		n++
	}
	return n
}
