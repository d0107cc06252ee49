package audit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file finds the generated values that would take the place of live ones. It knows nothing of how values are matched to
// their places: it only looks at which texts the objects hold, before and after.

// Change is an object before and after a run. Either may be nil.
type Change struct{ Live, After object.Object }

// Values is what the audit of generated values looks at.
type Values struct {
	// Changes has every object of the installation, written or not.
	Changes []Change
	// Earlier and Store are the generated values before and after the run. Asked are the replacements that the operator has asked for.
	Earlier, Store generated.Store
	Asked          []generated.Replacement
	// IsOtherSource is set if the templates have changed, and so may have renamed anything.
	IsOtherSource bool
}

// Displacement is a field that would get a new generated value in place of a live one.
type Displacement struct {
	At object.Place
	// Reader is set if the field is new, and a workload with claims would read it in place of another.
	Reader object.ID
}

type valueAudit struct {
	Values
	// known has each text's value, as it was if it was there before.
	known         map[string]generated.Value
	before, after map[object.Place][]string
	// liveText and afterText are the fields. wasLive and staysLive are the generated texts in any of them.
	liveText, afterText map[object.Place]string
	wasLive, staysLive  sets.Set[string]
	asked               sets.Set[string]
}

// Displacements lists the fields concerned, each once.
func Displacements(in Values) []Displacement {
	a := newValueAudit(in)
	var found []Displacement
	for at := range a.after {
		if a.displacesInField(at) {
			found = append(found, Displacement{At: at})
		}
	}
	if in.IsOtherSource {
		found = append(found, a.displacedInObjects()...)
	}
	for _, c := range in.Changes {
		if len(c.Live.Mounts()) > 0 && c.After != nil && !c.Live.Traits().RunsToCompletion {
			found = append(found, a.displacedForReader(c)...)
		}
	}
	slices.SortStableFunc(found, func(a, b Displacement) int { return generated.SecretsFirst(a.At, b.At) })
	return slices.CompactFunc(found, func(a, b Displacement) bool { return a.At == b.At })
}

func newValueAudit(in Values) *valueAudit {
	a := &valueAudit{Values: in, known: map[string]generated.Value{}, asked: sets.New[string]()}
	var sought []generated.Sought
	for _, store := range []generated.Store{in.Store, in.Earlier} {
		for _, value := range store.Values {
			// A hash follows its password, and a certificate its CA, which are audited themselves.
			if value.Family.IsDerived() || value.Family == generated.Signed {
				continue
			}
			sought = append(sought, value.Sought()...)
			for _, text := range value.Texts() {
				a.known[text] = value
			}
		}
	}
	for _, r := range in.Asked {
		a.asked.Insert(r.Old, r.New)
	}
	var live, after []object.Object
	for _, c := range in.Changes {
		live, after = append(live, c.Live), append(after, c.After)
	}
	search := generated.NewSearch(sought)
	a.liveText, a.afterText = generated.Fields(live...), generated.Fields(after...)
	a.before, a.wasLive = textsByField(search, a.liveText)
	a.after, a.staysLive = textsByField(search, a.afterText)
	return a
}

// textsByField passes over annotations, where a random text only makes pods roll.
func textsByField(search *generated.Search, fields map[object.Place]string) (map[object.Place][]string, sets.Set[string]) {
	byField, all := map[object.Place][]string{}, sets.New[string]()
	for at, text := range fields {
		if found := search.TextsIn(at, text); len(found) > 0 && !at.IsAnnotation() {
			byField[at] = found
			all.Insert(found...)
		}
	}
	return byField, all
}

// unasked lists the texts of some that others lack, and that the operator has not asked to come or go.
func (a *valueAudit) unasked(some []string, others sets.Set[string]) []string {
	return slices.DeleteFunc(slices.Clone(some), func(text string) bool { return others.Has(text) || a.asked.Has(text) })
}

func (a *valueAudit) displacesInField(at object.Place) bool {
	// In a text or a list, values shift. A key that holds no other is where a program expects one value, and no other.
	isOwnKey := generated.IsKey(at) && len(a.before[at]) == 1 && len(a.after[at]) == 1
	arrivals, departures := a.unasked(a.after[at], a.wasLive), a.unasked(a.before[at], a.staysLive)
	if isOwnKey {
		arrivals, departures = a.unasked(a.after[at], sets.New(a.before[at]...)), a.unasked(a.before[at], sets.New(a.after[at]...))
	}
	if len(arrivals) == 0 || a.liveText[at] == "" {
		return false
	}
	return a.succeeds(arrivals, departures) || a.dropsUnknownValue(at, arrivals)
}

