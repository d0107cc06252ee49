package document

import (
	"errors"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Document is one YAML document that is not empty.
type Document struct {
	Value any
	Position
	// ItemLines is the line of each element of a top-level "items" list.
	ItemLines []int
}

// chunkSize is the least text that is worth a goroutine of its own.
const chunkSize = 32 << 10

// parse reads every document in a text. Large texts are parsed in parallel.
func (b *Budget) parse(file, text string) ([]Document, error) {
	// Joining files with cat leaves their byte order marks at the starts of documents.
	text = strings.ReplaceAll(text, "\n\uFEFF", "\n")
	read := chunk.parseJSON
	chunks, err := splitJSON(file, text)
	if err != nil {
		return nil, err
	}
	if chunks == nil {
		read, chunks = chunk.parse, split(text)
	}
	parsed := make([][]Document, len(chunks))
	budget := b.forText(text)
	err = parallel.Each(len(chunks), runtime.GOMAXPROCS(0), func(i int) (err error) {
		parsed[i], err = read(chunks[i], file, budget)
		return err
	})
	return slices.Concat(parsed...), err
}

// asKubectlReads rewrites a file for the YAML parser as kubectl and Helm see it. They read by line, so the
// last line has an end like any other, and a comment may follow "---" with no space.
func asKubectlReads(text string) string {
	if strings.HasPrefix(text, "---#") {
		text = "--- " + text[len("---"):]
	}
	text = strings.ReplaceAll(text, "\n---#", "\n--- #")
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// Mapping reads a file that holds one mapping, or nothing.
func Mapping(file string, data []byte) (object.Object, error) {
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	return InlineMapping(file, asKubectlReads(text))
}

// InlineMapping is Mapping for a text that is no file, and so gains no final newline.
func InlineMapping(name, text string) (object.Object, error) {
	docs, err := new(Budget).parse(name, text)
	switch {
	case err != nil:
		return nil, err
	case len(docs) == 0:
		return object.Object{}, nil
	case len(docs) > 1:
		return nil, docs[1].Errorf("a second YAML document starts here; this file takes one")
	case object.AsMap(docs[0].Value) == nil:
		return nil, docs[0].Errorf("expected a mapping of keys to values")
	}
	return object.AsMap(docs[0].Value), nil
}

// chunk is a run of whole documents.
type chunk struct {
	text        string
	linesBefore int
}

var separator = regexp.MustCompile(`\n---\s`)

// split cuts at "---" lines, which start a document wherever they stand.
func split(text string) []chunk {
	if strings.HasPrefix(text, "%") || strings.Contains(text, "\n%") {
		return []chunk{{text: text}} // a directive belongs to the "---" after it
	}
	var chunks []chunk
	lines := 0
	for len(text) > chunkSize {
		found := separator.FindStringIndex(text[chunkSize:])
		if found == nil {
			break
		}
		head := text[:chunkSize+found[0]+1]
		chunks = append(chunks, chunk{head, lines})
		lines += strings.Count(head, "\n")
		text = text[len(head):]
	}
	return append(chunks, chunk{text, lines})
}

// maxItems bounds the lines and list items of one document, each of which costs the parser some 300 bytes.
const maxItems = 2_000_000

func (c chunk) checkDensity(file string) error {
	if max(strings.Count(c.text, ","), strings.Count(c.text, "\n")) > maxItems {
		return Position{file, c.linesBefore + 1}.Errorf("one document exceeds the limit of %d lines or items; split it", maxItems)
	}
	return nil
}

func (c chunk) parse(file string, budget *fileBudget) ([]Document, error) {
	if err := c.checkDensity(file); err != nil {
		return nil, err
	}
	var docs []Document
	decoder := yaml.NewDecoder(strings.NewReader(c.text))
	convert := converter{file: file, linesBefore: c.linesBefore, budget: budget}
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, c.syntaxError(file, err)
		}
		doc, err := convert.document(&node)
		if err != nil {
			return nil, err
		}
		if doc.Value != nil {
			docs = append(docs, doc)
		}
	}
}

var syntaxMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

// WithoutAlias is the text of a YAML error without the alias that it quotes, which may be a password that begins with "*".
func WithoutAlias(text string) string { return unknownAnchor.ReplaceAllLiteralString(text, noAnchor) }

const noAnchor = `an alias names no anchor of its document; quote a value that begins with "*"`

func (c chunk) syntaxError(file string, err error) error {
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	at := Position{file, c.linesBefore + max(line, 1)}
	if strings.Contains(parts[2], "exceeded max depth") {
		return tooDeep(at)
	}
	// The library gives these two no line, and quotes an alias, which may be a password that begins with "*".
	where := -1
	if alias := unknownAnchor.FindStringSubmatch(parts[2]); alias != nil {
		where, parts[2] = strings.Index(c.text, "*"+alias[1]), noAnchor
	} else if strings.Contains(parts[2], "control characters") {
		where = strings.IndexFunc(c.text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
	}
	if where >= 0 {
		at.Line = c.linesBefore + 1 + strings.Count(c.text[:where], "\n")
	}
	return at.Errorf("invalid YAML: %s", parts[2])
}

func tooDeep(at Position) error {
	return at.Errorf("nesting is deeper than the limit of %d", MaxDepth)
}
