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
)

// This file says whether a stored value can still be the result of a call, and makes it anew if it cannot.

// isComplete is false while a value is to be made anew. A CA may then have kept its key.
func (s *stored) isComplete() bool {
	return s.Data != nil && (!s.Family.IsCertificate() || object.AsMap(s.Data).Str("Cert") != "")
}

func (k *keeper) fits(s *stored, c call) bool {
	text, isText := s.Data.(string)
	switch {
	case s.ByHand && s.Family != generated.Pick:
		return true
	case s.Family == generated.PasswordHash:
		return k.isHashOf(text, c.args[0].(string))
	case s.Family == generated.PasswordLine:
		hash, sameUser := strings.CutPrefix(text, c.args[0].(string)+":")
		return sameUser && k.isHashOf(hash, c.args[1].(string))
	case s.Family == generated.CipherText:
		plain, err := call{callID: callID{function: "decryptAES"}, args: []any{c.args[0], text}}.generateSafely()
		return err == nil && plain == c.args[1]
	case s.Family == generated.Signed:
		// No one can tell who signed a certificate if the CA is nowhere to be seen, and an adopted one's is lost.
		return k.unpublished[c.signer().Cert] || certs.SignedBy(object.AsMap(s.Data).Str("Cert"), c.signer().Cert)
	case s.Family == generated.Pick:
		return isText == (c.function == "shuffle")
	}
	return true
}

func (k *keeper) generate(s *stored, c call, traced *traced) (err error) {
	if s.Family == generated.Signed && !certs.IsPair(c.signer().Cert, c.signer().Key) && k.isStoredAuthority(c.signer()) {
		return fmt.Errorf("a certificate for %s is to be signed by a CA whose key was not kept; make the CA anew with %s, naming an object that holds it",
			s.Places[0].Object, option.Regenerate.Is("KIND/NAME"))
	}
	// Under its old key, a renewed CA still vouches for the certificates that running pods have.
	if key := object.AsMap(s.Data).Str("Key"); c.function == "genCA" && key != "" {
		c.function, c.args = "genCAWithKey", append(slices.Clip(c.args), key)
	}
	if s.Data, err = c.generate(); err != nil {
		return err
	}
	if text, isText := s.Data.(string); isText && c.isCheap() && len(traced.forms) > 0 {
		s.Data = traced.forms[0].of(text)
	}
	s.DrawnIn, s.ByHand = "", false
	return nil
}

func (k *keeper) isStoredAuthority(ca certificate) bool {
	return slices.ContainsFunc(k.kept, func(s *stored) bool {
		return s.Family == generated.Authority && object.AsMap(s.Data).Str("Cert") == ca.Cert
	})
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

// isOutdated reports whether a certificate was made for other names, or with another key, than a call asks for.
func isOutdated(value generated.Value, c call) bool {
	cert := value.Certificate()
	if cert == nil || value.ByHand {
		return false
	}
	if strings.HasSuffix(c.function, "WithKey") && !certs.IsPair(object.AsMap(value.Data).Str("Cert"), c.args[len(c.args)-1].(string)) {
		return true
	}
	if c.family() == generated.Authority {
		return false // its name is all that it has, and nothing checks that
	}
	return !slices.Equal(certs.Names(cert), certs.AsNames(c.args[0].(string), c.args[1].([]any), c.args[2].([]any)))
}
