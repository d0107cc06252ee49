package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/model/object"
)

// faultyDavit builds davit with a merge that drops every edit, and leaves all else as it is.
func faultyDavit(t *testing.T) string {
	dir, source := t.TempDir(), must(filepath.Abs("../internal/model/merge/merge.go"))
	sound := must(os.ReadFile(source))
	faulty := bytes.Replace(sound, []byte("case in.Reset:"), []byte("case true:"), 1)
	if bytes.Equal(faulty, sound) {
		t.Fatal("the fault no longer fits the merge")
	}
	overlay := object.JSON(map[string]any{"Replace": map[string]any{source: tempFile(t, string(faulty))}})
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-ldflags=-s -w", "-overlay", tempFile(t, string(overlay)), "-o", dir, "../../cmd/davit")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "davit")
}

func TestTheAuditStopsAMergeThatDropsEdits(t *testing.T) {
	t.Parallel()
	version := func(image string) string {
		return docs(deployment(image), configMap("a", `text: "one\ntwo\n", gone: here`), configMap("unedited", "k: "+image))
	}
	a := newApp(t, version("web:1"), version("web:2"))
	a.install(1)
	a.patch("Deployment/web", container("env: [{name: MINE, value: x}]"))
	a.patch("ConfigMap/a", `data: {text: "one\ntwo\nmine\n", gone: null}`)
	faulty := a.pack("--base", faultyDavit(t))

	a.program(faulty, "install", "--upgrade", "--verbose").exits(1).omits("/leases?fieldManager", "/secrets?fieldManager").
		says("[check loss]", "data.gone, data.text", "containers[web].env", "2 problems")
	a.has("ConfigMap/unedited", "data: {k: web:1}")
	a.program(faulty, "install", "--upgrade", "--skip-check", "loss").exits(0).says(`overwrote data.text: +"mine"`, "overwrote data.gone: removed")
}

func TestWhatIsDiscardedIsPrintedAndRecorded(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", "k: one"), secret("s", "k: one"), configMap("old", "k: one")), docs(configMap("a", "k: two"), secret("s", "k: two")))
	a.install(1)
	a.ok("edits").says("no edits")
	a.patch("ConfigMap/a", "data: {k: mine, other: stays}")
	a.patch("Secret/s", "stringData: {k: hidden}")
	a.patch("ConfigMap/old", "data: {k: site}")
	a.ok("edits").says("kept data.k: mine").omits("aGlkZGVu")

	const printed = "ConfigMap 'a' updated\n  kept data.other: stays (bundle: not set, edited by kubectl-patch)\n  overwrote data.k: mine\n"
	a.ok("install --upgrade --on-conflict overwrite --dry-run").says(printed)
	a.install(2, "--on-conflict overwrite").says(printed, "overwrote data.k: ***")
	a.ok("edits --revision 2").says("overwrote data.k: mine", "deleted data.k: site").omits("aGlkZGVu")
	var discarded []installer.DiscardedEdits
	a.ok("edits --revision 2 --show-secrets -o json").says("aGlkZGVu").decode(&discarded)
	if len(discarded) != 3 {
		t.Errorf("discarded %+v", discarded)
	}
	a.refused("edits --revision 9", "no revision 9")
	a.patch("ConfigMap/a", "data: {k: again, other: null}")
	a.ok("uninstall").says("Warning: ConfigMap 'a': is deleted with your edits of data.k")
}

func TestNoScaleDownDeletesAClaimUnasked(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 27)
	needControllers(t)
	set := func(replicas string) string {
		return strings.Replace(pair("web:1", "data"), "replicas: 2", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, replicas: "+replicas, 1)
	}
	a := newApp(t, set("1"), set("{{ .Values.n | default 3 }} "))
	a.install(1, "--wait")
	a.install(2, "--wait")
	a.refused("rollback", "StatefulSet 'web'", "data-web-1, data-web-2", "[check loss]")
	a.refused("rollback --on-conflict overwrite --reset-edits", "[check loss]")
	a.ok("install --upgrade --set n=2 --dry-run").says("  overwrote spec.replicas: 3\n  deletes claim data-web-2\n")
	a.install(2, "--set n=4 --wait")
	a.refused("install --upgrade --reset-values", "data-web-3", "[check loss]")
	a.ok("rollback 1 --skip-check loss").says("deletes claim data-web-1")
}

