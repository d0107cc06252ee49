package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about what a run no longer wants, and the data that depends on it.

// routedApp has a custom resource that a value switches off, of a kind that is someone else's.
func routedApp(t *testing.T) *app {
	a := newApp(t, docs(configMap("a", ""))+"{{ if not .Values.off }}\n"+docs(widget("v1", "w", "size: 1"))+"{{ end }}")
	a.create(definition("", crdVersion("v1", true, sized)))
	a.resource("Widget")
	a.install(1)
	return a
}

func (a *app) ownedBy(manifest, owner string) string {
	o := a.get(owner)
	reference := fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", o["apiVersion"], o["kind"], o.Name(), o.UID())
	return strings.Replace(manifest, "metadata: {", "metadata: {"+reference+", ", 1)
}

func mounting(manifest, claimName, path string) string {
	mounted := strings.Replace(manifest, "name: web, image", "volumeMounts: [{name: d, mountPath: "+path+"}], name: web, image", 1)
	if claimName == "" {
		return mounted
	}
	return withPod(mounted, "volumes: [{name: d, persistentVolumeClaim: {claimName: "+claimName+"}}]")
}

func TestACustomResourceThatIsSwitchedOffGoes(t *testing.T) {
	t.Parallel()
	a := routedApp(t)
	a.create(docs(a.ownedBy(deployment("web:1"), "Widget/w"), claim("unrelated", "none")))
	a.run("diff --set off=true").exits(1).says("Widget/w (deleted)")
	a.install(1, "--set off=true").says("Widget 'w' deleted").omits("Warning")
	a.install(1, "--set off=false")
	a.ok("uninstall").says("Widget 'w' deleted")
	a.gone("Widget/w")
}

func TestACustomResourceThatMayHoldDataIsNotDeletedUnasked(t *testing.T) {
	t.Parallel()
	for cause, arrange := range map[string]func(a *app){
		"the finalizer example.com/db": func(a *app) { a.patch("Widget/w", "metadata: {finalizers: [example.com/db]}") },
		"owns PersistentVolumeClaim":   func(a *app) { a.create(a.ownedBy(claim("data", "none"), "Widget/w")) },
		"which mounts a claim": func(a *app) {
			a.create(a.ownedBy(widget("v1", "between", ""), "Widget/w"))
			a.create(a.ownedBy(mounting(deployment("db:1"), "data", "/d"), "Widget/between"))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			a := routedApp(t)
			arrange(a)
			a.refused("install --upgrade --set off=true", cause, "--on-drop Widget/w=delete", "--on-drop Widget/w=keep")
			a.ok("uninstall --dry-run").says("Widget 'w' left in place", cause)
			a.run("diff --set off=true --on-drop keep").exits(1).says("Widget/w (left in place)")
			a.install(1, "--set off=true --on-drop Widget/w=keep").says("Widget 'w' left in place")
			a.ok("diff")

			// What was left stays until it is named.
			a.patch("Widget/w", "metadata: {finalizers: null}")
			a.ok("install --upgrade --on-drop delete").readOnly()
			a.install(1, "--on-drop Widget/w=delete").says("Widget 'w' deleted")
			a.ok("install --upgrade --on-drop Widget/w=delete").readOnly()
		})
	}
}

func TestARenamedResourceThatIsRefusedBesideItsPredecessorSaysSo(t *testing.T) {
	t.Parallel()
	onlyOne := serveWebhook(t, func(request object.Object) object.Object {
		return object.Object{"allowed": request.Str("name") == "old", "status": map[string]any{"message": "there can be only one"}}
	})
	a := newApp(t, widget("v1", "old", ""), widget("v1", "new", ""))
	a.create(strings.Replace(hookedNamespace, "NS,", "NS-unused,", 1))
	a.patch("Namespace/NS", "metadata: {labels: {hooked: NS}}")
	a.create(docs(definition("", crdVersion("v1", true, sized)), webhooks("Validating", "one", onlyOne.clientConfig, "widgets")))
	defer a.delete(ownConfiguration)
	a.awaitAdmission(widget("v1", "probe", ""), refuses)
	a.install(1)
	a.refused("install --upgrade", "if it is refused beside Widget 'old'", "kubectl delete")
}

func TestNothingIsPrunedThatAPodTemplateRequires(t *testing.T) {
	t.Parallel()
	idle := withPod(reading(workload("Deployment", "web", "app: web", "web:1", "replicas: 0"), "secretRef", "signing"), "serviceAccountName: app")
	a := newApp(t, docs(idle, secret("signing", "k: v"), account, configMap("unused", "")), idle, deployment("web:1"))
	a.install(1)
	a.install(2).says("Secret 'signing' left in place\n  stays, because the pods of Deployment 'web' need it", "ServiceAccount 'app' left in place", "ConfigMap 'unused' deleted").omits("Warning")
	a.install(3).says("Secret 'signing' deleted", "ServiceAccount 'app' deleted")
}

