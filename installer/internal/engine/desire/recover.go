package desire

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file reads a chart's generated values back from live objects. They stand in any field,
// and often inside a text.

// differingText is one field as it is rendered, and as it is live.
type differingText struct {
	at             object.Place
	rendered, live string
}

// differingTexts lists those of Secrets first, which are the likeliest to hold a value alone.
func differingTexts(manifests []object.Object, seen snapshot.Objects) []differingText {
	var live []object.Object
	for _, manifest := range manifests {
		if o := seen[manifest.ID()].Live; o != nil {
			live = append(live, o.With(nil, "metadata", "managedFields").With(nil, "status"))
		}
	}
	if len(live) == 0 {
		return nil
	}
	var found []differingText
	liveAt := leavesOf(live)
	for at, value := range leavesOf(manifests) {
		rendered, _ := value.(string)
		if other, _ := liveAt[at].(string); other != "" && other != rendered {
			found = append(found, differingText{at, rendered, other})
		}
	}
	order := func(d differingText) string { return fmt.Sprint(!d.at.Object.Traits().HoldsSecrets, d.at) }
	slices.SortFunc(found, func(a, b differingText) int { return strings.Compare(order(a), order(b)) })
	return found
}

// liveCounterpart is what stands live where a generated value was rendered, or "".
func liveCounterpart(texts []differingText, value string) string {
	word := strings.TrimSpace(value) // a template may trim a certificate
	for _, d := range texts {
		for rendered, live := d.rendered, d.live; rendered != "" && live != "" && word != ""; rendered, live = object.Unbase64(rendered), object.Unbase64(live) {
			// A template that has changed the value's case does the same to what is read back.
			for _, spelled := range []string{word, strings.ToLower(word), strings.ToUpper(word)} {
				if found := inPlaceOf(spelled, rendered, live); found != "" && utf8.ValidString(found) {
					return strings.Replace(value, word, found, 1)
				}
			}
		}
	}
	return ""
}

// minEmbedded is the length below which a value may be part of a text by chance.
const minEmbedded = 8

// inPlaceOf goes by the whole text around the word, or else by what leads up to it, if only one place of the live text fits that.
func inPlaceOf(word, rendered, live string) string {
	before, after, holds := strings.Cut(rendered, word)
	if !holds || len(word) < minEmbedded && rendered != word {
		return ""
	}
	mayHaveLines := strings.Contains(word, "\n") || rendered == word
	if found := between(live, before, after); found != "" && (mayHaveLines || !strings.Contains(found, "\n")) {
		return found
	}
	context := object.ContextAfter(before)
	if strings.Contains(word, "\n") || strings.TrimSpace(context.Lead) == "" {
		return ""
	}
	for _, lead := range []string{context.Lead, context.Label()} {
		if found := wordsAfter(live, lead, context.Headings, after); len(found) == 1 {
			return found[0]
		}
	}
	return ""
}

// wordsAfter lists what follows a lead under some headings, up to the end of the line or the first character of rest.
func wordsAfter(text, lead, headings, rest string) []string {
	var found []string
	for at := 0; strings.Contains(text[at:], lead); {
		at += strings.Index(text[at:], lead) + len(lead)
		context := object.ContextAfter(text[:at])
		if context.Headings != headings || context.Lead != lead && context.Label() != lead {
			continue
		}
		word, _, _ := strings.Cut(text[at:], "\n")
		// A password may itself hold the character that ends it.
		if ownLine, _, _ := strings.Cut(rest, "\n"); strings.HasSuffix(word, ownLine) {
			word = strings.TrimSuffix(word, ownLine)
		} else {
			word, _, _ = strings.Cut(word, ownLine[:1])
		}
		found = append(found, word)
	}
	return slices.Compact(found)
}

func between(text, before, after string) string {
	rest, hasBefore := strings.CutPrefix(text, before)
	middle, hasAfter := strings.CutSuffix(rest, after)
	if !hasBefore || !hasAfter {
		return ""
	}
	return middle
}

// leavesOf leaves out CRDs, which are large and hold no generated values of their own.
func leavesOf(objects []object.Object) map[object.Place]any {
	all := map[object.Place]any{}
	for _, o := range objects {
		if o.Type() == object.CRD {
			o = o.With(nil, "spec", "versions")
		}
		maps.Insert(all, o.Leaves())
	}
	return all
}
