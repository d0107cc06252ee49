package kube

import (
	"net/http"
	"testing"
)

func TestGetTellsAMissingObjectFromAFailure(t *testing.T) {
	namespace, refs := newNamespace(t, 1)
	c, _ := connect(t, nil)
	if got := mustGet(t, c, refs[0]); got.Name() != refs[0].Name {
		t.Errorf("present: got %v", got)
	}
	if got := mustGet(t, c, configMaps.At(namespace, "missing")); got != nil {
		t.Errorf("missing: got %v", got)
	}
	denied, _ := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
		return refusal(http.StatusForbidden, "forbidden")
	})
	if _, err := denied.Get(t.Context(), refs[0]); Code(err) != http.StatusForbidden {
		t.Errorf("denied: got %v", err)
	}
}

func TestDeleteTakesOnlyTheObjectThatWasRead(t *testing.T) {
	_, refs := newNamespace(t, 2)
	c, _ := connect(t, nil)
	ref, read, other := refs[0], mustGet(t, c, refs[0]), mustGet(t, c, refs[1])
	edited, err := c.Set(t.Context(), configMaps, read, "edited", "data", "k")
	if err != nil {
		t.Fatal(err)
	}
	current := DeleteOptions{UID: read.UID(), ResourceVersion: edited.Str("metadata", "resourceVersion")}
	for _, step := range []struct {
		name     string
		opts     DeleteOptions
		conflict bool
		stays    bool
	}{
		{name: "another UID", opts: DeleteOptions{UID: other.UID()}, conflict: true, stays: true},
		{name: "an old version", opts: DeleteOptions{UID: read.UID(), ResourceVersion: read.Str("metadata", "resourceVersion")}, conflict: true, stays: true},
		{name: "a dry run", opts: DeleteOptions{DryRun: true}, stays: true},
		{name: "as read", opts: current},
		{name: "already gone", opts: current},
	} {
		err := c.Delete(t.Context(), ref, step.opts)
		if step.conflict && Code(err) != http.StatusConflict || !step.conflict && err != nil {
			t.Errorf("%s: got %v", step.name, err)
		}
		if stays := mustGet(t, c, ref) != nil; stays != step.stays {
			t.Fatalf("%s: the object stays: %t", step.name, stays)
		}
	}
}

func TestSetTakesASuccessorForTheEndOfTheObjectThatWasRead(t *testing.T) {
	_, refs := newNamespace(t, 1)
	c, _ := connect(t, nil)
	read := mustGet(t, c, refs[0])
	if err := c.Delete(t.Context(), refs[0], DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Create(t.Context(), refs[0], read.AsManifest(), WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Set(t.Context(), configMaps, read, "edited", "data", "k"); Code(err) != http.StatusNotFound {
		t.Errorf("got %v, want a 404", err)
	}
	if successor := mustGet(t, c, refs[0]); successor.Str("data", "k") == "edited" {
		t.Error("the successor was written")
	}
}

// The server would take it for a delete of the whole collection.
func TestADeleteWithNoNameIsRefused(t *testing.T) {
	namespace, refs := newNamespace(t, 1)
	c, w := connect(t, nil)
	err := c.Delete(t.Context(), configMaps.In(namespace), DeleteOptions{})
	if _, sent := w.sent(); err == nil || sent != 0 {
		t.Errorf("got %v after %d requests", err, sent)
	}
	if mustGet(t, c, refs[0]) == nil {
		t.Error("the collection was deleted")
	}
}
