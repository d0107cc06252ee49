package generated

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file compares two renders that differ only in their random draws.

// Span is a stretch of one render's text that is different in the other. Its Text is the first's.
type Span struct {
	Hit
	Other string
}

// Differences lists the spans of a field, and the layer of its text that they are in.
func Differences(at object.Place, text, other string) (layer string, spans []Span) {
	mayBeShort := IsKey(at) && at.Object.Traits().HoldsSecrets
	for ; mayBeShort || len(text) >= MinLength; mayBeShort = false {
		plain, otherPlain := object.Unbase64(text), object.Unbase64(other)
		if !isText(plain) || !isText(otherPlain) {
			break
		}
		text, other = plain, otherPlain
	}
	return text, spansOf(text, other, 0, "\n", " \t\r\"',;:@&()[]{}<>")
}

// spansOf compares part by part, at each set of separators in turn, as long as both texts have the same ones.
func spansOf(text, other string, offset int, separators ...string) []Span {
	if text == other {
		return nil
	}
	if len(separators) == 0 {
		return []Span{differingWords(text, other, offset)}
	}
	parts, ends := splitAt(text, separators[0])
	otherParts, otherEnds := splitAt(other, separators[0])
	if ends != otherEnds {
		return []Span{differingWords(text, other, offset)}
	}
	var spans []Span
	for i, part := range parts {
		spans = append(spans, spansOf(part, otherParts[i], offset, separators[1:]...)...)
		offset += len(part) + 1
	}
	return spans
}

func splitAt(text, separators string) (parts []string, ends string) {
	var found []byte
	for strings.ContainsAny(text, separators) {
		end := strings.IndexAny(text, separators)
		parts, found, text = append(parts, text[:end]), append(found, text[end]), text[end+1:]
	}
	return append(parts, text), string(found)
}

// differingWords leaves out the words with which both texts begin and end. Two random texts may share a character or two, so those do not count.
func differingWords(text, other string, offset int) Span {
	const shortestShared = 3
	start, tail, length := 0, 0, min(len(text), len(other))
	for i := 0; i < length && text[i] == other[i]; i++ {
		if !isAlphanumeric(text[i]) && text[i] < utf8.RuneSelf && i+1 >= shortestShared {
			start = i + 1
		}
	}
	for i := 1; i <= length-start && text[len(text)-i] == other[len(other)-i]; i++ {
		if c := text[len(text)-i]; !isAlphanumeric(c) && c < utf8.RuneSelf && i >= shortestShared {
			tail = i
		}
	}
	return Span{Hit{offset + start, offset + len(text) - tail, text[start : len(text)-tail]}, other[start : len(other)-tail]}
}

// Consequences lists what else changes in some objects when generated values do, such as a hash or a checksum of them.
func Consequences(before, after []object.Object, replacements []Replacement) []Replacement {
	direct, now := NewSubstitution(replacements), Fields(after...)
	var all []Replacement
	for at, text := range Fields(before...) {
		other, stays := now[at]
		if !stays || text == other {
			continue
		}
		_, spans := Differences(at, direct.InText(at, text), other)
		for _, span := range spans {
			if len(span.Text) >= MinLength && span.Other != "" {
				all = append(all, Replacement{Old: span.Text, New: span.Other, At: []object.Place{at}})
			}
		}
	}
	slices.SortFunc(all, func(a, b Replacement) int {
		return cmp.Or(strings.Compare(a.Old, b.Old), SecretsFirst(a.At[0], b.At[0]))
	})
	return all
}

// ConsequencesOfRotations is Consequences for texts that a person has chosen, and that a template may escape.
func ConsequencesOfRotations(before, after []object.Object, rotations []Replacement) []Replacement {
	direct := NewSubstitution(rotations)
	all := slices.DeleteFunc(Consequences(before, after, nil), func(r Replacement) bool {
		isPartOfOne := slices.ContainsFunc(rotations, func(rotation Replacement) bool { return rotation.Old != r.Old && strings.Contains(rotation.Old, r.Old) })
		return isPartOfOne || direct.InText(r.At[0], r.Old) == r.New
	})
	for i, r := range all {
		all[i].OnlyAt = slices.ContainsFunc(rotations, func(rotation Replacement) bool { return rotation.Old == r.Old })
	}
	return all
}
