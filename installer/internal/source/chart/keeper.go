package chart

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file answers the calls of the execution that counts, with the stored values or with new ones.

// keyPrefix begins the keys of a chart's values among those that are generated once.
const keyPrefix = "davit/chart/"

type keeper struct {
	*prepared
	trace *trace
	// results holds the value of each call that returns one. Any other returns its scaffold.
	results map[callID]*stored
	// swaps holds the value for the text of each changed form and token, and swap puts them all in a text.
	swaps map[string]*stored
	swap  *generated.Substitution
	// kept are the values of this render, and draws those of the store after it.
	kept  []*stored
	draws map[string]any
	// undrawn are the tokens that are new.
	undrawn []*stored
	// unpublished holds the CAs whose certificates no object has.
	unpublished map[string]bool
	outdated    []generated.Key
}

func newKeeper(p *prepared, t *trace) *keeper {
	k := &keeper{prepared: p, trace: t, results: map[callID]*stored{}, swaps: map[string]*stored{}, draws: map[string]any{}, unpublished: map[string]bool{}}
	maps.Copy(k.draws, p.in.Generated.Draws)
	sightings := t.sightings(p.surveyed().whole)
	pairs, taken := match(sightings, k.storedValues()), sets.KeySet(p.in.Generated.Values)
	ranks := map[string]int{}
	for _, s := range sightings {
		value := pairs[s]
		if value == nil && len(s.places) == 0 {
			continue
		}
		value = cmp.Or(value, &stored{Value: generated.Value{Family: s.family, Component: p.in.Component}})
		if len(s.places) > 0 {
			where := object.Digest(s.places)
			value.Places, value.Origin, value.Rank = s.places, s.origin, ranks[where]
			ranks[where]++
		}
		if value.key == "" {
			value.key = newKey(value.Value, taken)
		}
		k.assign(s, value)
	}
	for _, c := range t.calls {
		k.keepDraw(c)
	}
	return k
}

// drawTokens makes the new ones, and then has all texts swapped for their values. What the installation's seed gives may have been
// given before, so they come from a trace with another.
func (k *keeper) drawTokens(ctx context.Context) error {
	const attempts = 3
	for attempt := 0; len(k.undrawn) > 0 && k.in.Generated.HasSeed() && attempt < attempts; attempt++ {
		other, err := k.prepared.trace(ctx, rand.Text(), nil)
		if err != nil {
			return err
		}
		texts := map[string][]string{}
		for _, token := range other.tokens {
			where := object.Digest(sorted(token.places))
			texts[where] = append(texts[where], token.text)
		}
		k.undrawn = slices.DeleteFunc(k.undrawn, func(value *stored) bool {
			drawn := texts[object.Digest(value.Places)]
			if value.Rank < len(drawn) {
				value.Data = drawn[value.Rank]
			}
			return value.Rank < len(drawn)
		})
	}
	var replacements []generated.Replacement
	for text, value := range k.swaps {
		replacements = append(replacements, generated.Replacement{Old: text, New: fmt.Sprint(value.Data), IsUnmistakable: true})
	}
	k.swap = generated.NewSubstitution(replacements)
	return nil
}

// storedValues is the chart's values, those of one place in their order.
func (k *keeper) storedValues() []*stored {
	store := k.in.Generated
	// A chart that reads a value back draws none for it, and yet has not let go of it.
	inUse := store.Landings(slices.Concat(k.lookedUp, objectsOf(k.trace.result.manifests))...)
	switchedOn := sets.New[string]()
	for _, c := range k.trace.calls {
		switchedOn.Insert(c.origin.Switch)
	}
	var all []*stored
	for _, key := range store.Keys() {
		value := store.Values[key]
		if !k.isOwn(value) {
			continue
		}
		hasChanged := !k.surveyed().contents.HasAll(value.Origin.Files...) || value.Origin.Files == nil && value.DrawnIn != k.Version
		isStillThere := k.surveyed().switches.Has(value.Origin.Switch)
		isSwitchedOff := isStillThere && !switchedOn.Has(value.Origin.Switch)
		isWanted := !isSwitchedOff && (!value.Dropped || isStillThere)
		all = append(all, &stored{value, key, hasChanged && isWanted && len(inUse.Of(value)) == 0})
	}
	slices.SortStableFunc(all, func(a, b *stored) int { return a.Rank - b.Rank })
	return all
}

func (k *keeper) isOwn(value generated.Value) bool {
	return value.Family != generated.Named && value.Component == k.in.Component
}