func TestWhatIsInstalledOnlyWhereItsAPIIsAbsentStays(t *testing.T) {
	t.Parallel()
	version := func(n int) string {
		operator := docs(definition("", crdVersion("v1", true, sized)), configMap("operator", fmt.Sprintf(`v: "%d"`, n)))
		return docs(configMap("a", "")) + "{{ if not (.Capabilities.APIVersions.Has `NS.example.com/v1`) }}\n" + operator + "{{ end }}"
	}
	for name, a := range map[string]*app{"manifests": newApp(t, version(1), version(2)), "a chart": newChartApp(t, templated(version(1)), templated(version(2)))} {
		t.Run(name, func(*testing.T) {
			a.ok("install --version 1.0.0")
			a.resource("Widget")
			a.install(1).readOnly()
			a.install(2).says("ConfigMap 'operator' updated")
			a.ok("uninstall")
			a.install(2).says("ConfigMap 'operator' created")
		})
	}
}

func database(name, image, path, size string, replicas int) string {
	return mounting(workload("StatefulSet", name, "app: "+name, image, fmt.Sprintf(`replicas: %d, serviceName: db, volumeClaimTemplates: [{metadata: {name: d},
		spec: {storageClassName: NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}]`, replicas, size)), "", path)
}

// bindClaims gives each claim of the namespace a volume, once there are so many.
func (a *app) bindClaims(count int) {
	eventually(a.t, "the claims", func() bool { return len(a.list("PersistentVolumeClaim")) == count })
	for _, c := range a.list("PersistentVolumeClaim") {
		a.create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS-%s}, spec: {storageClassName: NS, accessModes: [ReadWriteOnce],
			capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: h}, claimRef: {namespace: NS, name: %[1]s, uid: %s}}}`, c.Name(), c.UID()))
	}
	eventually(a.t, "the claims bound", func() bool {
		return !slices.ContainsFunc(a.list("PersistentVolumeClaim"), func(c object.Object) bool { return c.Str("status", "phase") != "Bound" })
	})
}

func TestDataStaysAttached(t *testing.T) {
	t.Parallel()
	needControllers(t)
	db, web := database("db", "postgres:1", "/db", "1Gi", 2), mounting(deployment("web:1"), "files", "/files")
	files := claim("files", "NS")
	a := newApp(t, docs(db, web, files))
	a.install(1)
	a.bindClaims(3)
	for name, test := range map[string]struct{ next, detached string }{
		"a renamed StatefulSet":        {docs(database("pg", "example.com/postgres:2", "/other", "1Gi", 2), web, files), "d-db-1"},
		"a successor of another image": {docs(database("pg", "timescale:2", "/db", "1Gi", 2), web, files), "d-db-0"},
		"a workload without its claim": {docs(db, deployment("web:1")), "files"},
		"a renamed claim":              {docs(db, mounting(deployment("web:1"), "uploads", "/files"), claim("uploads", "NS")), "files"},
		"a backup of the old claim": {docs(database("pg", "postgres:1", "/db", "1Gi", 2), web, files, `{apiVersion: batch/v1, kind: CronJob, metadata: {name: backup},
			spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, volumes: [{name: d, persistentVolumeClaim: {claimName: d-db-0}}],
			containers: [{name: c, image: "backup:1", volumeMounts: [{name: d, mountPath: /d}]}]}}}}}}`), "d-db-0"},
		"a successor with no claim":       {docs(withPod(mounting(workload("Deployment", "pg", "app: pg", "postgres:1", ""), "", "/db"), "volumes: [{name: d, emptyDir: {}}]"), web, files), "d-db-0"},
		"a scale-down":                    {docs(database("db", "postgres:1", "/db", "1Gi", 0), web, files), ""},
		"a part that is switched off":     {docs(web, files), ""},
		"one part off and another on":     {docs(database("cache", "redis:1", "/cache", "1Gi", 1), web, files), ""},
		"a renamed workload on its claim": {docs(db, mounting(workload("Deployment", "site", "app: site", "web:2", ""), "files", "/files"), files), ""},
	} {
		a.file("manifests/2.0.0/all.yaml.tmpl", test.next)
		o := a.run("install --upgrade --dry-run")
		if test.detached == "" {
			o.exits(0)
			continue
		}
		t.Log(name)
		o.exits(1).says("'"+test.detached+"': would be mounted by nothing", "[check loss]", "--on-drop PersistentVolumeClaim/"+test.detached+"=keep")
	}
	a.file("manifests/2.0.0/all.yaml.tmpl", docs(db, deployment("web:1")))
	a.install(2, "--on-drop PersistentVolumeClaim/files=keep").says("PersistentVolumeClaim 'files' left in place")
	a.file("manifests/2.0.0/all.yaml.tmpl", deployment("web:1"))
	a.refused("install --upgrade --on-drop statefulsets/db=keep", "no object of this installation", "such as StatefulSet/db")
	a.install(2).says("leaves its claim 'd-db-1' behind")
	a.ok("install --upgrade --on-drop StatefulSet/db=delete").says("no object of this installation").readOnly()
}

func TestDataStaysAttachedWhenHelmsReleaseIsTakenOver(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, templated(database("db", "postgres:1", "/db", "1Gi", 1)), templated(database("pg", "postgres:1", "/db", "1Gi", 1)))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.bindClaims(1)
	a.refused("install --upgrade --take-ownership", "'d-db-0': would be mounted by nothing")
}

func TestAFinalizerOfTheGarbageCollectorHoldsUpNoDelete(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := routedApp(t)
	a.patch("Widget/w", "metadata: {finalizers: [foregroundDeletion]}")
	a.install(1, "--set off=true").says("Widget 'w' deleted")
}

func TestClaimsGrowWithTheirTemplateWhereTheirClassAllows(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(size string) string { return database("db", "db:1", "/db", size, 1) }
	a := newApp(t, version("1Gi"), version("2Gi"), version("3Gi"))
	a.create(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NS}, provisioner: example.com/none}`)
	a.install(1)
	a.bindClaims(1)
	a.install(2).says("its claim 'd-db-0' stays at its size")

	a.patch("StorageClass/NS", "allowVolumeExpansion: true")
	eventually(t, "the growth in the diff", func() bool {
		return strings.Contains(a.run("diff --version 2.0.0").out, "PersistentVolumeClaim/d-db-0 (updated)")
	})
	a.install(2).says("its claim 'd-db-0' grows to 2Gi")
	a.install(3).says("its claim 'd-db-0' grows to 3Gi")
	a.has("PersistentVolumeClaim/d-db-0", "spec: {resources: {requests: {storage: 3Gi}}}")
}

