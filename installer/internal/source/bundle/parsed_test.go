package bundle

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAParsedCopyReadsAsItsFileDoes(t *testing.T) {
	const name = "manifests/1.0.0/a.yaml"
	text := "\uFEFF# " + strings.Repeat("x", worthParsing) + "\r\n---\r\n{apiVersion: v1, kind: List, items: [\n" +
		`{apiVersion: a/v1, kind: A, metadata: {name: a}, spec: {n: [1, 1.5, 1e30, 9007199254740993], s: "<\U0001F600>\n", none: null, empty: {}, list: []}}]}`
	files := fstest.MapFS{"manifests/bundle.yaml": {Data: []byte("{name: a, namespace: a}")}, name: {Data: []byte(text)}}
	b, err := Load(files)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := b.ReadManifests([]string{name})
	copies, err := b.Parsed()
	if len(want) != 1 || len(copies) != 1 {
		t.Fatalf("%d objects, %d copies: %v", len(want), len(copies), err)
	}
	path := parsedPath([]byte(text))
	files[path] = &fstest.MapFile{Data: copies[path]}
	if got, _, err := b.ReadManifests([]string{name}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	files[path].Data = nil
	if got, _, _ := b.ReadManifests([]string{name}); len(got) != 0 {
		t.Error("the copy is not used")
	}
}
