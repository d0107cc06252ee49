package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file edits bundle.yaml as text. Writing it out from a parse would lose the vendor's layout.

var errNotEditable = errors.New("written in a way that cannot be added to")

// withField returns the bytes of a bundle.yaml in which a version's field is a text, or a list of them.
func withField(file string, data []byte, version string, field []string, value any) ([]byte, error) {
	before, err := document.Mapping(file, data)
	if err != nil {
		return nil, err
	}
	keys := append([]string{"versions", spellingOf(version, before.Map("versions"))}, field...)
	if object.Equal(before.Get(keys...), value) {
		return data, nil
	}
	// Anchors and the like can defeat an edit, so it is checked against what it should mean.
	if edited, err := setInFile(data, keys, value); err == nil {
		if after, err := document.Mapping(file, edited); err == nil && object.Equal(after, before.With(value, keys...)) {
			return edited, nil
		}
	}
	return nil, errNotEditable
}

// spellingOf is the key that stands for a version already, such as v1.2 for 1.2.0, or else the version.
func spellingOf(version string, versions object.Object) string {
	for _, key := range object.Keys(versions) {
		if number, err := semver.NewVersion(key); err == nil && number.String() == semver.MustParse(version).String() {
			return key
		}
	}
	return version
}

// encodingOf goes by the byte order mark.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return unicode.UTF8
}

func setInFile(data []byte, keys []string, value any) ([]byte, error) {
	charset := encodingOf(data)
	text, err := charset.NewDecoder().Bytes(data)
	if err != nil {
		return nil, err
	}
	if hasOldMacLines := !bytes.Contains(text, []byte("\n")) && bytes.Contains(text, []byte("\r")); hasOldMacLines {
		edited, err := setInFile(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), keys, value)
		if err != nil {
			return nil, err
		}
		return charset.NewEncoder().Bytes(bytes.ReplaceAll(edited, []byte("\n"), []byte("\r")))
	}
	if bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) || bytes.ContainsAny(text, "\u0085\u2028\u2029") {
		return nil, errNotEditable // YAML counts lines that the editor does not
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	e := &editor{lines: slices.Collect(strings.Lines(string(text))), newline: "\n", value: string(object.JSON(value)), items: object.AsList(value)}
	if text, isText := value.(string); isText {
		e.value = scalar(text)
	}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	if len(doc.Content) == 0 {
		e.insertLines(len(e.lines), 0, keys)
	} else {
		e.set(doc.Content[0], keys)
	}
	return charset.NewEncoder().Bytes([]byte(strings.Join(e.lines, "")))
}

// editor puts one value into a YAML text.
type editor struct {
	// lines have their line ends.
	lines          []string
	newline, value string
	// items are those of a value that is a list. In a block each gets a line.
	items []any
}

const indentStep = 2

// set follows the keys down from a mapping as far as they exist, and writes the rest.
func (e *editor) set(mapping *yaml.Node, keys []string) {
	isFlow := mapping.Style&yaml.FlowStyle != 0
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[len(pair)-1]
		if key.Value != keys[0] {
			continue
		}
		switch isBlank := value.Tag == "!!null" && value.Value == ""; {
		case value.Kind == yaml.MappingNode && len(keys) > 1:
			e.set(value, keys[1:])
		case isBlank && !isFlow && len(keys) > 1:
			e.insertLines(key.Line, key.Column-1+indentStep, keys[1:])
		case value.Kind == yaml.SequenceNode && len(keys) == 1:
			e.extend(value)
		case isBlank:
			e.replace(value, "", " "+e.flow(keys[1:]))
		default:
			e.replace(value, writtenAs(value), e.flow(keys[1:]))
		}
		return
	}
	switch entry := scalar(keys[0]) + ": " + e.flow(keys[1:]); {
	case !isFlow:
		e.insertLines(e.endOf(mapping), mapping.Column-1, keys)
	case len(mapping.Content) == 0:
		e.replace(mapping, "{", "{"+entry)
	default:
		e.replace(mapping, "{", "{"+entry+", ")
	}
}

// extend writes the items that a list lacks before those that it has, which are the last of e.items.
func (e *editor) extend(list *yaml.Node) {
	var added []string
	for _, item := range e.items[:max(0, len(e.items)-len(list.Content))] {
		added = append(added, string(object.JSON(item)))
	}
	switch {
	case list.Style&yaml.FlowStyle == 0:
		e.replace(list, "-", "- "+strings.Join(added, e.newline+strings.Repeat(" ", list.Column-1)+"- ")+e.newline+strings.Repeat(" ", list.Column-1)+"-")
	case len(list.Content) == 0:
		e.replace(list, "[", "["+strings.Join(added, ", "))
	default:
		e.replace(list, "[", "["+strings.Join(added, ", ")+", ")
	}
}

// endOf is the number of a block mapping's last line. Comments that stand further left belong to what follows.
func (e *editor) endOf(mapping *yaml.Node) int {
	end := mapping.Line
	for i := mapping.Line; i < len(e.lines); i++ {
		content := strings.TrimSpace(e.lines[i])
		isInside := len(e.lines[i])-len(strings.TrimLeft(e.lines[i], " ")) >= mapping.Column-1
		endsDocument := strings.HasPrefix(e.lines[i], "...") || strings.HasPrefix(e.lines[i], "---")
		switch {
		case content == "":
		case isInside && !endsDocument:
			end = i + 1
		case !strings.HasPrefix(content, "#"):
			return end
		}
	}
	return end
}

// insertLines writes the keys, each below the last, after a line.
func (e *editor) insertLines(after, indent int, keys []string) {
	if after > 0 && !strings.HasSuffix(e.lines[after-1], "\n") {
		e.lines[after-1] += e.newline
	}
	var lines []string
	for depth, key := range keys {
		lines = append(lines, strings.Repeat(" ", indent+depth*indentStep)+scalar(key)+":")
	}
	for _, item := range e.items {
		lines = append(lines, strings.Repeat(" ", indent+len(keys)*indentStep)+"- "+scalar(fmt.Sprint(item)))
	}
	if e.items == nil {
		lines[len(lines)-1] += " " + e.value
	}
	e.lines = slices.Insert(e.lines, after, strings.Join(lines, e.newline)+e.newline)
}

// replace puts text in the place of old, where a node begins.
func (e *editor) replace(at *yaml.Node, old, text string) {
	if at.Line > len(e.lines) {
		return
	}
	line := []rune(e.lines[at.Line-1])
	column := min(at.Column-1, len(line))
	e.lines[at.Line-1] = string(line[:column]) + text + strings.TrimPrefix(string(line[column:]), old)
}

// flow is the value below the keys, on one line.
func (e *editor) flow(keys []string) string {
	if len(keys) == 0 {
		return e.value
	}
	return "{" + scalar(keys[0]) + ": " + e.flow(keys[1:]) + "}"
}

// scalar quotes a text that would be read as something else, such as the version 1.10.
func scalar(text string) string { return strings.TrimSpace(document.YAML(text)) }

func writtenAs(n *yaml.Node) string {
	quote := map[yaml.Style]string{yaml.SingleQuotedStyle: `'`, yaml.DoubleQuotedStyle: `"`}[n.Style]
	return quote + n.Value + quote
}
