package generated

import (
	"crypto/x509"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/object"
)

// Family is a kind of value. A stored value serves any template function of its family.
type Family string

// The families.
const (
	// Named is whatever a bundle's own template has passed to the function once. The other families are a chart's.
	Named Family = "named"
	// Text is a password or the like, as it stands in the objects.
	Text Family = "text"
	// Pick is a number, or a text whose letters are shuffled.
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
	// Data is plain JSON. It is nil while the value is to be made anew.
	Data any `json:"value"`
	// Places are where a chart's value has landed, and Rank orders the values that share them all.
	Places []Place `json:"places,omitempty"`
	Rank   int     `json:"rank,omitempty"`
	Origin Origin  `json:"origin,omitzero"`
	// Component is the one whose chart draws it.
	Component string `json:"component,omitempty"`
	// Dropped is set while no object holds the value.
	Dropped bool `json:"dropped,omitempty"`
	// ByHand is set if someone has put it in the place of the generated one. It is never renewed unasked.
	ByHand bool `json:"byHand,omitempty"`
	// DrawnIn is set only in a value of the record's format 2, and is the version of its chart. Data is then what the
	// function has returned, which a template may have changed on its way to an object.
	DrawnIn string `json:"version,omitempty"`
}

// Origin says where in a chart a value is drawn, and for whom. All its texts but Draw are digests.
type Origin struct {
	// Files are the contents of the templates that lead to the call.
	Files []string `json:"files,omitempty"`
	// Site is the call's position in those. It is "" in a loop that only counts.
	Site string `json:"site,omitempty"`
	// Switch is the call's own words and the conditions around it, whatever file they are in. It is "" if no value switches the call.
	Switch string `json:"switch,omitempty"`
	// Draw is the function that draws a text, with its arguments.
	Draw string `json:"draw,omitempty"`
	// Owner names the element of each loop around the call, such as a user.
	Owner []string `json:"owner,omitempty"`
}

// Place is where a value lands.
type Place struct {
	object.Place
	// These are digests of the value's context, if it is part of a text.
	Headings string `json:"headings,omitempty"`
	Lead     string `json:"lead,omitempty"`
	Label    string `json:"label,omitempty"`
	Names    string `json:"names,omitempty"`
}

// IsWholeField reports whether the value stands alone in its field.
func (p Place) IsWholeField() bool { return p == Place{Place: p.Place} }

// Fields are the value's places, without their contexts.
func (v Value) Fields() []object.Place {
	var fields []object.Place
	for _, at := range v.Places {
		fields = append(fields, at.Place)
	}
	return fields
}

// Texts lists the texts that the value consists of, without the space around them.
func (v Value) Texts() []string {
	var texts []string
	for _, text := range partsOf(v.Data) {
		if text != "" {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return texts
}

// partsOf maps the path of each part of some data to its text.
func partsOf(data any) map[string]string {
	parts := map[string]string{}
	for at, leaf := range (object.Object{"": data}).Leaves() {
		parts[at.Path] = strings.TrimSpace(textOf(leaf))
	}
	return parts
}

// WithTexts is the value with other texts in the place of some of its own.
func (v Value) WithTexts(others map[string]string) Value {
	v.Data = object.MapLeaves(v.Data, func(leaf any) any {
		text := textOf(leaf)
		other, isReplaced := others[strings.TrimSpace(text)]
		if !isReplaced {
			return leaf
		}
		return likeLeaf(leaf, strings.Replace(text, strings.TrimSpace(text), other, 1))
	})
	return v
}

// Certificate is the value's, or nil.
func (v Value) Certificate() *x509.Certificate { return certs.Parse(object.AsMap(v.Data).Str("Cert")) }

// IsSignedBy reports whether the value is a certificate that another one has signed.
func (v Value) IsSignedBy(authority Value) bool {
	own, others := object.AsMap(v.Data).Str("Cert"), object.AsMap(authority.Data).Str("Cert")
	return own != others && certs.SignedBy(own, others)
}

// CanSign reports whether the value is a certificate with its own key. One that Helm made may have lost it.
func (v Value) CanSign() bool {
	return certs.IsPair(object.AsMap(v.Data).Str("Cert"), object.AsMap(v.Data).Str("Key"))
}

// WithoutKey is a certificate without its private key.
func (v Value) WithoutKey() Value {
	v.Data = object.AsMap(v.Data).With("", "Key").Get()
	return v
}

// LacksKey reports whether a certificate is without its private key.
func (v Value) LacksKey() bool { return object.AsMap(v.Data).Get("Key") == "" }

// Ref names a field as closely as an option can: as KIND/NAME:KEY if it is a key, and else by its object.
func Ref(at object.Place) string {
	if IsKey(at) {
		return at.Object.Ref() + ":" + strings.TrimPrefix(at.Path, "/data/")
	}
	return at.Object.Ref()
}
