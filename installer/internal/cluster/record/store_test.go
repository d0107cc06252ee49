package record

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

func TestARevisionReadsBackAsItWasSaved(t *testing.T) {
	f := newFixture(t)
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := Revision{
		Summary: Summary{Number: 3, Version: "1.2.0", Action: Rollback, Status: Pending, Started: started, Restores: 1},
		Content: &Content{
			Settings:  settings.Settings{Values: object.Object{"large": int64(1<<53 + 1)}, PullSecret: "pull"},
			Generated: generated.FromOnce(object.Object{"password": "<generated>"}),
			Adoption:  &Adoption{FromVersion: "1.0.0"},
			Entries: []Entry{{
				Manifest: configMap("settings", "a"), Left: true, Version: "1.1.0", Ahead: true,
				Replicas: new(int64(0)), Editors: map[string]string{"data.k": "kubectl-edit"},
			}},
		},
	}
	want = f.save(want)
	want.Status, want.Finished, want.Ran = Complete, started.Add(time.Minute), []Run{{object.PreUpgrade, object.NewID(object.Job, "shop", "migrate")}}
	f.save(want)

	got := f.load().Latest()
	if diff := cmp.Diff(want.Summary, got.Summary) + cmp.Diff(want.Content, got.Content); diff != "" {
		t.Error(diff)
	}
	f.wantSecrets("davit.shop.v3")
}

func TestLoadSortsByNumberAndReadsOnlyTheCurrentBodies(t *testing.T) {
	f := newFixture(t)
	f.save(revision(9, Complete, "old"))
	f.save(revision(10, Complete, "installed"))
	f.save(revision(11, Failed, "failed"))
	h := f.load()
	for i, r := range h.Revisions {
		if r.Number != 9+i || (r.Content != nil) != (r.Number >= 10) {
			t.Errorf("place %d: revision %d with content %v", i, r.Number, r.Content)
		}
	}
	old, err := f.WithContent(t.Context(), h.Revisions[0])
	if err != nil || !old.Same(revision(9, Complete, "old").Content) || h.Revisions[0].Content != nil {
		t.Errorf("got %+v, %v; the history holds %+v", old.Content, err, h.Revisions[0].Content)
	}
}

func TestALargeBodyIsStoredInParts(t *testing.T) {
	f := newFixture(t)
	saved := f.save(revision(1, Pending, noise(partSize+1)))
	saved.Status = Complete
	saved = f.save(saved)
	f.wantSecrets("davit.shop.v1", saved.stored.partName(0), saved.stored.partName(1))
	if got := f.load().Completed(); got == nil || !got.Same(saved.Content) {
		t.Error("the body does not read back")
	}

	f.check(f.client.Delete(t.Context(), kube.Secrets.At(f.Namespace, saved.stored.partName(1)), kube.DeleteOptions{}))
	if _, err := f.Load(t.Context()); err == nil || !strings.Contains(err.Error(), "part '"+saved.stored.partName(1)+"' is missing") {
		t.Errorf("without a part: got %v", err)
	}
}

func TestARecordThatCannotBeReadIsNamed(t *testing.T) {
	for _, test := range []struct{ name, key, value, want string }{
		{"a head that is no JSON", headKey, "{", "its head cannot be read"},
		{"no format", headKey, `{"revision":1,"status":"complete"}`, "its head cannot be read"},
		{"absurdly many parts", headKey, `{"format":1,"parts":1000000000}`, "its head cannot be read"},
		{"no summary", headKey, `{"format":1}`, "does not describe this revision"},
		{"another number", headKey, `{"format":1,"revision":2,"status":"complete"}`, "does not describe this revision"},
		{"an unknown status", headKey, `{"format":1,"revision":1,"status":"odd"}`, "does not describe this revision"},
		{"a changed body", bodyKey, "other", "its checksum does not match"},
		{"a newer format", headKey, `{"format":99,"revision":"of another type"}`, "use a newer installer"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			f.save(revision(1, Complete, "a"))
			f.set("davit.shop.v1", test.value, "data", test.key)
			_, err := f.Load(t.Context())
			if err == nil || !strings.Contains(err.Error(), "Secret 'davit.shop.v1'") || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
