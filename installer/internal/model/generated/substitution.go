package generated

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
)

// Replacement says that one generated text has taken the place of another.
type Replacement struct {
	Old string `json:"old"`
	New string `json:"new"`
	// At are the fields that held the old one.
	At []object.Place `json:"at,omitempty"`
	// OnlyAt is set if the new one is spelled so in those fields alone, as a password is when it is escaped for a URL.
	OnlyAt bool `json:"onlyAt,omitempty"`
	// IsUnmistakable is set if the old one has just been drawn, and so is no word even if it looks like one.
	IsUnmistakable bool `json:"-"`
}

// Substitution makes replacements in objects, also inside texts and in base64.
type Substitution struct {
	search *Search
	final  map[string]string
	// spelled goes before final, in the fields that it has.
	spelled map[string]map[field]string
}

// NewSubstitution takes replacements in the order in which they were made. It is nil, and changes nothing, if there are none.
func NewSubstitution(replacements []Replacement) *Substitution {
	if len(replacements) == 0 {
		return nil
	}
	s := &Substitution{final: map[string]string{}, spelled: map[string]map[field]string{}}
	var sought []Sought
	for _, r := range slices.Backward(replacements) {
		sought = append(sought, Sought{r.Old, r.At, r.IsUnmistakable})
		if !r.OnlyAt {
			s.final[r.Old], s.spelled[r.Old] = cmp.Or(s.final[r.New], r.New), union(s.spelled[r.New], s.spelled[r.Old])
			continue
		}
		for _, at := range r.At {
			s.spelled[r.Old] = union(s.spelled[r.Old], map[field]string{fieldOf(at): s.textFor(at, r.New)})
		}
	}
	s.search = NewSearch(sought)
	return s
}

func (s *Substitution) textFor(at object.Place, text string) string {
	return cmp.Or(s.spelled[text][fieldOf(at)], s.final[text], text)
}

// InText is a field's text after the replacements.
func (s *Substitution) InText(at object.Place, text string) string {
	if s == nil {
		return text
	}
	return rewriteLayers(text, func(layer string) string {
		return replaceHits(layer, s.search.in(at, layer), func(hit Hit) string { return laidOutLike(layer[hit.Start:hit.End], s.textFor(at, hit.Text)) })
	})
}

// In is an object after the replacements.
func (s *Substitution) In(o object.Object) object.Object {
	if s == nil || o == nil {
		return o
	}
	changed := map[object.Place]string{}
	for at, text := range Fields(o) {
		if other := s.InText(at, text); other != text {
			changed[at] = other
		}
	}
	return WithFields(o, changed)
}

// WithFields is an object with other texts in some of its fields.
func WithFields(o object.Object, texts map[object.Place]string) object.Object {
	if len(texts) == 0 {
		return o
	}
	return o.WithLeaves(func(at object.Place, leaf any) any {
		if text, changes := texts[at]; changes {
			return likeLeaf(leaf, text)
		}
		return leaf
	})
}

// Rebased is a manifest with each replacement made that a live object shows already, so that none of them counts as an edit.
func Rebased(manifest, live object.Object, replacements []Replacement) object.Object {
	if len(replacements) == 0 || manifest == nil || live == nil {
		return manifest
	}
	changed, liveFields := map[object.Place]string{}, Fields(live)
	for at, text := range Fields(manifest) {
		if liveFields[at] == text || liveFields[at] == "" {
			continue
		}
		var sought []Sought
		successors := map[string]string{}
		for _, r := range replacements {
			if r.OnlyAt && !slices.Contains(r.At, at) {
				continue
			}
			sought, successors[r.Old] = append(sought, Sought{Text: r.Old, At: r.At}, Sought{Text: r.New, At: r.At}), r.New
		}
		search := NewSearch(sought)
		isLive := sets.New(search.TextsIn(at, liveFields[at])...)
		var made []Replacement
		for _, old := range search.TextsIn(at, text) {
			now := old
			for steps := 0; steps < len(replacements) && now != "" && !isLive.Has(now); steps++ {
				now = successors[now]
			}
			if now != old && isLive.Has(now) {
				made = append(made, Replacement{Old: old, New: now, At: []object.Place{at}})
			}
		}
		if len(made) > 0 {
			changed[at] = NewSubstitution(made).InText(at, text)
		}
	}
	return WithFields(manifest, changed)
}
