package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// parsedFile is one of the version's files, and the manifests in it.
type parsedFile struct {
	name      string
	manifests []document.Manifest
}

// conversion is a manifest, and the object that it becomes, or nil if it is dropped.
type conversion struct {
	document.Manifest
	result object.Object
}

func (c *conversion) isUnchanged() bool { return object.Equal(c.Object, c.result) }

// convertAll makes Helm's annotations ours. A hook's order and its namesakes may be in any file.
func (a *addition) convertAll() error {
	var all []*conversion
	for _, file := range a.parsed {
		for _, m := range file.manifests {
			all = append(all, &conversion{m, a.convertHook(m)})
		}
	}
	if err := a.joinNamesakes(all); err != nil {
		return err
	}
	breakTies(all)
	for _, c := range all {
		if c.result == nil {
			continue
		}
		a.Objects++
		if keys := object.Keys(c.result.Map("data"), c.result.Map("stringData")); c.result.Traits().HoldsSecrets && len(keys) > 0 {
			a.warn(c.Manifest, "would ship the same %s to every customer; if that is secret, make the file a template and generate it with once", strings.Join(keys, ", "))
		}
	}
	for _, file := range a.parsed {
		n := len(file.manifests)
		a.files[file.name], all = rewrite(a.files[file.name], all[:n]), all[n:]
	}
	return nil
}

var documentStart = regexp.MustCompile(`(?m)^---(\s|#|$)`)

// rewrite returns a file's text with its conversions. Documents without a change stay as they were written.
func rewrite(text string, manifests []*conversion) string {
	var out strings.Builder
	line := 1
	for text != "" {
		end := len(text)
		if next := documentStart.FindAllStringIndex(text, 2); len(next) > 0 && next[0][0] > 0 {
			end = next[0][0]
		} else if len(next) > 1 {
			end = next[1][0]
		}
		line += strings.Count(text[:end], "\n")
		n := 0
		for n < len(manifests) && (manifests[n].Line < line || end == len(text)) {
			n++
		}
		out.WriteString(rewriteDocument(text[:end], manifests[:n]))
		text, manifests = text[end:], manifests[n:]
	}
	return out.String()
}

func rewriteDocument(text string, manifests []*conversion) string {
	if !slices.ContainsFunc(manifests, func(c *conversion) bool { return !c.isUnchanged() }) {
		return text
	}
	var out strings.Builder
	for _, c := range manifests {
		if c.result != nil {
			out.WriteString("---\n" + document.YAML(c.result.Get()))
		}
	}
	return out.String()
}

func (a *addition) warn(m document.Manifest, format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf("%s: %s %s", m.Position, m.Object.ID(), fmt.Sprintf(format, args...)))
}