// succeeds reports whether one of some values would take over from one of the others. That of a user who is added does not from that of one who is removed.
func (a *valueAudit) succeeds(arrivals, departures []string) bool {
	for _, arrival := range arrivals {
		for _, departure := range departures {
			now, was := a.known[arrival], a.known[departure]
			areOfTwoOwners := len(now.Origin.Owner) > 0 && len(was.Origin.Owner) > 0 && !slices.Equal(now.Origin.Owner, was.Origin.Owner)
			areOfTwoOwners = areOfTwoOwners || standsByName(now) && standsByName(was) && now.Places[0].Names != was.Places[0].Names
			sharePlace := slices.ContainsFunc(now.Places, func(at generated.Place) bool { return slices.Contains(was.Places, at) })
			if (!areOfTwoOwners || sharePlace) && now.Family == was.Family {
				return true
			}
		}
	}
	return false
}

// dropsUnknownValue reports whether a field loses a word as long as a value that it gains. Another tool may have drawn that.
func (a *valueAudit) dropsUnknownValue(at object.Place, arrivals []string) bool {
	lengths := sets.New[int]()
	for _, arrival := range arrivals {
		for _, word := range wordsIn(arrival) {
			lengths.Insert(len(word))
		}
	}
	staying := sets.New(wordsIn(generated.Layers(a.afterText[at])...)...)
	staying.Insert(wordsIn(a.before[at]...)...)
	plain := generated.Layers(a.liveText[at])
	if at.Object.Traits().HoldsSecrets && len(plain) > 1 {
		plain = plain[1:]
	}
	return slices.ContainsFunc(wordsIn(plain...), func(word string) bool {
		return lengths.Has(len(word)) && !staying.Has(word) && !a.asked.Has(word) && generated.IsDistinctive(word)
	})
}

func wordsIn(texts ...string) []string {
	return strings.FieldsFunc(strings.Join(texts, " "), generated.IsSign)
}

// displacedInObjects finds the objects that lose a value under one key, and gain one under another.
func (a *valueAudit) displacedInObjects() []Displacement {
	departures := map[object.ID][]string{}
	for at, texts := range a.before {
		departures[at.Object] = append(departures[at.Object], a.unasked(texts, a.staysLive)...)
	}
	var found []Displacement
	for at, texts := range a.after {
		if generated.IsKey(at) && a.succeeds(a.unasked(texts, a.wasLive), departures[at.Object]) {
			found = append(found, Displacement{At: at})
		}
	}
	return found
}

// displacedForReader finds the new values that a workload would read in place of others, on data that knows those.
func (a *valueAudit) displacedForReader(c Change) []Displacement {
	wasRead, isRead := inputsOf(c.Live, a.before), inputsOf(c.After, a.after)
	var departures []string
	stillRead := sets.New[string]()
	for _, at := range isRead {
		stillRead.Insert(a.after[at]...)
	}
	for _, at := range wasRead {
		departures = append(departures, a.unasked(a.before[at], stillRead)...)
	}
	var found []Displacement
	for slot, at := range isRead {
		arrivals := a.unasked(a.after[at], a.wasLive)
		earlier, hadSlot := wasRead[slot]
		isRedirected := hadSlot && earlier != at && earlier.Object.Traits().HoldsSecrets && !slices.ContainsFunc(a.before[earlier], a.asked.Has)
		if len(arrivals) > 0 && (isRedirected || a.IsOtherSource && a.succeeds(arrivals, departures)) {
			found = append(found, Displacement{At: at, Reader: c.Live.ID()})
		}
	}
	return found
}

// inputsOf maps each variable of a workload that comes from a key, and each key with a generated value that it reads otherwise, to that key.
func inputsOf(workload object.Object, holders map[object.Place][]string) map[string]object.Place {
	inputs := map[string]object.Place{}
	for _, reading := range workload.Readings() {
		for at := range holders {
			if key, isKey := strings.CutPrefix(at.Path, "/data/"); isKey && at.Object == reading.Of && reading.Covers(key) {
				inputs["key "+key] = at
			}
		}
	}
	for _, container := range workload.Containers() {
		for _, variable := range container.Maps("env") {
			if from := variable.Map("valueFrom", "secretKeyRef"); from != nil {
				secret := object.NewID(object.Secret, workload.Namespace(), from.Str("name"))
				inputs[container.Str("name")+"/"+variable.Str("name")] = object.Place{Object: secret, Path: "/data/" + from.Str("key")}
			}
		}
	}
	return inputs
}

// standsByName reports whether the text around a value says whose it is.
func standsByName(v generated.Value) bool { return len(v.Places) > 0 && v.Places[0].Names != "" }
