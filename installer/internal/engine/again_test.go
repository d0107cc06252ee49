package engine

import (
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/engine/decide"
)

// wantExcess checks that an error holds some words or, for "", that there is none.
func wantExcess(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestAStepThatIsDecidedAgainMayNotExceedThePlan(t *testing.T) {
	const upgrade = "install --upgrade"
	for _, test := range []struct {
		name, command, object string
		// meanwhile is a line of a case's live section.
		meanwhile string
		verb      decide.Verb
		excess    string
	}{
		{"an edit elsewhere is kept", upgrade, "ConfigMap/changed", "edit ConfigMap/changed {data: {other: mine}}", decide.Updated, ""},
		{"a deleted object is created", upgrade, "ConfigMap/changed", "delete ConfigMap/changed", decide.Created, ""},
		{"a new conflict", upgrade, "ConfigMap/changed", "edit ConfigMap/changed {data: {mode: mine}}", decide.UpToDate, "data.mode has just been edited"},
		{"a new edit to overwrite", upgrade + " --overwrite", "ConfigMap/changed", "edit ConfigMap/changed {data: {mode: mine}}", decide.Updated, "would lose the edit of data.mode"},
		{"a shown loss with another value", upgrade + " --reset ConfigMap/edited", "ConfigMap/edited", "edit ConfigMap/edited {data: {mode: again}}", decide.Updated, ""},
		{"a new need to replace", upgrade, "ConfigMap/changed", "edit ConfigMap/changed {immutable: true}", decide.Replaced, "would now have to be replaced"},
		{"a name that is taken", upgrade, "ConfigMap/added", "add {apiVersion: v1, kind: ConfigMap, metadata: {name: added, namespace: shop}}", decide.Adopted, "Options.TakeOwnership"},
		{"a new edit to delete", upgrade, "ConfigMap/dropped", "edit ConfigMap/dropped {data: {mode: mine}}", decide.Deleted, "would lose the edit of data.mode"},
		{"a new key spares the object", upgrade, "ConfigMap/dropped", "edit ConfigMap/dropped {data: {other: mine}}", decide.LeftInPlace, ""},
		{"a new owner spares the object", upgrade, "ConfigMap/dropped", "patch ConfigMap/dropped {metadata: {annotations: {davit/install: other/shop}}}", decide.LeftInPlace, ""},
		{"scaling down before a deletion", upgrade, "Deployment/worker", "edit Deployment/worker {spec: {replicas: 0}}", decide.Deleted, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := loadScene(t, "testdata/upgrade.txtar")
			p := s.plan(test.command)
			s.changeCluster(test.meanwhile)
			for _, planned := range p.Plan.Steps {
				if !planned.ID.Is(test.object) {
					continue
				}
				again := s.decideAgain(p, planned, s.live[planned.ID])
				if again.Verb() != test.verb {
					t.Errorf("got %s, want %s", again.Verb(), test.verb)
				}
				wantExcess(t, again.Exceeds(&planned.Step), test.excess)
				return
			}
			t.Fatalf("the plan has no %s", test.object)
		})
	}
}

func TestAPlanThatIsMadeAnewMayNotLoseMore(t *testing.T) {
	for _, test := range []struct{ name, meanwhile, excess string }{
		{"the same losses", "patch Widget/main {status: {ready: true}}", ""},
		{"fewer losses", "delete Widget/main", ""},
		{"one more custom resource", "add {apiVersion: example.com/v1, kind: Widget, metadata: {name: new, namespace: other}}", "3 Widget objects"},
		{"one more claim", "add {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new, namespace: shop}}", "2 claims"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := loadScene(t, "testdata/uninstall.txtar")
			shown := s.plan("uninstall --purge")
			s.changeCluster(test.meanwhile)
			wantExcess(t, s.plan("uninstall --purge").Plan.Exceeds(shown.Plan), test.excess)
		})
	}
}

func TestARollbackThatIsPlannedAnewMayNotRestoreAnotherRevision(t *testing.T) {
	const file = "testdata/rollback-from-record.txtar"
	shown := loadScene(t, file).plan("rollback")
	s := loadScene(t, file)
	wantExcess(t, s.plan("rollback").Plan.Exceeds(shown.Plan), "")
	s.history.Revisions = append(s.history.Revisions, s.parseRevision("3 1.0.0 rollback complete restores=1"))
	s.changeCluster("revision 3")
	wantExcess(t, s.plan("rollback").Plan.Exceeds(shown.Plan), "revision 2 in place of 1")
}
