package chart

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/davit/davit/installer/internal/model/generated"
)

// This file makes what calls return while a chart is traced: values that cost nothing, and that templates treat like real ones.

const markerLabel = "DAVIT MARKER"

func isMarker(text string) bool { return strings.Contains(text, markerLabel) }

// isCheap reports whether the call's real function serves for a scaffold.
func (c call) isCheap() bool { return c.family() == generated.Text || c.family() == generated.Pick }

func (c call) newScaffold() (any, error) {
	block := func() string {
		return fmt.Sprintf("-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", markerLabel, rand.Text())
	}
	switch f := c.family(); {
	case c.isCheap():
		return c.plainDraw()
	case f.IsCertificate():
		return map[string]any{"Cert": block(), "Key": block()}, nil
	case f == generated.PrivateKey:
		return block(), nil
	case f == generated.PasswordLine:
		return fmt.Sprintf("%s:$2a$10$%s", c.args[0], rand.Text()), nil
	}
	return rand.Text(), nil
}

// plainDraw is a result that no quoting changes, and that YAML does not read as another number.
func (c call) plainDraw() (any, error) {
	if c.function == "randAscii" {
		c.function = "randAlphaNum"
	}
	for {
		value, err := c.generate()
		if text, _ := value.(string); err != nil || c.function != "randNumeric" || len(text) < shortestFollowed || text[0] != '0' {
			return value, err
		}
	}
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
