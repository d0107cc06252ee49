package imageref

import (
	"strings"
	"testing"
)

func TestMove(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for given, want := range map[string]string{
		"busybox":                          "m.example.com/p/library/busybox:latest",
		"docker.io/busybox:1.37":           "m.example.com/p/library/busybox:1.37",
		"localhost:5000/a/web:1" + digest:  "m.example.com/p/a/web:1" + digest,
		"example.com/web" + digest:         "m.example.com/p/web" + digest,
		"m.example.com/p/already/there:v1": "m.example.com/p/already/there:v1",
	} {
		if ref, err := Parse(given); err != nil || Mirror("m.example.com/p").Move(ref).String() != want {
			t.Errorf("%s: got %v, %v; want %s", given, Mirror("m.example.com/p").Move(ref), err, want)
		}
	}
}

func TestCollisions(t *testing.T) {
	for other, collides := range map[string]bool{"example.org/web:1": true, "example.org/web:2": false, "example.org/a/web:1": false} {
		refs, _ := ParseAll([]string{"example.com/web:1", other})
		if err := CheckCollisions(refs); (err != nil) != collides {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestBadMirrorsAreRefusedWithoutEchoingAPassword(t *testing.T) {
	for _, text := range []string{"https://example.com", "harbor", "user:hunter2@example.com", "example.com/UPPER"} {
		if _, err := ParseMirror(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("localhost:5000/a/web:1")
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := Parse(text); err == nil {
			if again, err := Parse(ref.String()); err != nil || again != ref {
				t.Errorf("%+v came back as %+v, %v", ref, again, err)
			}
		}
	})
}
