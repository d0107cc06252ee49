package imageref

import (
	"strings"
	"testing"
)

func TestMove(t *testing.T) {
	mirror := Mirror{Registry: "m.example.com/p"}
	digest := "@sha256:" + strings.Repeat("a", 64)
	for given, want := range map[string]string{
		"busybox":                          "m.example.com/p/library/busybox:latest",
		"docker.io/busybox:1.37":           "m.example.com/p/library/busybox:1.37",
		"localhost:5000/a/web:1" + digest:  "m.example.com/p/a/web:1" + digest,
		"example.com/web" + digest:         "m.example.com/p/web" + digest,
		"m.example.com/p/already/there:v1": "m.example.com/p/already/there:v1",
	} {
		if ref, err := Parse(given); err != nil || mirror.Move(ref).String() != want {
			t.Errorf("%s: got %v, %v; want %s", given, mirror.Move(ref), err, want)
		}
	}
}

func TestCollisions(t *testing.T) {
	for other, collides := range map[string]bool{"example.org/web:1": true, "example.org/web:2": false, "example.org/a/web:1": false} {
		refs, _ := ParseAll([]string{"example.com/web:1", other})
		if err := (Mirror{}).CheckCollisions(refs); (err != nil) != collides {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestFlatten(t *testing.T) {
	flat := Mirror{Registry: "m.example.com/p", Flatten: true}
	refs, _ := ParseAll([]string{"example.com/a/b/web:1", "example.com/c/web:1"})
	if got := flat.Move(refs[0]).String(); got != "m.example.com/p/web:1" || flat.CheckCollisions(refs) == nil {
		t.Errorf("got %s, and the collision %v", got, flat.CheckCollisions(refs))
	}
}

func TestBadMirrorsAreRefusedWithoutEchoingAPassword(t *testing.T) {
	for _, text := range []string{"https://example.com", "harbor", "user:hunter2@example.com", "example.com/UPPER"} {
		if _, err := ParseMirror(text, false); err == nil || strings.Contains(err.Error(), "hunter2") {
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
