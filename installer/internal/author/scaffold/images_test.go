package scaffold

import (
	"os"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/source/bundle"
)

func TestAddDeclaresImages(t *testing.T) {
	const input = `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: "example.com/own:1.0",
		args: [--helper-image, "helper:2"], env: [{name: SELF, value: "example.com/own:1.0"}]}]}}`
	listed, err := ImageList("list", []byte("\ufeff# extras\r\n\r\n example.com/extra:3 # why\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for entry, want := range map[string]string{
		"": "example.com/extra:3 helper:2",
		"versions:\n  1.0.0:\n    images:\n    - old:1\n": "example.com/extra:3 helper:2 old:1",
		"versions: {1.0.0: {images: [old:1]}}\n":          "example.com/extra:3 helper:2 old:1",
		"versions: {1.0.0: {notImages: [helper:2]}}\n":    "example.com/extra:3",
	} {
		dir := newBundle(t)
		if err := os.WriteFile(MetadataFile(dir), []byte("name: a\nnamespace: a\n"+entry), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Add(dir, "1.0.0", Component{}, []string{"-"}, listed, pipe("---\n"+input)); err != nil {
			t.Fatal(err)
		}
		b, err := bundle.Load(os.DirFS(dir))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(b.Default.Images, " "); got != want {
			t.Errorf("after %q the images are %s", entry, got)
		}
	}
	if got, err := ImageList("list", []byte("# extras\ra:1\rb:1\r")); err != nil || strings.Join(got, " ") != "a:1 b:1" {
		t.Errorf("lines that end in CR: %v, %v", got, err)
	}
	if _, err := ImageList("list", []byte("a:1\nb:1, c:1\n")); err == nil || !strings.Contains(err.Error(), "list:2") {
		t.Errorf("two on a line: %v", err)
	}
}
