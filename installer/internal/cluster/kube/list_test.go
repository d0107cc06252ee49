package kube

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

func TestPagesComeInOrderWithTheirKind(t *testing.T) {
	namespace, _ := newNamespace(t, 5)
	c, _ := connect(t, nil)
	for _, metadataOnly := range []bool{false, true} {
		var got []string
		err := c.Pages(t.Context(), configMaps.In(namespace), ListOptions{PageSize: 2, MetadataOnly: metadataOnly}, func(items []object.Object, more bool) error {
			for _, item := range items {
				got = append(got, item.Str("kind")+"/"+item.Name())
			}
			got = append(got, fmt.Sprint(more))
			return nil
		})
		want := "[ConfigMap/c000 ConfigMap/c001 true ConfigMap/c002 ConfigMap/c003 true ConfigMap/c004 false]"
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("metadata only %t: got %v, %v", metadataOnly, got, err)
		}
	}
}

func TestAReaderEndsThePaging(t *testing.T) {
	namespace, _ := newNamespace(t, 3)
	failure := errors.New("bad page")
	for returned, want := range map[error]error{ErrStop: nil, failure: failure} {
		c, w := connect(t, nil)
		err := c.Pages(t.Context(), configMaps.In(namespace), ListOptions{PageSize: 1}, func([]object.Object, bool) error { return returned })
		if lists, _ := w.sent(); !errors.Is(err, want) || lists != 1 {
			t.Errorf("%v: after %d pages: %v", returned, lists, err)
		}
	}
}

func TestListJoinsThePagesOfWhatIsSelected(t *testing.T) {
	namespace, _ := newNamespace(t, 4)
	c, _ := connect(t, nil)
	items, err := c.List(t.Context(), configMaps.In(namespace), ListOptions{PageSize: 1, Fields: "metadata.name!=c001"})
	var got []string
	for _, item := range items {
		got = append(got, item.Name())
	}
	if err != nil || !slices.Equal(got, []string{"c000", "c002", "c003"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestGetAllChoosesBetweenAListAndSingleReads(t *testing.T) {
	const many = listAbove + 1
	small, inSmall := newNamespace(t, many)
	crowded, inCrowded := newNamespace(t, 4*many)
	denyLists := func(_ int, r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if isList(r) {
			return refusal(http.StatusForbidden, "forbidden")
		}
		return server.RoundTrip(r)
	}
	// Each case also asks for one object that does not exist.
	for name, test := range map[string]struct {
		namespace    string
		present      []Ref
		intercept    interceptor
		lists, reads int
	}{
		"few":               {namespace: small, present: inSmall[:listAbove-1], reads: listAbove},
		"many":              {namespace: small, present: inSmall[:listAbove], lists: 1},
		"list denied":       {namespace: small, present: inSmall[:listAbove], intercept: denyLists, lists: 1, reads: many},
		"among many others": {namespace: crowded, present: inCrowded[len(inCrowded)-listAbove:], lists: 1, reads: many},
	} {
		t.Run(name, func(t *testing.T) {
			c, w := connect(t, test.intercept)
			got := c.GetAll(t.Context(), append(slices.Clone(test.present), configMaps.At(test.namespace, "missing")))
			for i, ref := range test.present {
				if got[i].Err != nil || got[i].Object.Name() != ref.Name {
					t.Errorf("%s: got %v", ref.Name, got[i])
				}
			}
			if missing := got[len(test.present)]; missing.Object != nil || missing.Err != nil {
				t.Errorf("missing: got %v", missing)
			}
			if lists, reads := w.sent(); lists != test.lists || reads != test.reads {
				t.Errorf("%d lists and %d reads, want %d and %d", lists, reads, test.lists, test.reads)
			}
		})
	}
}

func TestGetAllKeepsAFailureToItsObject(t *testing.T) {
	_, refs := newNamespace(t, 2)
	c, _ := connect(t, func(_ int, r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if r.URL.Path == refs[0].path() {
			return refusal(http.StatusForbidden, "forbidden")
		}
		return server.RoundTrip(r)
	})
	got := c.GetAll(t.Context(), refs)
	if Code(got[0].Err) != http.StatusForbidden || got[1].Err != nil || got[1].Object == nil {
		t.Errorf("got %v", got)
	}
}

func TestGetAllAnswersARefThatIsGivenTwice(t *testing.T) {
	_, all := newNamespace(t, listAbove+1)
	c, _ := connect(t, nil)
	for way, refs := range map[string][]Ref{"by gets": all[:2], "by a list": all} {
		refs = slices.Concat(refs, refs[:1])
		reads := c.GetAll(t.Context(), refs)
		for i, ref := range refs {
			if reads[i].Err != nil || reads[i].Object.Name() != ref.Name {
				t.Errorf("%s: read %d: got %v, want %s", way, i, reads[i], ref.Name)
			}
		}
	}
}
