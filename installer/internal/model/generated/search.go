package generated

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/davit/davit/installer/internal/model/object"
)

// Search finds generated texts in objects. One that could be there by chance counts only in the fields that are known to hold it.
type Search struct {
	distinctive *Index
	// modest holds the other texts by field. Those under the zero field count wherever they are all of a Secret's or a ConfigMap's value.
	modest map[field][]string
}

// field is a place, whatever namespace its manifest has left open.
type field struct {
	kind       object.Type
	name, path string
}

func fieldOf(at object.Place) field { return field{at.Object.Type(), at.Object.Name, at.Path} }

// Sought is a text, and the fields that are known to hold it.
type Sought struct {
	Text string
	At   []object.Place
	// IsUnmistakable has it count anywhere, if it is long enough at all.
	IsUnmistakable bool
}

// NewSearch makes a search for some texts.
func NewSearch(all []Sought) *Search {
	s := &Search{modest: map[field][]string{}}
	var distinctive []string
	for _, sought := range all {
		if sought.IsUnmistakable || IsDistinctive(sought.Text) {
			distinctive = append(distinctive, sought.Text)
			continue
		}
		for _, at := range sought.At {
			s.modest[fieldOf(at)] = append(s.modest[fieldOf(at)], sought.Text)
		}
		if len(sought.At) == 0 {
			s.modest[field{}] = append(s.modest[field{}], sought.Text)
		}
	}
	s.distinctive = NewIndex(distinctive)
	return s
}

// IsDistinctive reports whether a text means the same wherever it stands. A password such as "postgres" does not.
func IsDistinctive(text string) bool {
	const longerThanWords = 12
	isWord := !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLower(r) })
	return len(text) >= longerThanWords || len(text) >= MinLength && !isWord
}

// IsSign matches what stands between words: anything but a letter or a digit.
func IsSign(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// Search is for all the values of the store.
func (s Store) Search() *Search { return s.SearchWith(nil) }

// SearchWith is also for the texts that some replacements have done away with.
func (s Store) SearchWith(replacements []Replacement) *Search {
	var all []Sought
	for _, value := range s.Values {
		all = append(all, value.Sought()...)
	}
	for _, r := range replacements {
		all = append(all, Sought{Text: r.Old, At: r.At})
	}
	return NewSearch(all)
}

// Sought lists the value's texts for a search.
func (v Value) Sought() []Sought {
	var all []Sought
	for _, text := range v.Texts() {
		all = append(all, Sought{Text: text, At: v.Fields()})
	}
	return all
}

// in lists the hits in one layer of a field.
func (s *Search) in(at object.Place, layer string) []Hit {
	hits := s.distinctive.In(layer)
	for _, text := range s.modest[fieldOf(at)] {
		if start, isThere := onlyWordAt(layer, text); isThere {
			hits = append(hits, Hit{start, start + len(text), text})
		}
	}
	if IsKey(at) && slices.Contains(s.modest[field{}], layer) {
		hits = append(hits, Hit{0, len(layer), layer})
	}
	return Apart(hits)
}

// IsKey reports whether a place is a value of a Secret or a ConfigMap.
func IsKey(at object.Place) bool {
	return strings.HasPrefix(at.Path, "/data/") && at.Object.Traits().HoldsKeys
}

// onlyWordAt finds a word that stands in a text once.
func onlyWordAt(text, word string) (start int, isThere bool) {
	count := 0
	for from := 0; word != "" && strings.Contains(text[from:], word); from += len(word) {
		from += strings.Index(text[from:], word)
		end := from + len(word)
		isInsideWord := from > 0 && isAlphanumeric(text[from-1]) || end < len(text) && isAlphanumeric(text[end])
		if !isInsideWord {
			start, count = from, count+1
		}
	}
	return start, count == 1
}

// TextsIn lists the texts that a field holds, in base64 too.
func (s *Search) TextsIn(at object.Place, text string) []string {
	var found []string
	for _, layer := range Layers(text) {
		for _, hit := range s.in(at, layer) {
			found = append(found, hit.Text)
		}
	}
	return found
}

// Landings maps each text that some objects hold to the fields that do, those of Secrets first.
type Landings map[string][]object.Place

// Landings searches some objects.
func (s *Search) Landings(objects ...object.Object) Landings {
	landings := Landings{}
	for at, text := range Fields(objects...) {
		for _, found := range s.TextsIn(at, text) {
			landings[found] = append(landings[found], at)
		}
	}
	for text, places := range landings {
		slices.SortFunc(places, SecretsFirst)
		landings[text] = slices.Compact(places)
	}
	return landings
}

// SecretsFirst orders places. A Secret is the likeliest to be a value's home, and not only to trust or to quote it.
func SecretsFirst(a, b object.Place) int {
	rank := func(at object.Place) int {
		if at.Object.Traits().HoldsSecrets {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), a.Object.Compare(b.Object), strings.Compare(a.Path, b.Path))
}

// Of lists the fields that hold any part of a value.
func (l Landings) Of(v Value) []object.Place {
	var places []object.Place
	for _, text := range v.Texts() {
		places = append(places, l[text]...)
	}
	slices.SortFunc(places, SecretsFirst)
	return slices.Compact(places)
}

// Landings is where the store's values stand in some objects.
func (s Store) Landings(objects ...object.Object) Landings {
	if len(s.Values) == 0 {
		return nil
	}
	return s.Search().Landings(objects...)
}