func TestAValueBeatsOnlyOlderEdits(t *testing.T) {
	t.Parallel()
	needControllers(t)
	// The hook fails the run that first gives the value, before the Deployment is written.
	newFailedRun := func() *app {
		a := newApp(t, docs(deployment("web:{{ .Values.tag }}"), job("gate", "web:failing", "pre-upgrade", "")))
		a.install(1, "--set tag=1")
		a.patch("Deployment/web", container("image: web:older"))
		a.run("install --upgrade --set tag=2").exits(1)
		return a
	}
	a := newFailedRun()
	a.install(1, "--no-hooks").says("overwrote spec.template.spec.containers[web].image: web:older")

	a = newFailedRun()
	a.patch("Deployment/web", container("image: web:newer"))
	a.refused("install --upgrade --no-hooks --set tag=2", "live:   web:newer")
	a.install(1, "--no-hooks --set tag=3").says("overwrote spec.template.spec.containers[web].image: web:newer")

	a.patch("Deployment/web", container("image: web:newest"))
	a.refused("rollback --no-hooks", "live:   web:newest")
}

func TestAHotfixAfterAFailedRunStays(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:{{ .Values.tag }}"))
	a.install(1, "--set tag=1")
	a.run("install --upgrade --set tag=missing --wait --timeout 1s").exits(1)
	a.patch("Deployment/web", container("image: web:hotfix"))
	a.install(1).says("kept spec.template.spec.containers[web].image: web:hotfix")
}

func TestASecretsCopyInAnAnnotationIsNotShown(t *testing.T) {
	t.Parallel()
	a := newApp(t, secret("s", "k: hidden-1"), secret("s", "k: hidden-2"))
	a.install(1)
	a.patch("Secret/s", `metadata: {annotations: {plain: "was hidden-1", tool: '{"data":{"k":"aGlkZGVuLTA="}}', team: shop}}`)
	for _, command := range []string{"status", "edits", "diff", "diff --reset-edits", "install --upgrade --reset-edits --dry-run"} {
		a.run(command).omits("hidden", "aGlkZGVu")
		a.run(command+" -o json").omits("hidden", "aGlkZGVu")
	}
	a.ok("edits").says("shop")
}

func TestValuesThatNoLongerWorkAreNamed(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", `keep: "{{ .Values.days }}", tag: "{{ .Values.tag }}"`),
		configMap("a", `keep: "{{ .Values.keep.days }}", tag: "{{ .Values.tag }}", all: {{ toJson .Values.passed | quote }}, opt: "{{ .Values.optional }}"`))
	a.file("manifests/1.0.0/values.yaml", "{days: 7, tag: one}")
	a.file("manifests/2.0.0/values.yaml", "{keep: {days: 7}, tag: two, passed: {a: b}, free: {}}")
	a.install(1, "-f", tempFile(t, "{days: 7365001, tag: one}")).omits("Warning")

	// The older version is no longer in the installer.
	delete(a.files, "manifests/1.0.0/all.yaml.tmpl")
	delete(a.files, "manifests/1.0.0/values.yaml")
	a.install(2, "--set passed.more=x,optional=,free.any=x,keep.dais=9").
		says("does not know the value days, keep.dais,", "your value of tag is an older version's default").omits("7365001", "--reset-values with")
	a.install(2, "-f", tempFile(t, "{tag: mine, days: null}")).omits("older version")
	a.install(2, "--reset-values -f", tempFile(t, "{tag: mine}")).omits("Warning")
}
