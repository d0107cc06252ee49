package render

import (
	"context"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/model/generated"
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

func (c *canned) Render(_ context.Context, in renderer.Input) (renderer.Output, error) {
	c.in = in
	out := c.out
	out.Generated = in.Generated.With(out.Generated.Values)
	return out, nil
}

func named(keys ...generated.Key) (store generated.Store) {
	for _, key := range keys {
		store = store.With(map[generated.Key]generated.Value{key: {Family: generated.Named, Data: string(key)}})
	}
	return store
}

func TestRenderersAreJoinedInOrder(t *testing.T) {
	first := &canned{out: renderer.Output{Notes: "one", Generated: named("a"), Images: []string{"x:1"}}}
	second := &canned{out: renderer.Output{Notes: "two", Generated: named("b"), Images: []string{"y:1"}}}
	version := &bundle.Version{Bundle: &bundle.Bundle{Name: "app"}}
	source := &Source{Version: version, renderers: []renderer.Renderer{first, &canned{}, second}, defaults: object.Object{"size": "small"}}
	req := Request{Namespace: "away", RunInfo: &settings.RunInfo{Revision: 7}, Settings: settings.Settings{Values: object.Object{"size": nil}}, Generated: named("old"), Lenient: true}
	req.Now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	parts, _ := source.Parts(req)
	got, err := source.runParts(t.Context(), parts, req)
	want := renderer.Output{Notes: "one\n\ntwo", Generated: named("old", "a", "b"), Images: []string{"x:1", "y:1"}}
	if diff := gocmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	wantInput := renderer.Input{
		Name: "app", RunInfo: settings.RunInfo{Revision: 7}, Namespace: "away", Values: object.Object{"size": nil}, Defaults: object.Object{"size": "small"},
		Generated: named("old", "a"), Lenient: true, Now: req.Now,
	}
	if diff := gocmp.Diff(wantInput, second.in); diff != "" {
		t.Error(diff)
	}
	if len(req.Generated.Values) != 1 {
		t.Errorf("the request's generated values became %v", req.Generated)
	}
}

func TestPlainFilesAndTemplatesShareTheSizeLimit(t *testing.T) {
	_, err := renderFiles(Request{}, "a.yaml", configMap("k: "+strings.Repeat("x", 2<<20)), "NOTES.txt", `{{ repeat 66000000 "x" }}`)
	if err == nil || !strings.Contains(err.Error(), "limit of 64 MiB per version") {
		t.Errorf("got %v", err)
	}
}
