package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/cluster/health"
)

func TestPruning(t *testing.T) {
	t.Parallel()
	annotated := func(manifest, keep string) string {
		return strings.Replace(manifest, "metadata: {", `metadata: {annotations: {davit/keep: "`+keep+`"}, `, 1)
	}
	a := newApp(t, docs(
		configMap("stays", ""), configMap("dropped", ""), configMap("shared", "k: v"), configMap("taken", ""), claim("data", "slow"),
		annotated(configMap("pinned", ""), "true"), annotated(claim("scratch", "slow"), "false"),
		definition("", crdVersion("v1", true, sized)), widget("v1", "w", "size: 1"), `{apiVersion: v1, kind: Namespace, metadata: {name: NS-extra}}`,
	), configMap("stays", ""))
	a.install(1)
	a.patch("ConfigMap/shared", "data: {mine: x}")
	a.delete("ConfigMap/taken")
	a.create(docs(configMap("taken", ""), `{apiVersion: v1, kind: ConfigMap, metadata: {name: unlisted, annotations: {davit/install: NS/app, davit/revision: "1"}}}`))
	a.install(2).says("ConfigMap 'dropped' deleted", "PersistentVolumeClaim 'scratch' deleted", "ConfigMap 'shared' left in place", "ConfigMap 'pinned' left in place",
		"PersistentVolumeClaim 'data' left in place", "Widget 'w' deleted", "example.com' left in place", "-extra' left in place").omits("still has objects")
	a.gone("ConfigMap/dropped", "PersistentVolumeClaim/scratch")
	for _, name := range []string{"ConfigMap/taken", "ConfigMap/unlisted", "ConfigMap/shared", "PersistentVolumeClaim/data", widgets, "Namespace/NS-extra"} {
		a.has(name, "metadata: {deletionTimestamp: null}")
	}
}

func TestAKindThatIsGoneBlocksNothing(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", ""), widget("v1", "w", "")), configMap("a", ""))
	a.create(definition("", crdVersion("v1", true, sized)))
	a.resource("Widget")
	a.install(1)
	a.delete(widgets)
	eventually(t, "the CRD gone", func() bool { return a.get(widgets) == nil })
	a.install(2)
}

func TestAJobThatDeletedItselfDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	a := newApp(t, job("once", "web:1", "", ""), job("once", "web:1", "", ""), job("once", "web:2", "", "ttlSecondsAfterFinished: 600"))
	a.install(1)
	a.delete("Job/once")
	a.install(2, "--wait").says("Job 'once' up-to-date")
	a.gone("Job/once")
	a.install(3).says("Job 'once' created")
}

