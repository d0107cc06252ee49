// Package document reads YAML and JSON as people save them, and says where each value stood.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one version of a bundle.
const (
	MaxBytes   = 64 << 20
	MaxObjects = 20_000
	MaxDepth   = 200
)

// Position is a place in a file. Line is 0 where it is not known.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf is an Error at this position.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{Position: p, Message: fmt.Sprintf(format, args...)}
}

// Error is a fault in an input file.
type Error struct {
	Position
	Message string
}

func (e *Error) Error() string { return e.String() + ": " + e.Message }

// Text decodes a file's bytes, dropping a byte order mark and Windows line ends.
func Text(file string, data []byte) (string, error) {
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		line := 1 + bytes.Count(decoded, []byte("\n"))
		return "", Position{file, line}.Errorf("the text is not UTF-8; save the file as UTF-8")
	}
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), err
}
