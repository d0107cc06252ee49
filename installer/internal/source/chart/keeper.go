package chart

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file gives each call the value that was stored for the place where it lands.

// keyPrefix begins the keys of a chart's values among those that are generated once.
const keyPrefix = "davit/chart/"

// stored is a generated value with its key.
type stored struct {
	generated.Value
	key generated.Key
}

func storedIn(store generated.Store) []*stored {
	var all []*stored
	for _, key := range store.Keys() {
		if value := store.Values[key]; value.Family != generated.Named {
			all = append(all, &stored{value, key})
		}
	}
	slices.SortStableFunc(all, func(a, b *stored) int { return a.Rank - b.Rank })
	return all
}

// keeper answers the calls of the execution that counts.
type keeper struct {
	*prepared
	trace *trace
	// values holds the stored value of each call that has one, or is to.
	values map[callID]*stored
	// unpublished holds the CAs whose certificates no object has.
	unpublished map[string]bool
	made        map[generated.Key]generated.Value
	warnings    []renderer.Warning
}

func newKeeper(p *prepared, t *trace) *keeper {
	values := match(t.calls, storedIn(p.in.Generated), p.Version)
	return &keeper{prepared: p, trace: t, values: values, unpublished: map[string]bool{}, made: map[generated.Key]generated.Value{}}
}

func (k *keeper) answer(c call) (any, error) {
	traced := k.trace.byID[c.callID]
	if traced == nil || len(traced.places) == 0 {
		return k.trace.mark(c) // it lands nowhere, so no key is made for it
	}
	s := k.values[c.callID]
	if s == nil {
		s = k.newStored(c, traced.places)
		k.values[c.callID] = s
	}
	if s.Data == nil || !k.fits(s, c) {
		if err := k.generate(s, c); err != nil {
			return nil, err
		}
	}
	if s.Version != k.Version {
		s.Version, s.Places = k.Version, sorted(slices.Concat(s.Places, traced.places))
		k.made[s.key] = s.Value
	}
	if c.family() == generated.Authority && !traced.verbatim {
		k.unpublished[object.AsMap(s.Data).Str("Cert")] = true
	}
	if s.Subject != c.subject() {
		k.warnOfOtherNames(s)
	}
	return s.Data, nil
}

func (k *keeper) newStored(c call, places []place) *stored {
	s := &stored{Value: generated.Value{Family: c.family(), Places: places, Version: k.Version}}
	for ; ; s.Rank++ {
		s.key = generated.Key(fmt.Sprintf("%s%s/%s", keyPrefix, s.Family, object.Digest(places, s.Rank)[:16]))
		if _, isMade := k.made[s.key]; !isMade && !k.in.Generated.Has(s.key) {
			return s
		}
	}
}

func (k *keeper) generate(s *stored, c call) (err error) {
	if s.Family == generated.Signed && !certs.IsPair(c.signer().Cert, c.signer().Key) && k.isStoredAuthority(c.signer()) {
		return fmt.Errorf("a certificate for %s is to be signed by a CA whose key was not kept; make the CA anew with %s, naming an object that holds it",
			s.Places[0].Object, option.Regenerate.Is("KIND/NAME"))
	}
	if s.Data, err = c.generate(); err != nil {
		return err
	}
	if s.Data, err = values.Stored(s.Data); err != nil {
		return err
	}
	s.Subject = c.subject()
	k.made[s.key] = s.Value
	return nil
}

func (k *keeper) isStoredAuthority(ca certificate) bool {
	for _, s := range k.values {
		if s.Family == generated.Authority && object.AsMap(s.Data).Str("Cert") == ca.Cert {
			return true
		}
	}
	return false
}

// fits reports whether a stored value can still be the result of a call.
func (k *keeper) fits(s *stored, c call) bool {
	text, _ := s.Data.(string)
	switch s.Family {
	case generated.PasswordHash:
		return k.isHashOf(text, c.args[0].(string))
	case generated.PasswordLine:
		hash, sameUser := strings.CutPrefix(text, c.args[0].(string)+":")
		return sameUser && k.isHashOf(hash, c.args[1].(string))
	case generated.CipherText:
		plain, err := call{callID: callID{function: "decryptAES"}, args: []any{c.args[0], text}}.generateSafely()
		return err == nil && plain == c.args[1]
	case generated.Signed:
		// No one can tell who signed a certificate if the CA is nowhere to be seen, and an adopted one's is lost.
		return k.unpublished[c.signer().Cert] || certs.SignedBy(object.AsMap(s.Data).Str("Cert"), c.signer().Cert)
	case generated.Pick:
		_, isText := s.Data.(string)
		return isText == (c.function == "shuffle")
	default:
		return true
	}
}

// generateSafely turns a panic into an error: sprig's decryptAES panics on a wrong key.
func (c call) generateSafely() (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", c.function, cause)
		}
	}()
	return c.generate()
}

func (c *Chart) isHashOf(hash, password string) bool {
	return c.verified.Value([2]string{hash, password}, func() bool {
		return bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
	})
}

// subject is a digest of the names that a certificate is asked for, or "".
func (c call) subject() string {
	if c.family() != generated.Signed && c.family() != generated.SelfSigned {
		return ""
	}
	return object.Digest(c.args[:3]...)[:16]
}

func (k *keeper) warnOfOtherNames(s *stored) {
	w := renderer.Warning{Object: s.Places[0].Object, Text: "keeps a generated certificate that was made for other names than the chart now asks for"}
	if !slices.Contains(k.warnings, w) {
		k.warnings = append(k.warnings, w)
	}
}