func TestUninstallKeepsDataAndPurgeLeavesNothing(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, docs(deployment("web:1"), claim("data", "slow"), secret("s", `p: {{ once "p" (randAlphaNum 12) | quote }}`),
		definition("", crdVersion("v1", true, sized)), widget("v1", "ours", ""), job("bye", "web:1", "pre-uninstall", "")))
	a.ok("uninstall").readOnly().says("not installed")
	a.install(1)
	data, password := a.get("PersistentVolumeClaim/data").UID(), a.get("Secret/s").Str("data", "p")
	a.ok("uninstall").says("Job 'bye' created", "Job 'bye' deleted", "Deployment 'web' deleted", "PersistentVolumeClaim 'data' left in place")
	a.gone("Deployment/web", "Secret/s", "Job/bye")
	a.ok("uninstall").readOnly()
	a.ok("install")
	a.has("PersistentVolumeClaim/data", "metadata: {uid: "+data+"}")
	a.has("Secret/s", "data: {p: "+password+"}")

	a.create(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: guarded, finalizers: [example.com/hold]}}`)
	a.refused("uninstall --purge -y", "finalizers", "guarded")
	a.patch("Widget/guarded", "metadata: {finalizers: null}")
	a.refused("uninstall --purge", "2 Widget objects", "1 generated value", "-y")
	a.ok("uninstall --purge -y --timeout 90s")
	a.gone(widgets, "Namespace/NS", "Secret/davit.app.v1", "Lease/davit.app")
}

func TestTwoInstallsDoNotHarmEachOther(t *testing.T) {
	t.Parallel()
	version := func(schema string) string {
		return docs(definition("", crdVersion("v1", true, schema)), configMap("a", ""))
	}
	a := newApp(t, version(sized), version("properties: {size: {type: integer}, more: {type: string}}"))
	a.create("")
	a.install(1)
	was := a.get(widgets).Int("metadata", "generation")
	a.refused("install -n NS-second", "belongs to installation", "lacks spec.more")
	a.ok("install -n NS-second --skip-crds")
	a.has(widgets, fmt.Sprintf("metadata: {generation: %d}", was))
	a.ok("uninstall --purge -y").says("left in place")
	a.has("Namespace/NS", "metadata: {deletionTimestamp: null}")
	a.has("ConfigMap/a/NS-second", "{}")
	a.ok("install --upgrade -n NS-second").says("example.com' updated")
}

func TestHooks(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(image, migration string) string {
		return docs(deployment(image), job("migrate", migration, "pre-install, pre-upgrade", ""), job("smoke", "web:1", "post-upgrade", "ttlSecondsAfterFinished: 600"))
	}
	a := newApp(t, version("web:1", "web:1"), version("web:2", "web:1"), version("web:3", "web:failing"))
	a.install(1).says("Job 'migrate' created\nDeployment 'web' created\n").omits("smoke")
	a.install(2).says("Job 'migrate' replaced\nDeployment 'web' updated\nJob 'smoke' created\n")
	a.run("install --upgrade --rollback-on-failure").exits(1).says("pre-upgrade hook did not succeed", "exit code 1", "Not rolled back")
	a.has("Deployment/web", container("image: web:2"))
	a.install(3, "--no-hooks").omits("Job")
}

func TestAFinishedHookGetsItsTimeToLive(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 21) // before that, the server drops the field
	a := newApp(t, docs(configMap("a", ""), job("smoke", "web:1", "post-install", "ttlSecondsAfterFinished: 600")))
	a.install(1)
	a.has("Job/smoke", "spec: {ttlSecondsAfterFinished: 600}")
}

func TestRollbackKeepsEdits(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", `v: one, k: "{{ .Values.k }}"`), docs(configMap("a", `v: two, k: "{{ .Values.k }}"`), configMap("new", "")))
	a.refused("rollback", "not installed")
	a.install(1, "--set k=first")
	a.install(2, "--set k=second")
	a.patch("ConfigMap/a", "data: {mine: kept}")
	a.refused("rollback 9", "no revision 9")
	a.ok("rollback").says("ConfigMap 'new' deleted", "Rolled app back to 1.0.0")
	a.has("ConfigMap/a", "data: {v: one, k: first, mine: kept}")
	a.ok("history").says("2         2.0.0    upgrade ", "3         1.0.0    rollback to 1  complete")

	delete(a.files, "manifests/2.0.0/all.yaml.tmpl")
	a.ok("rollback 2")
	a.has("ConfigMap/a", "data: {v: two, k: second, mine: kept}")
}

func TestAFailedWaitNamesThePodAndRollsBack(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, deployment("web:1"), deployment("web:missing"), docs(deployment("web:1"), job("work", "web:failing", "", "")))
	a.install(1, "--wait")
	a.patch("Deployment/web", "spec: {replicas: 2}")
	a.holdAnswers(writeTo(http.MethodPatch, "/deployments"), func() bool {
		return health.Of(a.get("Deployment/web")).State == health.Ready || a.runs("web:missing") && slices.ContainsFunc(a.list("Pod"), health.Broken)
	})
	a.run("install --upgrade --version 2.0.0 --rollback-on-failure --timeout 2s").exits(1).says("Pod 'web-", "ImagePullBackOff", "Rolled back to version 1.0.0")
	a.has("Deployment/web", container("image: web:1"))
	a.has("Deployment/web", "spec: {replicas: 2}")
	a.intercept = nil
	a.run("install --upgrade --wait --timeout 1h").exits(1).says("Job 'work': failed")
}

// runs reports whether the Deployment's template has that image.
func (a *app) runs(image string) bool {
	return a.get("Deployment/web").Maps("spec", "template", "spec", "containers")[0]["image"] == image
}

func TestTenRevisionsAreKept(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	for i := range 12 {
		a.ok(fmt.Sprint("install --set i=", i))
	}
	var history []installer.Revision
	a.ok("history -o json").decode(&history)
	if len(history) != 10 || history[0].Revision != 3 {
		t.Errorf("history is %+v", history)
	}
}

func TestALargeReleaseThatDoesNotCompress(t *testing.T) {
	t.Parallel()
	version := func(seed byte) string {
		random, noise := rand.NewChaCha8([32]byte{seed}), make([]byte, 660<<10)
		var all []string
		for i := range 8 {
			_, _ = random.Read(noise)
			all = append(all, configMap(fmt.Sprint("c", i), "k: x"+base64.StdEncoding.EncodeToString(noise)))
		}
		return docs(all...)
	}
	a := newApp(t, version(1), version(2))
	a.install(1)
	first := a.get("ConfigMap/c7").Str("data", "k")
	a.install(2)
	delete(a.files, "manifests/1.0.0/all.yaml.tmpl")
	a.ok("rollback -y")
	if a.get("ConfigMap/c7").Str("data", "k") != first {
		t.Error("the rollback did not restore the data")
	}
}

// The tests that damage a record run alone, since every purge in the cluster reads it.
func TestAPurgeSparesACRDWhoseOtherUserIsUnknown(t *testing.T) {
	a := newApp(t, definition("", crdVersion("v1", true, sized)))
	a.create("")
	a.install(1)
	a.ok("install -n NS-second")
	a.patch("Secret/davit.app.v1/NS-second", `stringData: {body: garbage}`)
	a.ok("uninstall --purge -y").says("example.com' left in place", "whose record cannot be read")
	a.has(widgets, "metadata: {deletionTimestamp: null}")
	a.delete("Secret/davit.app.v1/NS-second")
}

func TestADamagedOrNewerRecordStopsTheRun(t *testing.T) {
	for patch, want := range map[string]string{
		`stringData: {body: garbage}`:          "damaged",
		`stringData: {head: garbage}`:          "damaged",
		`stringData: {head: '{"format": 99}'}`: "use a newer installer",
	} {
		a := newApp(t, configMap("a", ""), configMap("a", "k: v"))
		a.install(1)
		a.patch("Secret/davit.app.v1", patch)
		a.refused("install --upgrade", want, "davit.app.v1")
		a.refused("uninstall", want)
		// The way out that the message names.
		a.delete("Secret/davit.app.v1")
		a.install(2, "--take-ownership --from-version 1.0.0")
	}
}

func TestAJobThatFailedItsRevisionRunsAgain(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, job("work", "web:failing", "", ""))
	a.run("install --wait").exits(1)
	a.run("install --wait").exits(1).says("Job 'work' replaced")
	a.delete("Job/work")
	a.run("install --wait").exits(1).says("Job 'work' created")
}

func TestARollbackLeavesWhatCannotGoBack(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(deployment("web:1"), definition("", crdVersion("v1alpha1", true, sized)), widget("v1alpha1", "w", "size: 1")),
		docs(deployment("web:2"), definition("", crdVersion("v1", true, sized)), widget("v1", "w", "size: 2")))
	a.install(1)
	a.install(2)
	a.refused("rollback", "no longer serves v1alpha1")
	a.ok("rollback --skip-check crd").says("Widget 'w' left in place", "Deployment 'web' updated")
	a.ok("install --version 1.0.0").readOnly()
	a.install(2)

	a.ok("uninstall --on-drop keep")
	a.refused("install --version 1.0.0", "the data is that of 2.0.0")
	a.patch("Widget/w", "metadata: {finalizers: [example.com/hold]}")
	a.refused("uninstall --purge -y", "their controller is uninstalled")
}

func TestAClaimStaysLargeAfterARollbackAndCanGrow(t *testing.T) {
	t.Parallel()
	needControllers(t)
	sizedClaim := strings.Replace(claim("data", "NS"), "1Gi", "{{ .Values.size }} ", 1)
	a := newApp(t, sizedClaim, sizedClaim)
	a.create(docs(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NS}, provisioner: example.com/none, allowVolumeExpansion: true}`,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS},
		  spec: {storageClassName: NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none}}}`))
	a.install(1, "--set size=1Gi")
	eventually(t, "the claim bound", func() bool { return a.get("PersistentVolumeClaim/data").Str("status", "phase") == "Bound" })
	for version, size := range []int{2, 4} {
		a.install(version+1, fmt.Sprintf("--set size=%dGi", size))
		a.ok("rollback").says("PersistentVolumeClaim 'data' left in place")
		a.ok("install --upgrade --version 1.0.0").readOnly()
		a.install(1, fmt.Sprintf("--set size=%dGi", size+1))
		a.has("PersistentVolumeClaim/data", fmt.Sprintf("spec: {resources: {requests: {storage: %dGi}}}", size+1))
	}
	a.refused("install --upgrade --set size=500Mi", "PersistentVolumeClaim 'data'")
}

func TestTheRecordGivesNoRightToWhatWasNeverWritten(t *testing.T) {
	t.Parallel()
	hook := job("cleanup", "web:1", "pre-upgrade", "")
	a := newApp(t, docs(hook, configMap("a", "")), docs(configMap("a", ""), job("stuck", "web:endless", "pre-upgrade", ""), deployment("web:2")), docs(hook, deployment("web:3")))
	a.create(job("cleanup", "web:1", "", ""))
	a.install(1)
	a.run("install --upgrade --version 2.0.0 --timeout 1s").exits(1).says("--no-hooks")
	a.create(deployment("web:theirs"))
	a.refused("install --upgrade", "Job 'cleanup': exists", "Deployment 'web': exists")
}
