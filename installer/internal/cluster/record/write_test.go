package record

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

// lossy passes every request on, and loses the answer to each write that succeeds.
type lossy struct {
	server http.RoundTripper
	lost   int
}

func (l *lossy) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := l.server.RoundTrip(r)
	if err != nil || r.Method == http.MethodGet || resp.StatusCode >= http.StatusMultipleChoices {
		return resp, err
	}
	l.lost++
	resp.Body.Close()
	return nil, io.ErrUnexpectedEOF
}

func TestSaveGoesOnAfterALostAnswer(t *testing.T) {
	f, wire := newFixture(t), &lossy{}
	f.client = f.connect(func(server http.RoundTripper) http.RoundTripper {
		wire.server = server
		return wire
	})
	r := f.save(revision(1, Pending, "a"))
	r.Status = Complete
	f.save(r)
	if got := f.load().Latest(); got.Status != Complete || wire.lost != 2 {
		t.Errorf("got %s after %d lost answers", got.Status, wire.lost)
	}
}

func TestAStalledWriterLeavesAnotherRunsRevisionAlone(t *testing.T) {
	f := newFixture(t)
	stalled := f.save(revision(1, Pending, "a"))
	stalledHistory := f.load()
	resumed := *f.load().Latest()
	resumed.Status = Complete
	f.save(resumed)
	before := f.load()

	stalled.Status = Failed
	amended := stalled
	amended.Content = revision(1, Failed, "b").Content
	for name, write := range map[string]func() error{
		"create": func() error { _, err := f.Save(t.Context(), revision(1, Pending, "a")); return err },
		"update": func() error { _, err := f.Save(t.Context(), stalled); return err },
		"amend":  func() error { _, err := f.Amend(t.Context(), amended); return err },
		"erase":  func() error { return f.Erase(t.Context(), stalledHistory, nil) },
	} {
		if err := write(); !errors.Is(err, ErrMoved) {
			t.Errorf("%s: got %v", name, err)
		}
		if moved, err := f.Moved(t.Context(), before); moved || err != nil {
			t.Fatalf("%s: the record has changed: %t, %v", name, moved, err)
		}
	}
	if moved, err := f.Moved(t.Context(), stalledHistory); !moved || err != nil {
		t.Errorf("the other run's write goes unseen: %v", err)
	}
}

func TestSomeoneElsesLabelStopsNoWrite(t *testing.T) {
	f := newFixture(t)
	r := f.save(revision(1, Pending, "a"))
	f.set("davit.shop.v1", "daily", "metadata", "labels", "backup")
	r.Status = Complete
	f.save(r)
	h := f.load()
	if label := f.secrets()[0].Labels()["backup"]; h.Completed() == nil || label != "daily" {
		t.Errorf("got status %s and label %q", h.Latest().Status, label)
	}
	f.set("davit.shop.v1", "weekly", "metadata", "labels", "backup")
	f.check(f.Erase(t.Context(), h, nil))
	f.wantSecrets()
}

func TestAReplacementIsKeptUntilItIsDeleted(t *testing.T) {
	f := newFixture(t)
	journal := Replacement{
		Base: configMap("a", "base"), Object: configMap("a", "first"), Old: configMap("a", "old"), Editors: map[string]string{"data.k": "kubectl-edit"},
	}
	first, err := f.SaveReplacement(t.Context(), journal, nil)
	f.check(err)
	_, err = f.SaveReplacement(t.Context(), Replacement{Object: configMap("b", "other")}, nil)
	f.check(err)
	journal.Object = configMap("a", "second")
	_, err = f.SaveReplacement(t.Context(), journal, first)
	f.check(err)

	if err := f.DeleteReplacement(t.Context(), first); !errors.Is(err, ErrMoved) {
		t.Errorf("deleting what has been rewritten: got %v", err)
	}
	h := f.load()
	got := h.Replacements[journal.Object.ID()]
	if len(h.Replacements) != 2 || string(object.JSON(got)) != string(object.JSON(journal)) {
		t.Fatalf("got %s among %d", object.JSON(got), len(h.Replacements))
	}
	f.check(f.DeleteReplacement(t.Context(), got))
	if left := f.load().Replacements; len(left) != 1 || left[journal.Object.ID()] != nil {
		t.Errorf("left: %v", left)
	}
}