// newKey goes by the places, so that the two halves of an installation choose the same.
func newKey(value generated.Value, taken sets.Set[generated.Key]) generated.Key {
	for rank := value.Rank; ; rank++ {
		key := generated.Key(fmt.Sprintf("%s%s/%s", keyPrefix, path.Join(value.Component, string(value.Family)), object.Digest(value.Places, rank)[:16]))
		if !taken.Has(key) {
			taken.Insert(key)
			return key
		}
	}
}

func (k *keeper) assign(s *sighting, value *stored) {
	value.Dropped, k.kept = false, append(k.kept, value)
	isNew := value.Data == nil && !k.in.Generated.Has(value.key)
	takesOverDraw := isNew && s.call != nil && s.call.isReplayed && !isMarker(fmt.Sprint(s.call.scaffold))
	if s.form == nil {
		k.results[s.call.callID] = value
		if takesOverDraw {
			value.Data = s.call.scaffold
		}
		return
	}
	switch {
	case takesOverDraw:
		value.Data = s.form.text
	case value.Data == nil && s.call == nil:
		value.Data, k.undrawn = s.form.otherText(), append(k.undrawn, value)
	case value.Data == nil:
		draw, _ := s.call.newScaffold(rand.Text(), 0) // it has worked once
		value.Data = s.form.of(fmt.Sprint(draw))
	case value.DrawnIn != "":
		value.Data = s.form.of(fmt.Sprint(value.Data))
	}
	value.DrawnIn, k.swaps[s.form.text] = "", value
}

// keepDraw stores a scaffold that may have some effect, so that it has the same one next time.
func (k *keeper) keepDraw(c *traced) {
	isSeen := slices.ContainsFunc(c.forms, func(f *form) bool { return f.isFound })
	if isSeen {
		delete(k.draws, c.String())
	} else if k.results[c.callID] == nil && (c.isShort() || k.trace.hasResidue) {
		k.draws[c.String()] = c.scaffold
	}
}

func (k *keeper) answer(c call) (any, error) {
	traced, value := k.trace.byID[c.callID], k.results[c.callID]
	switch {
	case traced == nil:
		return k.unforeseen(c)
	case value == nil:
		return traced.scaffold, nil
	}
	for i, arg := range c.args {
		if text, isText := arg.(string); isText {
			c.args[i] = k.swap.InText(object.Place{}, text)
		}
	}
	if !value.isComplete() || !k.fits(value, c) {
		if err := k.generate(value, c, traced); err != nil {
			return nil, err
		}
	}
	isPublished := slices.ContainsFunc(traced.forms, func(f *form) bool { return f.isFound && !f.isHidden })
	if c.family() == generated.Authority && !isPublished {
		k.unpublished[object.AsMap(value.Data).Str("Cert")] = true
	}
	if isOutdated(value.Value, c) && !slices.Contains(k.outdated, value.key) {
		k.outdated = append(k.outdated, value.key)
	}
	return value.Data, nil
}

// unforeseen answers a call that the templates make only because of what another has returned.
func (k *keeper) unforeseen(c call) (value any, err error) {
	if k.draws[c.String()] == nil {
		k.draws[c.String()], err = c.generate()
	}
	return k.draws[c.String()], err
}

// change has a changer see the kept values, and return one where it would return the scaffold of one.
func (k *keeper) change(c change) string {
	if c.isHash() {
		c.text = k.swap.InText(object.Place{}, c.text)
	} else if value := k.swaps[c.text]; value != nil && k.trace.forms[c.text].call == nil {
		c.text = fmt.Sprint(value.Data)
	}
	made := c.apply(c.text)
	if value := k.swaps[made]; value != nil {
		return fmt.Sprint(value.Data)
	}
	return made
}

// finish puts the tokens in a result, and returns the store after it.
func (k *keeper) finish(r result) (result, generated.Store) {
	if len(k.trace.tokens) > 0 {
		r.manifests, r.notes = slices.Clone(r.manifests), k.swap.InText(object.Place{}, r.notes)
		for i, m := range r.manifests {
			r.manifests[i].Object = k.swap.In(m.Object)
		}
	}
	values := map[generated.Key]generated.Value{}
	for key, value := range k.in.Generated.Values {
		value.Dropped = value.Dropped || k.isOwn(value)
		values[key] = value
	}
	for _, value := range k.kept {
		if value.Data != nil {
			values[value.key] = value.Value
		}
	}
	store := k.in.Generated.With(values)
	store.Draws = k.draws
	if len(store.Values)+len(store.Draws) > 0 && len(k.trace.calls) > 0 {
		store.Seed = k.trace.seed
	}
	return r, store
}
