package generated

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file changes the values of a store.

// ToMakeAnew is the store whose next render draws some values again, and all the certificates that those have signed.
func (s Store) ToMakeAnew(keys ...Key) Store {
	blank := map[Key]Value{}
	for keys = slices.Clone(keys); len(keys) > 0; keys = keys[1:] {
		value, isThere := s.Values[keys[0]]
		if _, isDone := blank[keys[0]]; isThere && !isDone {
			keys = append(keys, s.SignedBy(value)...)
			value.Data, value.ByHand = nil, false
			blank[keys[0]] = value
		}
	}
	return s.With(blank)
}

// Recertifying is the store whose next render makes some certificates again. A chart's CA keeps its key, so that what it has
// signed stays valid. A CA that has lost its key is made anew when it has to sign.
func (s Store) Recertifying(keys ...Key) Store {
	kept := map[Key]Value{}
	var anew []Key
	for _, key := range keys {
		value := s.Values[key]
		if value.Family == Authority && value.CanSign() {
			value.Data = map[string]any{"Cert": "", "Key": object.AsMap(value.Data).Str("Key")}
			kept[key] = value
			continue
		}
		anew = append(anew, key)
		for other, authority := range s.Values {
			if value.IsSignedBy(authority) && !authority.CanSign() {
				anew = append(anew, other)
			}
		}
	}
	return s.With(kept).ToMakeAnew(anew...)
}

// SignedBy lists the certificates that a CA has signed.
func (s Store) SignedBy(authority Value) []Key {
	if cert := authority.Certificate(); cert == nil || !cert.IsCA {
		return nil
	}
	return slices.DeleteFunc(s.Keys(), func(key Key) bool { return !s.Values[key].IsSignedBy(authority) })
}

// ChangesIn lists the texts that a later state of the store has in place of this one's, which some objects hold.
func (s Store) ChangesIn(later Store, objects []object.Object) []Replacement {
	landings := s.Landings(objects...)
	var all []Replacement
	for _, key := range s.Keys() {
		for _, r := range s.Values[key].changesIn(later.Values[key]) {
			r.At = slices.Concat(landings[r.Old], r.At)
			all = append(all, r)
		}
	}
	return all
}

func (v Value) changesIn(later Value) []Replacement {
	var all []Replacement
	old, now := partsOf(v.Data), partsOf(later.Data)
	for _, path := range slices.Sorted(maps.Keys(old)) {
		if now[path] != old[path] && now[path] != "" && old[path] != "" {
			all = append(all, Replacement{Old: old[path], New: now[path], At: v.Fields()})
		}
	}
	return all
}

// Replacing is the store with the data that a later state has for its values, and with the replacements that lead there.
func (s Store) Replacing(later Store, replacements []Replacement) Store {
	changed := map[Key]Value{}
	for key, value := range s.Values {
		if now := later.Values[key]; now.Data != nil && !object.Equal(now.Data, value.Data) {
			changed[key] = now
		}
	}
	s.Replaced = slices.Concat(s.Replaced, replacements)
	return s.With(changed)
}

// Rotating is the store with the values that someone has put in the place of its own.
func (s Store) Rotating(rotations []Replacement) Store {
	if len(rotations) == 0 {
		return s
	}
	others := map[string]string{}
	for _, r := range rotations {
		others[r.Old] = r.New
	}
	rotated := map[Key]Value{}
	for key, value := range s.Values {
		value = value.WithTexts(others)
		value.ByHand = true
		rotated[key] = value
	}
	return s.Replacing(Store{Values: rotated}, rotations)
}

