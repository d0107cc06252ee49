package chart

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file gives each call the value that was stored for the place where it lands.

// keyPrefix begins the keys of a chart's values among those that are generated once.
const keyPrefix = "davit/chart/"

// stored is a generated value. It is part of the record's format.
type stored struct {
	Family family `json:"family"`
	Value  any    `json:"value"`
	// Places are where it has landed, and Rank tells apart the values that share them all.
	Places []place `json:"places"`
	Rank   int     `json:"rank,omitempty"`
	// Version is that of the chart which last used it.
	Version string `json:"version"`
	// Subject is a digest of the names that a certificate was made for.
	Subject string `json:"subject,omitempty"`

	key string
}

func storedIn(once object.Object) []*stored {
	var all []*stored
	for _, key := range object.Keys(once) {
		s := &stored{key: key}
		if Made(key) && json.Unmarshal(object.JSON(once[key]), s) == nil {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b *stored) int { return a.Rank - b.Rank })
	return all
}

// KeysOf lists the generated values that have landed in an object. One that a manifest left without a namespace counts in any.
func KeysOf(once object.Object, id object.ID) []string {
	var keys []string
	for _, s := range storedIn(once) {
		if slices.ContainsFunc(s.Places, func(at place) bool { return at.Object.Type() == id.Type() && at.Object.Name == id.Name }) {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// Made reports whether a key among the generated values is a chart's.
func Made(key string) bool { return strings.HasPrefix(key, keyPrefix) }

// PathOfValue leads to the value that a key stands for, without what a chart stores beside it.
func PathOfValue(key string) []string {
	if Made(key) {
		return []string{key, "value"}
	}
	return []string{key}
}

// IsDerived reports whether a key holds a value that follows its input, as a hash follows its password.
func IsDerived(key string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(key, keyPrefix), "/")
	return Made(key) && family(name).isDerived()
}

// keeper answers the calls of the execution that counts.
type keeper struct {
	*prepared
	trace *trace
	// values holds the stored value of each call that has one, or is to.
	values map[callID]*stored
	// unpublished holds the CAs whose certificates no object has.
	unpublished map[string]bool
	made        object.Object
	warnings    []renderer.Warning
}

func newKeeper(p *prepared, t *trace) *keeper {
	values := match(t.calls, storedIn(p.in.Once), p.Version)
	return &keeper{prepared: p, trace: t, values: values, unpublished: map[string]bool{}, made: object.Object{}}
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
	if s.Value == nil || !k.fits(s, c) {
		if err := k.generate(s, c); err != nil {
			return nil, err
		}
	}
	if s.Version != k.Version {
		s.Version, s.Places = k.Version, sorted(slices.Concat(s.Places, traced.places))
		if err := k.store(s); err != nil {
			return nil, err
		}
	}
	if c.family() == authority && !traced.verbatim {
		k.unpublished[object.AsMap(s.Value).Str("Cert")] = true
	}
	if s.Subject != c.subject() {
		k.warnOfOtherNames(s)
	}
	return s.Value, nil
}

func (k *keeper) newStored(c call, places []place) *stored {
	s := &stored{Family: c.family(), Places: places, Version: k.Version}
	for ; ; s.Rank++ {
		s.key = fmt.Sprintf("%s%s/%s", keyPrefix, s.Family, object.Digest(places, s.Rank)[:16])
		if k.in.Once[s.key] == nil && k.made[s.key] == nil {
			return s
		}
	}
}

func (k *keeper) generate(s *stored, c call) (err error) {
	if s.Family == signed && !certs.IsPair(c.signer().Cert, c.signer().Key) && k.isStoredAuthority(c.signer()) {
		return fmt.Errorf("a certificate for %s is to be signed by a CA whose key was not kept; make the CA anew with %s, naming an object that holds it",
			s.Places[0].Object, option.Regenerate.Is("KIND/NAME"))
	}
	if s.Value, err = c.generate(); err != nil {
		return err
	}
	if s.Value, err = values.Stored(s.Value); err != nil {
		return err
	}
	s.Subject = c.subject()
	return k.store(s)
}

func (k *keeper) store(s *stored) (err error) {
	k.made[s.key], err = values.Stored(s)
	return err
}

func (k *keeper) isStoredAuthority(ca certificate) bool {
	for _, s := range k.values {
		if s.Family == authority && object.AsMap(s.Value).Str("Cert") == ca.Cert {
			return true
		}
	}
	return false
}

// fits reports whether a stored value can still be the result of a call.
func (k *keeper) fits(s *stored, c call) bool {
	text, _ := s.Value.(string)
	switch s.Family {
	case passwordHash:
		return k.isHashOf(text, c.args[0].(string))
	case passwordLine:
		hash, sameUser := strings.CutPrefix(text, c.args[0].(string)+":")
		return sameUser && k.isHashOf(hash, c.args[1].(string))
	case cipherText:
		plain, err := call{callID: callID{function: "decryptAES"}, args: []any{c.args[0], text}}.generateSafely()
		return err == nil && plain == c.args[1]
	case signed:
		// No one can tell who signed a certificate if the CA is nowhere to be seen, and an adopted one's is lost.
		return k.unpublished[c.signer().Cert] || certs.SignedBy(object.AsMap(s.Value).Str("Cert"), c.signer().Cert)
	case randomPick:
		_, isText := s.Value.(string)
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
	if c.family() != signed && c.family() != selfSigned {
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
