package generated

import (
	"regexp"
	"strings"
)

// MinLength is the length below which a generated text may be part of another by chance.
const MinLength = 8

// Index finds any number of texts in one pass over another.
type Index struct {
	// byEnding goes by the last bytes, since hashes of one kind all begin alike.
	byEnding map[string][]string
	// blocks holds certificates and keys by their content, since a file may indent their lines or join them.
	blocks map[string]string
}

// NewIndex passes over the texts that are shorter than MinLength.
func NewIndex(texts []string) *Index {
	x := &Index{byEnding: map[string][]string{}, blocks: map[string]string{}}
	for _, text := range texts {
		if len(text) < MinLength {
			continue
		}
		if blocks := blocksIn(text); len(blocks) == 1 && blocks[0].End-blocks[0].Start == len(text) {
			x.blocks[blocks[0].Text] = text
			continue
		}
		ending := text[len(text)-MinLength:]
		x.byEnding[ending] = append(x.byEnding[ending], text)
	}
	return x
}

// In lists where the texts stand in another, as they are.
func (x *Index) In(text string) []Hit {
	var hits []Hit
	for end := MinLength; end <= len(text) && len(x.byEnding) > 0; end++ {
		for _, sought := range x.byEnding[text[end-MinLength:end]] {
			if strings.HasSuffix(text[:end], sought) {
				hits = append(hits, Hit{end - len(sought), end, sought})
			}
		}
	}
	for _, block := range blocksIn(text) {
		if sought, isSought := x.blocks[block.Text]; isSought {
			hits = append(hits, Hit{block.Start, block.End, sought})
		}
	}
	return Apart(hits)
}

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]+-----(.*?)-----END [A-Z0-9 ]+-----`)
	// lineBreak is one in a block, with the indentation after it, or as JSON writes it.
	lineBreak = regexp.MustCompile(`(?:\r?\n|\\n)[ \t]*`)
)

// blocksIn finds the blocks of PEM, each with its content in one line.
func blocksIn(text string) []Hit {
	if !strings.Contains(text, "-----BEGIN ") {
		return nil
	}
	var hits []Hit
	for _, at := range pemBlock.FindAllStringSubmatchIndex(text, -1) {
		hits = append(hits, Hit{at[0], at[1], lineBreak.ReplaceAllString(text[at[2]:at[3]], "")})
	}
	return hits
}

// laidOutLike gives a text the line breaks of the block that it replaces.
func laidOutLike(block, text string) string {
	if separator := lineBreak.FindString(block); separator != "" && strings.HasPrefix(block, "-----BEGIN ") {
		return lineBreak.ReplaceAllLiteralString(text, separator)
	}
	return text
}
