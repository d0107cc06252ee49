package generated

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// Family is a kind of value. A stored value serves any template function of its family.
type Family string

// The families.
const (
	// Named is whatever a bundle's own template has passed to the function once. The other families are a chart's.
	Named Family = "named"
	Text  Family = "text"
	// Pick has so few results that a marker may leave no trace.
	Pick       Family = "pick"
	PrivateKey Family = "key"
	Authority  Family = "ca"
	SelfSigned Family = "self-signed"
	Signed     Family = "signed"
	// These three are made from their arguments, and stay as long as they fit them.
	PasswordHash Family = "bcrypt"
	PasswordLine Family = "htpasswd"
	CipherText   Family = "aes"
)

// IsCertificate reports whether a value is a certificate with its key.
func (f Family) IsCertificate() bool { return f == Authority || f == SelfSigned || f == Signed }

// IsDerived reports whether a value follows its input, as a hash follows its password.
func (f Family) IsDerived() bool { return f == PasswordHash || f == PasswordLine || f == CipherText }

// Value is one generated value.
type Value struct {
	Family Family `json:"family"`
	// Data is plain JSON.
	Data any `json:"value"`
	// Places are where a chart's value has landed, and Rank tells apart the values that share them all.
	Places []Place `json:"places,omitempty"`
	Rank   int     `json:"rank,omitempty"`
	// Version is that of the chart which last used it.
	Version string `json:"version,omitempty"`
	// Subject is a digest of the names that a certificate was made for.
	Subject string `json:"subject,omitempty"`
}

// Place is where a value lands.
type Place struct {
	object.Place
	// These are digests of the value's context, if it is part of a text.
	Headings string `json:"headings,omitempty"`
	Lead     string `json:"lead,omitempty"`
	Label    string `json:"label,omitempty"`
}

// IsWholeField reports whether the value stands alone in its field.
func (p Place) IsWholeField() bool { return p == Place{Place: p.Place} }

// Texts lists the texts that the value consists of.
func (v Value) Texts() []string {
	var texts []string
	object.MapLeaves(v.Data, func(leaf any) any {
		if text, _ := leaf.(string); text != "" {
			texts = append(texts, text)
		}
		return leaf
	})
	return texts
}

// LandsIn reports whether a chart's value has landed in an object. One that a manifest left without a namespace counts in any.
func (v Value) LandsIn(id object.ID) bool {
	return slices.ContainsFunc(v.Places, func(at Place) bool { return at.Object.Type() == id.Type() && at.Object.Name == id.Name })
}

// Joins reports whether a new value lands only in texts that hold values of a store. What is live
// there is accounted for, so the value cannot be about to overwrite someone's password.
func (v Value) Joins(earlier Store) bool {
	known := map[object.Place]bool{}
	for _, other := range earlier.Values {
		for _, at := range other.Places {
			known[at.Place] = known[at.Place] || !at.IsWholeField()
		}
	}
	return v.Family != Named && !slices.ContainsFunc(v.Places, func(at Place) bool { return !known[at.Place] })
}
