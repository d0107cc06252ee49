package object

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Masked stands for a Secret's value.
const Masked = "***"

const (
	// shortestMasked keeps a value such as "1" or "on" from blotting out other text.
	shortestMasked = 4
	// shortestMaskedLine does so for a line such as "end" of a file.
	shortestMaskedLine = 16
)

// Mask hides the values of Secrets wherever they stand in a text: plain, in base64, or escaped for a URL, JSON, YAML or XML.
// It does no work until it is first used. The zero Mask hides nothing.
type Mask struct {
	values func() []string
	hide   func() func(string) string
}

// NewMask makes a mask for the values of some Secrets, or of patches to them.
func NewMask(secrets ...Object) Mask { return Mask{}.With(secrets...) }

// With is a mask that hides the values of more Secrets.
func (m Mask) With(secrets ...Object) Mask { return m.WithValues(valuesOf(secrets)...) }

// SecretValues lists the values of those of some objects that are Secrets.
func SecretValues(objects ...Object) []string {
	return valuesOf(slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !o.Traits().HoldsSecrets }))
}

func valuesOf(secrets []Object) []string {
	var values []string
	for _, secret := range secrets {
		for key := range secret.Map("data") {
			values = append(values, secret.Str("data", key), Unbase64(secret.Str("data", key)))
		}
		for key := range secret.Map("stringData") {
			values = append(values, secret.Str("stringData", key))
		}
	}
	return values
}

// WithValues is a mask that hides more values.
func (m Mask) WithValues(values ...string) Mask {
	return m.WithLater(func() []string { return values })
}

// WithLater is a mask that hides more values, which are listed only if it is used. more may be nil.
func (m Mask) WithLater(more func() []string) Mask {
	if more == nil {
		return m
	}
	values := sync.OnceValue(func() []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.list(), more())))) })
	return Mask{values, sync.OnceValue(func() func(string) string { return replacerOf(values()).Replace })}
}

func (m Mask) list() []string {
	if m.values == nil {
		return nil
	}
	return m.values()
}

// Sparing is a mask for messages. It shows the values which are part of a name, as a user's name often is: they are
// no secret, and a message is of no use without its names. A value such as "time" leaves "timeout" whole.
func (m Mask) Sparing(names []string) Mask {
	return Mask{m.list, sync.OnceValue(func() func(string) string {
		all := strings.Join(names, "\x00")
		var values, words []string
		for _, value := range m.list() {
			switch {
			case strings.Contains(all, strings.TrimSpace(value)):
			case plainWord.MatchString(value):
				words, values = append(words, value), append(values, Base64(value))
			default:
				values = append(values, value)
			}
		}
		replacer := replacerOf(values)
		if len(words) == 0 {
			return replacer.Replace
		}
		alone := regexp.MustCompile(`\b(?:` + strings.Join(words, "|") + `)\b`)
		return func(text string) string { return alone.ReplaceAllString(replacer.Replace(text), Masked) }
	})}
}

var plainWord = regexp.MustCompile(`^(?:[a-z]{4,7}|[0-9]{4,5})$`)

func replacerOf(values []string) *strings.Replacer {
	forms := map[string]bool{}
	for _, value := range values {
		for _, part := range partsOf(value) {
			for _, form := range spellingsOf(part) {
				forms[form] = true
			}
		}
	}
	// The longest goes first, or one value inside another would leave the rest of that one showing.
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(forms), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, form, Masked)
	}
	return strings.NewReplacer(pairs...)
}

const credentialName = `(?i:pass(?:word|wd)?|pwd|secret|token|key|auth)`

// credential finds the passwords in a file of settings, quoted or not, in XML, and in a URL.
var credential = regexp.MustCompile(
	credentialName + `["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;&]+))|` + credentialName + `>([^<\n]+)<|://[^\s:/@]*:([^\s@]+)@`)

// partsOf lists a value, and the parts of it that a program may print alone.
func partsOf(value string) []string {
	parts := []string{value, strings.TrimSpace(value)}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestMaskedLine {
			parts = append(parts, line)
		}
	}
	for _, match := range credential.FindAllStringSubmatch(value, -1) {
		if password := strings.Join(match[1:], ""); password != "true" && password != "false" {
			decoded, _ := url.PathUnescape(password)
			parts = append(parts, password, decoded)
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestMasked })
}

func spellingsOf(value string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	forHTML, _ := json.Marshal(value) // any text has a JSON form
	return append(embeddedBase64(value),
		value, base64.StdEncoding.EncodeToString([]byte(value)), base64.RawStdEncoding.EncodeToString([]byte(value)),
		url.QueryEscape(value), url.PathEscape(value), inner(string(JSON(value))), inner(string(forHTML)), inner(strconv.Quote(value)),
		html.EscapeString(value), strings.ReplaceAll(value, "'", "''"),
	)
}

// embeddedBase64 is what a value is sure to become inside a longer text in base64, such as "user:password".
// That depends on where in a group of three bytes it begins.
func embeddedBase64(value string) []string {
	const shortest = 8
	var forms []string
	for skip := 0; skip < 3 && len(value) >= shortest+skip; skip++ {
		whole := value[skip:]
		forms = append(forms, Base64(whole[:len(whole)-len(whole)%3]))
	}
	return forms
}

// Hide is the text without the values.
func (m Mask) Hide(text string) string {
	if m.hide == nil || text == "" {
		return text
	}
	return m.hide()(text)
}

// HideIn is a copy of a JSON value without the values in any of its texts.
func (m Mask) HideIn(v any) any {
	return MapLeaves(v, func(leaf any) any {
		if text, isText := leaf.(string); isText {
			return m.Hide(text)
		}
		return leaf
	})
}

// Join is a mask that hides what either does.
func (m Mask) Join(other Mask) Mask { return m.WithLater(other.list) }
