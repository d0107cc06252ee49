package chart

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file finds out where each generated value lands. The order of calls cannot tell, since it
// shifts whenever a value, a lookup or a new version switches one of them on or off.

// traced is a call, and where its value lands.
type traced struct {
	call
	marker any
	places []place
	// verbatim is set if the value stands in its places as it is, or in base64.
	verbatim bool
}

// trace is an execution in which each call has returned a marker.
type trace struct {
	result result
	calls  []*traced
	byID   map[callID]*traced
	salt   string
}

func (t *trace) anyLands() bool {
	return slices.ContainsFunc(t.calls, func(c *traced) bool { return len(c.places) > 0 })
}

func (p *prepared) trace(ctx context.Context) (t *trace, err error) {
	t = &trace{byID: map[callID]*traced{}, salt: rand.Text()}
	if t.result, err = p.execute(ctx, t.mark); err != nil || len(t.calls) == 0 {
		return t, err
	}
	texts := t.texts(t.result)
	var untraced []*traced
	for _, c := range t.calls {
		c.places = t.search(texts, c)
		if c.verbatim = len(c.places) > 0; !c.verbatim {
			untraced = append(untraced, c)
		}
	}
	p.probe(ctx, t, texts, untraced)
	for _, c := range untraced {
		if len(c.places) == 0 && c.hasFewResults() {
			c.places = []place{c.ownPlace()}
		}
	}
	return t, context.Cause(ctx)
}

// ownPlace stands for a place that cannot be found.
func (id callID) ownPlace() place { return place{Place: object.Place{Path: id.String()}} }

func (t *trace) mark(c call) (any, error) {
	known := t.byID[c.callID]
	if known != nil && c.hasRandomMarker() {
		return known.marker, nil
	}
	marker, err := c.newMarker(t.salt)
	if known == nil && err == nil {
		t.byID[c.callID] = &traced{call: c, marker: marker}
		t.calls = append(t.calls, t.byID[c.callID])
	}
	return marker, err
}

func (c call) hasRandomMarker() bool {
	return c.family() == generated.Text || c.family() == generated.Pick
}

const markerLabel = "DAVIT MARKER"

func isMarker(text string) bool { return strings.Contains(text, markerLabel) }

// newMarker makes a value that costs nothing, and looks enough like the real value for templates to treat it
// alike. It follows the call's arguments, so that a probe shows what is made from what.
func (c call) newMarker(salt string) (any, error) {
	if c.hasRandomMarker() {
		return c.generate()
	}
	unique := func(part string) string { return object.Digest(salt, part, c.String(), c.args) }
	block := func(part string) string {
		return fmt.Sprintf("-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", markerLabel, unique(part))
	}
	switch f := c.family(); {
	case f.IsCertificate():
		return certificate{Cert: block("cert"), Key: block("key")}, nil
	case f == generated.PrivateKey:
		return block("key"), nil
	case f == generated.PasswordLine:
		return fmt.Sprintf("%s:$2a$10$%s", c.args[0], unique("")), nil
	}
	return unique(""), nil
}

// minSearched is the length below which a marker might be found by chance.
const minSearched = 8

// words are the texts by which a marker is found.
func (c *traced) words() []string {
	var words []string
	switch marker := c.marker.(type) {
	case certificate:
		words = []string{marker.Cert, marker.Key}
	case string:
		words = []string{marker}
	}
	for i, word := range words {
		if isMarker(word) {
			words[i] = strings.Split(word, "\n")[1] // the lines around it may be indented
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < minSearched || c.family() == generated.Pick })
}

func (c *traced) hasFewResults() bool { return len(c.words()) == 0 }

const maskedValue = "\x00"

// mask hides all markers, which differ from trace to trace.
func (t *trace) mask() *strings.Replacer {
	var pairs []string
	for _, c := range t.calls {
		for _, word := range c.words() {
			pairs = append(pairs, word, maskedValue)
		}
	}
	return strings.NewReplacer(pairs...)
}

