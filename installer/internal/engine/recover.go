package engine

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/engine/plan"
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
func differingTexts(manifests []object.Object, seen map[object.ID]plan.Observed) []differingText {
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
			if found := inPlaceOf(word, rendered, live); found != "" && utf8.ValidString(found) {
				return strings.Replace(value, word, found, 1)
			}
		}
	}
	return ""
}

// minEmbedded is the length below which a value may be part of a text by chance.
const minEmbedded = 8

// inPlaceOf goes by the whole text around the word, or else by its line if only one live line fits that.
func inPlaceOf(word, rendered, live string) string {
	before, after, holds := strings.Cut(rendered, word)
	if !holds || len(word) < minEmbedded && rendered != word {
		return ""
	}
	if found := between(live, before, after); found != "" {
		return found
	}
	before, after = before[strings.LastIndex(before, "\n")+1:], strings.SplitN(after, "\n", 2)[0]
	var candidates []string
	for line := range strings.SplitSeq(live, "\n") {
		if found := between(line, before, after); found != "" {
			candidates = append(candidates, found)
		}
	}
	if candidates = slices.Compact(candidates); len(candidates) != 1 || strings.Contains(word, "\n") {
		return ""
	}
	return candidates[0]
}

func between(text, before, after string) string {
	rest, hasBefore := strings.CutPrefix(text, before)
	middle, hasAfter := strings.CutSuffix(rest, after)
	if !hasBefore || !hasAfter {
		return ""
	}
	return middle
}
