package chart

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/davit/davit/installer/internal/model/generated"
)

// This file makes what calls return while a chart is traced: values that cost nothing, and that templates treat like real ones.
// They follow from a seed that the installation keeps, so that chance never has two runs read one template in two ways.

const markerLabel = "DAVIT MARKER"

func isMarker(text string) bool { return strings.Contains(text, markerLabel) }

// isCheap reports whether the call's real function serves for a scaffold.
func (c call) isCheap() bool { return c.family() == generated.Text || c.family() == generated.Pick }

const (
	digits       = "0123456789"
	letters      = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = letters + digits
)

// newScaffold is what the call returns in one of several attempts.
func (c call) newScaffold(seed string, attempt int) (any, error) {
	random := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, seed, c.callID, attempt))))
	block := func() string {
		return fmt.Sprintf("-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", markerLabel, drawText(random, alphanumeric, markerLength))
	}
	switch f := c.family(); {
	case c.isCheap():
		return c.plainDraw(random)
	case f.IsCertificate():
		return map[string]any{"Cert": block(), "Key": block()}, nil
	case f == generated.PrivateKey:
		return block(), nil
	case f == generated.PasswordLine:
		return fmt.Sprintf("%s:$2a$10$%s", c.args[0], drawText(random, alphanumeric, markerLength)), nil
	}
	return drawText(random, alphanumeric, markerLength), nil
}

const markerLength = 26

func drawText(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// plainDraw is a result that no quoting changes, and that YAML does not read as another number.
func (c call) plainDraw(random *rand.Rand) (any, error) {
	// The real function refuses what it has to, and gives the length.
	sample, err := c.generate()
	text, _ := sample.(string)
	switch {
	case err != nil || sample == "":
		return sample, err
	case c.function == "randInt":
		return int64(c.args[0].(int) + random.IntN(c.args[1].(int)-c.args[0].(int))), nil
	case c.function == "shuffle":
		runes := []rune(c.args[0].(string))
		random.Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
		return string(runes), nil
	case c.function == "uuidv4":
		hex := func(length int) string { return drawText(random, digits+"abcdef", length) }
		return fmt.Sprintf("%s-%s-4%s-a%s-%s", hex(8), hex(4), hex(3), hex(3), hex(12)), nil
	case c.function == "randBytes":
		return drawBytes(random, c.args[0].(int)), nil
	case c.function == "randNumeric" && len(text) >= shortestFollowed:
		return drawText(random, digits[1:], 1) + drawText(random, digits, len(text)-1), nil
	case c.function == "randNumeric":
		return drawText(random, digits, len(text)), nil
	case c.function == "randAlpha":
		return drawText(random, letters, len(text)), nil
	}
	return drawText(random, alphanumeric, len(text)), nil
}

// drawBytes always has the two characters of base64 that a template may escape or replace, if there is room for them.
func drawBytes(random *rand.Rand, count int) string {
	data := make([]byte, count)
	for i := range data {
		data[i] = byte(random.UintN(256))
	}
	text := base64.StdEncoding.EncodeToString(data)
	if len(text) < 2*generated.MinLength {
		return text
	}
	return drawText(random, letters, 2) + "+" + text[3:5] + "/" + text[6:]
}

// textsOf lists the texts by which a scaffold is found. A template may take a marker apart, so its middle counts too.
func textsOf(scaffold any) []string {
	var texts []string
	for _, text := range (generated.Value{Data: scaffold}).Texts() {
		texts = append(texts, text)
		if _, hash, isLine := strings.Cut(text, ":$2a$10$"); isLine {
			texts = append(texts, hash)
		} else if isMarker(text) {
			texts = append(texts, strings.Split(text, "\n")[1])
		}
	}
	return texts
}
