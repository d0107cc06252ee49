package e2e

import (
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

// In these tests the objects' marks and the record disagree.

func threeModes(t *testing.T) *app {
	return newApp(t, configMap("a", "mode: safe"), docs(configMap("a", "mode: fast, debug: verbose"), configMap("second", "")), configMap("a", "mode: safe"))
}

func TestADeletedRevisionIsNoticed(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--take-ownership --from-version 2.0.0", "--take-ownership"} {
		a := threeModes(t)
		a.install(1)
		a.install(2)
		a.patch("ConfigMap/a", "data: {mine: kept}")
		a.delete("Secret/davit.app.v2")
		a.ok("status").says("was written by revision 2, which the record does not hold")
		a.ok("edits").says("was written by revision 2, which the record does not hold")
		a.refused("install --upgrade", "revision 2, which the record does not hold", "--from-version")
		a.install(3, flags).says("ConfigMap 'second': was part of the old installation", "revision 3")
		a.has("ConfigMap/a", "data: {mode: safe, debug: null, mine: kept}")
	}
}

func TestEditsWithoutARecordDoesNotSayThereAreNone(t *testing.T) {
	t.Parallel()
	a := threeModes(t)
	a.install(1)
	a.patch("ConfigMap/a", "data: {mine: kept}")
	a.delete("Secret/davit.app.v1")
	a.ok("edits").says("is not installed").omits("no edits")
}

// backUp is an object as a backup tool saves it.
func (a *app) backUp(name string) object.Object {
	return a.get(name).With(nil, "metadata", "uid").With(nil, "metadata", "resourceVersion").With(nil, "metadata", "managedFields")
}

func TestAnObjectFromAnOlderBackupIsUpgradedAgain(t *testing.T) {
	t.Parallel()
	a := threeModes(t)
	a.install(1)
	a.patch("ConfigMap/a", "data: {mine: kept}")
	saved := a.backUp("ConfigMap/a")
	a.install(2)
	a.delete("ConfigMap/a")
	a.createAs("velero", saved)
	a.ok("status").says("ConfigMap 'a': is as revision 1 left it").omits("kept data.mode")
	a.install(2).says("may have been restored from a backup", "ConfigMap 'a' updated\n  kept data.mine")
	a.has("ConfigMap/a", "data: {mode: fast, debug: verbose, mine: kept}")
	a.ok("status").omits("Warning")
}

func TestACopyInAnotherNamespaceIsAdopted(t *testing.T) {
	t.Parallel()
	a := threeModes(t)
	a.install(1)
	a.patch("ConfigMap/a", "data: {mine: kept}")
	a.create(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-copy}}`)
	for _, name := range []string{"ConfigMap/a", "Secret/davit.app.v1"} {
		a.createAs("velero", a.backUp(name).With(a.ns+"-copy", "metadata", "namespace"))
	}
	a.refused("install --upgrade --version 2.0.0 -n NS-copy", "restored from that namespace", "--take-ownership")
	a.ok("install --upgrade --version 2.0.0 -n NS-copy --take-ownership")
	a.run("install --version 2.0.0 -n NS-copy").allUpToDate().readOnly()
	a.has("ConfigMap/a/NS-copy", "data: {mode: fast, mine: kept}")
	a.has("ConfigMap/a", "data: {mode: safe, mine: kept}")
}

func TestTheStatusOfACopyIsNotThatOfItsOriginal(t *testing.T) {
	t.Parallel()
	a := threeModes(t)
	a.install(1)
	a.create(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-copy}}`)
	a.createAs("velero", a.backUp("Secret/davit.app.v1").With(a.ns+"-copy", "metadata", "namespace"))
	a.run("status --check -n NS-copy").exits(1).says("ConfigMap 'a' missing")
}
