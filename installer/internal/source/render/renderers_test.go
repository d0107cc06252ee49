package render

import (
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// canned is a renderer that keeps its input and returns a fixed output.
type canned struct {
	in  renderer.Input
	out renderer.Output
}

func (c *canned) Render(in renderer.Input) (renderer.Output, error) {
	c.in = in
	c.in.Once = in.Once.Clone()
	return c.out, nil
}

func TestRenderersAreJoinedInOrder(t *testing.T) {
	first := &canned{out: renderer.Output{Notes: "one", Once: object.Object{"a": "1"}, Fresh: []string{"a"}, Images: []string{"x:1"}}}
	second := &canned{out: renderer.Output{Notes: "two", Once: object.Object{"b": "2"}, Fresh: []string{"b"}, Images: []string{"y:1"}}}
	version := &bundle.Version{Bundle: &bundle.Bundle{Name: "app"}}
	source := &Source{Version: version, renderers: []renderer.Renderer{first, &canned{}, second}, defaults: object.Object{"size": "small"}}
	req := Request{Namespace: "away", Moment: &settings.Moment{Revision: 7}, Settings: settings.Settings{Values: object.Object{"size": nil}}, Once: object.Object{"old": "0"}, Lenient: true}
	req.Now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	got, err := source.runRenderers(req)
	want := renderer.Output{Notes: "one\n\ntwo", Once: object.Object{"old": "0", "a": "1", "b": "2"}, Fresh: []string{"a", "b"}, Images: []string{"x:1", "y:1"}}
	if diff := gocmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	wantInput := renderer.Input{
		Name: "app", Moment: settings.Moment{Revision: 7}, Namespace: "away", Values: object.Object{"size": nil}, Defaults: object.Object{"size": "small"},
		Once: object.Object{"old": "0", "a": "1"}, Lenient: true, Now: req.Now,
	}
	if diff := gocmp.Diff(wantInput, second.in); diff != "" {
		t.Error(diff)
	}
	if len(req.Once) != 1 {
		t.Errorf("the request's generated values became %v", req.Once)
	}
}

func TestPlainFilesAndTemplatesShareTheSizeLimit(t *testing.T) {
	_, err := renderFiles(Request{}, "a.yaml", configMap("k: "+strings.Repeat("x", 2<<20)), "NOTES.txt", `{{ repeat 66000000 "x" }}`)
	if err == nil || !strings.Contains(err.Error(), "limit of 64 MiB per version") {
		t.Errorf("got %v", err)
	}
}