func TestOnlyPodsThatWouldNeverNoticeAreRolled(t *testing.T) {
	t.Parallel()
	mount := func(name, fields string) string {
		mounted := strings.Replace(workload("Deployment", name, "app: "+name, "web:1", ""), "name: web, image", "volumeMounts: [{name: c, mountPath: /c, "+fields+"}], name: web, image", 1)
		return withPod(mounted, "volumes: [{name: c, configMap: {name: conf}}]")
	}
	a := newApp(t, docs(configMap("conf", `changed: "{{ .Values.v }}", same: x`), mount("whole", ""), mount("changed", "subPath: changed"), mount("same", "subPath: same")))
	a.install(1, "--set v=1")
	a.install(1, "--set v=2").says("Deployment 'changed' updated", "Deployment 'same' up-to-date", "Deployment 'whole' up-to-date", "Deployment 'whole': its pods are not restarted")
}

func TestAControllersSpellingIsNoEdit(t *testing.T) {
	t.Parallel()
	version := func(spec string) string {
		return docs(definition("", crdVersion("v1", true, "x-kubernetes-preserve-unknown-fields: true")), widget("v1", "w", spec))
	}
	a := newApp(t, version(`audit: false, plugins: [], every: 5m, pools: [{disk: 1024Mi, cpu: 0.5}], tag: "1.10"`),
		version(`audit: true, plugins: [a], every: 10m, pools: [{disk: 2048Mi, cpu: 2}], tag: "1.10"`))
	a.install(1)
	a.patchAs("manager", "Widget/w", `spec: {audit: null, plugins: null, every: 5m0s, pools: [{disk: 1Gi, cpu: 500m, probes: {}}], extra: {limits: {}}}`)
	a.ok("edits --check")
	a.install(1).readOnly()
	a.patch("Widget/w", `spec: {tag: "1.1", selfSigned: {}}`)
	a.install(2).says("kept spec.tag", "kept spec.selfSigned")
	a.has("Widget/w", `spec: {audit: true, plugins: [a], every: 10m, pools: [{disk: 2048Mi, cpu: 2}]}`)
}

func TestHelmsLabelGoesWhenTheVersionDropsIt(t *testing.T) {
	t.Parallel()
	a := newApp(t, strings.ReplaceAll(deployment("web:1"), "metadata: {labels: {", "metadata: {labels: {app.kubernetes.io/managed-by: Helm, "), deployment("web:1"))
	a.install(1)
	a.install(2)
	a.has("Deployment/web", "spec: {template: {metadata: {labels: {app.kubernetes.io/managed-by: null}}}}")
}

func TestAnInstallAfterAnUninstallDoesNotStartOnAnEmptyClaim(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, database("db", "postgres:1", "/db", "1Gi", 1), database("pg", "postgres:2", "/db", "1Gi", 1))
	a.install(1)
	a.bindClaims(1)
	a.ok("uninstall -y")
	a.refused("install", "PersistentVolumeClaim 'd-db-0'", "was uninstalled")
	a.ok("install --version 1.0.0 --dry-run")
	a.ok("install --on-drop PersistentVolumeClaim/d-db-0=keep")
}
