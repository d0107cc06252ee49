package record

import (
	"context"
	"testing"
	"time"
)

// leavePart stores a part with no head, as a run does that is killed or still writing.
func (f fixture) leavePart(name string) {
	_, err := f.put(f.t.Context(), blob{name: name}, rolePart, map[string][]byte{bodyKey: []byte("x")})
	f.check(err)
}

func TestTrimKeepsTenCompletedRevisionsAndTheUnfinishedAmongThem(t *testing.T) {
	f := newFixture(t)
	for i, status := range []Status{Complete, Failed, Complete, Failed} {
		f.save(revision(i+1, status, "a"))
	}
	for number := 5; number <= 12; number++ {
		f.save(revision(number, Complete, "a"))
	}
	latest := f.save(revision(13, Pending, "a"))
	h := f.load()
	latest.Status = Complete
	f.trim(h, f.save(latest))
	if got, want := numbers(f.load().Revisions...), "[3 4 5 6 7 8 9 10 11 12 13]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTrimDeletesOnlyOldPartsThatNoHeadNeeds(t *testing.T) {
	const headless = "davit.shop.v2.0123456789ab.0"
	f := newFixture(t)
	latest := f.save(revision(1, Complete, noise(inlineLimit+1)))
	f.leavePart(headless)

	latest.Finished = f.client.Now().Add(-time.Minute)
	f.trim(f.load(), latest)
	f.wantSecrets("davit.shop.v1", latest.stored.partName(0), headless)

	latest.Finished = f.client.Now()
	f.trim(f.load(), latest)
	f.wantSecrets("davit.shop.v1", latest.stored.partName(0))
}

func TestEraseDeletesTheWholeRecordAndNoOther(t *testing.T) {
	f := newFixture(t)
	neighbour := fixture{NewStore(f.client, Installation{f.Namespace, "blog"}), t}
	theirs := neighbour.save(revision(1, Complete, noise(inlineLimit+1)))
	f.save(revision(1, Complete, noise(inlineLimit+1)))
	f.leavePart("davit.shop.v2.0123456789ab.0")
	h := f.load()
	latest := f.save(revision(2, Pending, "a"))
	for range 2 {
		f.check(f.Erase(t.Context(), h, &latest))
		f.wantSecrets("davit.blog.v1", theirs.stored.partName(0))
	}
}

func (f fixture) trim(h *History, latest Revision) {
	parts, err := f.Parts(context.Background())
	f.check(err)
	f.check(f.Trim(context.Background(), h, latest, parts))
}
