package bundle

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/document"
)

// A packed installer holds each large manifest file a second time, as JSON, which reads many times
// faster than YAML. The copy is named by the file's digest, so it cannot be stale.

// worthParsing is the size from which a file gets such a copy.
const worthParsing = 32 << 10

func parsedPath(data []byte) string { return fmt.Sprintf(".parsed/%x.jsonl", sha256.Sum256(data)) }

// Parsed returns those copies by their paths. Each has a line for each object.
func (b *Bundle) Parsed() (map[string][]byte, error) {
	copies := map[string][]byte{}
	for _, v := range b.folders() {
		files, err := v.Files()
		if err != nil {
			return nil, err
		}
		for _, name := range files.Literal {
			data, err := b.readFile(name)
			if err != nil {
				return nil, err
			}
			if len(data) < worthParsing || copies[parsedPath(data)] != nil {
				continue
			}
			manifests, err := document.ManifestsIn(name, data)
			if err != nil {
				return nil, err
			}
			var lines bytes.Buffer
			for _, m := range manifests {
				fmt.Fprintf(&lines, "%s\n", object.JSON(object.Object{"line": m.Line, "object": m.Object}))
			}
			copies[parsedPath(data)] = lines.Bytes()
		}
	}
	return copies, nil
}

// ReadManifests reads files that are no templates under one budget. It returns their objects in file order, and their size.
func (b *Bundle) ReadManifests(names []string) (manifests []document.Manifest, size int, err error) {
	var budget document.Budget
	var total atomic.Int64
	parsed := make([][]document.Manifest, len(names))
	err = parallel.Each(len(names), runtime.GOMAXPROCS(0), func(i int) error {
		data, err := b.readFile(names[i])
		if err != nil {
			return err
		}
		total.Add(int64(len(data)))
		if lines, err := fs.ReadFile(b.fsys, parsedPath(data)); err == nil {
			parsed[i], err = readParsed(names[i], lines)
			return err
		}
		text, err := document.Text(names[i], data)
		if err == nil {
			parsed[i], err = budget.Manifests(names[i], text)
		}
		return err
	})
	return slices.Concat(parsed...), int(total.Load()), err
}

func readParsed(name string, data []byte) ([]document.Manifest, error) {
	lines := slices.Collect(bytes.Lines(data))
	manifests := make([]document.Manifest, len(lines))
	err := parallel.Each(len(lines), runtime.GOMAXPROCS(0), func(i int) error {
		entry, err := object.Decode(lines[i])
		manifests[i] = document.Manifest{Object: entry.Map("object"), Position: document.Position{File: name, Line: int(entry.Int("line"))}}
		return err
	})
	return manifests, err
}