// Restoring is the store for the objects of an earlier revision. Its values stay, but for those that follow from that
// revision's settings: a hash, and a certificate for other names.
func (s Store) Restoring(earlier Store, now time.Time) Store {
	values := map[Key]Value{}
	var back []Replacement
	for key, was := range earlier.Values {
		value, isThere := s.Values[key]
		if !isThere {
			values[key] = was
			continue
		}
		isRenamed := was.Certificate() != nil && value.Certificate() != nil && !slices.Equal(certs.Names(was.Certificate()), certs.Names(value.Certificate()))
		switch {
		case value.ByHand || was.DrawnIn != value.DrawnIn:
		case isRenamed && now.Before(was.Certificate().NotAfter) && s.signerOf(was) == s.signerOf(value):
			back, value.Data = append(back, value.changesIn(was)...), was.Data
		case value.Family.IsDerived() && !s.hasReplaced(was):
			value.Data = was.Data
		}
		if was.Origin.Files != nil {
			value.Places, value.Rank, value.Origin = was.Places, was.Rank, was.Origin
		}
		value.Dropped = was.Dropped
		values[key] = value
	}
	for key, value := range s.Values {
		if !earlier.Has(key) && value.Family != Named {
			value.Dropped = true
			values[key] = value
		}
	}
	s.Replaced = slices.Concat(s.Replaced, back, s.consequencesUndone(earlier, back))
	return s.With(values).withOrphansSigned(earlier)
}

// withOrphansSigned has each CA sign the certificates that no object held when it was made anew.
func (s Store) withOrphansSigned(earlier Store) Store {
	for _, key := range earlier.Keys() {
		value := s.Values[key]
		if value.Family != Signed || value.ByHand || value.Dropped || value.Certificate() == nil || s.signerOf(value) != "" {
			continue
		}
		authority := object.AsMap(s.Values[earlier.signerOf(earlier.Values[key])].Data)
		cert, err := certs.SignedAnew(value.Certificate(), authority.Str("Cert"), authority.Str("Key"))
		if err != nil {
			continue // the store does not hold its CA, or not that one's key
		}
		signed := value
		signed.Data = object.AsMap(value.Data).With(cert, "Cert").Get()
		s = s.Replacing(Store{Values: map[Key]Value{key: signed}}, value.changesIn(signed))
	}
	return s
}

// consequencesUndone takes back the digests and the like of values that go back, unless another value has changed too.
func (s Store) consequencesUndone(earlier Store, back []Replacement) []Replacement {
	var undone []Replacement
	known := earlier.ByText()
	for _, r := range slices.Backward(s.Since(earlier)) {
		_, isValue := known[r.Old]
		goesBack := slices.ContainsFunc(back, func(b Replacement) bool { return b.New == r.Old })
		switch {
		case len(back) == 0 || isValue && !goesBack:
			return nil
		case !isValue:
			undone = append(undone, Replacement{Old: r.New, New: r.Old, At: r.At})
		}
	}
	return undone
}

// signerOf is "" if the store does not hold the CA.
func (s Store) signerOf(leaf Value) Key {
	for _, key := range s.Keys() {
		if leaf.IsSignedBy(s.Values[key]) {
			return key
		}
	}
	return ""
}

func (s Store) hasReplaced(v Value) bool {
	return slices.ContainsFunc(s.Replaced, func(r Replacement) bool { return slices.Contains(v.Texts(), r.Old) })
}

// Since lists the replacements that lead from an earlier state of the store to this one. A hash that has merely followed a given password is none.
func (s Store) Since(earlier Store) []Replacement {
	var all []Replacement
	for _, key := range earlier.Keys() {
		was, now := earlier.Values[key], s.Values[key]
		if !was.Family.IsDerived() {
			all = append(all, was.changesIn(now)...)
		}
	}
	return joined(s.Replaced[min(len(earlier.Replaced), len(s.Replaced)):], all)
}

var bcryptHash = regexp.MustCompile(`\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}`)

// HashesOf lists the values of a bundle's own templates that are password hashes of some others. A chart's follow by themselves.
func (s Store) HashesOf(keys []Key) []Key {
	return slices.DeleteFunc(s.Keys(), func(key Key) bool {
		text, _ := s.Values[key].Data.(string)
		hash := bcryptHash.FindString(strings.Join(Layers(text), " "))
		return s.Values[key].Family != Named || hash == "" || !slices.ContainsFunc(keys, func(password Key) bool {
			return bcrypt.CompareHashAndPassword([]byte(hash), fmt.Append(nil, s.Values[password].Data)) == nil
		})
	})
}
