package object

import (
	"encoding/base64"
	"slices"
	"strings"
)

// Masked stands for a Secret's value.
const Masked = "***"

// shortestMasked keeps a value such as "1" or "on" from blotting out other text.
const shortestMasked = 4

// Mask hides the values of Secrets wherever they stand in a text, plain or in base64.
type Mask struct{ replacer *strings.Replacer }

// NewMask makes a mask for the values of some Secrets, or of patches to them.
func NewMask(secrets ...Object) Mask {
	var values []string
	for _, secret := range secrets {
		for key := range secret.Map("data") {
			plain, _ := base64.StdEncoding.DecodeString(secret.Str("data", key))
			values = append(values, secret.Str("data", key), string(plain), strings.TrimSpace(string(plain)))
		}
		for key := range secret.Map("stringData") {
			plain := secret.Str("stringData", key)
			values = append(values, plain, strings.TrimSpace(plain), base64.StdEncoding.EncodeToString([]byte(plain)))
		}
	}
	// The longest goes first, or one value inside another would leave the rest of that one showing.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range values {
		if len(value) >= shortestMasked {
			pairs = append(pairs, value, Masked)
		}
	}
	return Mask{strings.NewReplacer(pairs...)}
}

// Hide is the text without the values. The zero Mask hides nothing.
func (m Mask) Hide(text string) string {
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}