// texts is every value of the objects, by place. A generated name is no part of a place.
func (t *trace) texts(r result) map[object.Place]string {
	all, mask := map[object.Place]string{}, t.mask()
	for _, o := range objectsOf(r.manifests) {
		for at, value := range o.Leaves() {
			at.Object.Name = strings.ReplaceAll(mask.Replace(at.Object.Name), maskedValue, "*")
			all[at] += fmt.Sprint(value)
		}
	}
	return all
}

func (t *trace) search(texts map[object.Place]string, c *traced) []place {
	var found []place
	for _, word := range c.words() {
		for at, text := range texts {
			if plain, holds := object.DecodedWith(text, word); holds {
				before, _, _ := strings.Cut(openingLine.ReplaceAllString(plain, ""), word)
				found = append(found, placeAfter(at, t.mask().Replace(before)))
			}
		}
	}
	return sorted(found)
}

// openingLine begins a marker for a certificate or a key.
var openingLine = regexp.MustCompile(`-----BEGIN ` + markerLabel + `-----(\s|\\n)*`)

// placeOfChange is the place of the word in which two texts begin to differ.
func (t *trace) placeOfChange(at object.Place, text, other string) place {
	if at.Object.Traits().HoldsSecrets && strings.HasPrefix(at.Path, "/data/") {
		text, other = object.Unbase64(text), object.Unbase64(other)
	}
	same := 0
	for same < min(len(text), len(other)) && text[same] == other[same] {
		same++
	}
	before := strings.TrimRightFunc(text[:same], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '+' || r == '/' })
	return placeAfter(at, t.mask().Replace(before))
}

// probe finds the places of values that templates transform, by changing their markers and seeing what follows.
func (p *prepared) probe(ctx context.Context, t *trace, texts map[object.Place]string, calls []*traced) {
	if len(calls) == 0 {
		return
	}
	changed, ok := p.placesOf(ctx, t, texts, calls)
	switch {
	case ok && len(changed) == 0:
	case len(calls) > 1:
		p.probe(ctx, t, texts, calls[:len(calls)/2])
		p.probe(ctx, t, texts, calls[len(calls)/2:])
	case ok:
		calls[0].places = changed
	default:
		calls[0].places = []place{calls[0].ownPlace()}
	}
}

func (p *prepared) placesOf(ctx context.Context, t *trace, texts map[object.Place]string, calls []*traced) (changed []place, ok bool) {
	others := map[callID]any{}
	for _, c := range calls {
		others[c.callID] = c.otherMarker()
	}
	result, err := p.execute(ctx, func(c call) (any, error) {
		if other, probed := others[c.callID]; probed {
			return other, nil
		}
		if known := t.byID[c.callID]; known != nil && c.hasRandomMarker() {
			return known.marker, nil
		}
		return c.newMarker(t.salt)
	})
	if err != nil {
		return nil, false
	}
	now := t.texts(result)
	for at := range maps.Keys(texts) {
		if text, stays := now[at]; stays && text != texts[at] {
			changed = append(changed, t.placeOfChange(at, texts[at], text))
		}
	}
	// A checksum follows every value of a file, and so tells none from another.
	if own := slices.DeleteFunc(slices.Clone(changed), place.IsAnnotation); len(own) > 0 {
		changed = own
	}
	// What moves with the value, as an object that is named after it, has no place to go by.
	moved := slices.ContainsFunc(slices.Collect(maps.Keys(now)), func(at object.Place) bool { _, was := texts[at]; return !was })
	inNotes := len(changed) == 0 && result.notes != t.result.notes
	return sorted(changed), !inNotes && (len(changed) > 0 || !moved)
}

func (c *traced) otherMarker() (other any) {
	const attempts = 20
	for range attempts {
		if other, _ = c.newMarker(rand.Text()); other != c.marker {
			break
		}
	}
	return other
}

func sorted(places []place) []place {
	slices.SortFunc(places, func(a, b place) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return slices.Compact(places)
}
