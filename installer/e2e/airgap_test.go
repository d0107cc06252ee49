package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/davit/davit/installer/internal/testing/testcluster"
	"github.com/davit/davit/installer/internal/testing/testregistry"
)

// serveRegistry starts a registry in this process. A request that before answers does not reach it.
func serveRegistry(t *testing.T, before func(http.ResponseWriter, *http.Request) bool) (host string, stop func()) {
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if before == nil || !before(w, req) {
			inner.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), server.Close
}

// publish pushes an image of two platforms, and returns its digest.
func publish(ref string) string {
	var index v1.ImageIndex = empty.Index
	for _, arch := range []string{"amd64", "arm64"} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: must(random.Image(64<<10, 2)), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	check(remote.WriteIndex(must(name.ParseReference(ref)), index))
	return must(index.Digest()).String()
}

func TestOneFileInstallsThroughAMirror(t *testing.T) {
	t.Parallel()
	source, stopSource := serveRegistry(t, nil)
	mirror, _ := serveRegistry(t, nil)
	digest := publish(source + "/shop/web:1")
	publish(source + "/shop/operand:1")
	a := newApp(t, docs(deployment(source+"/shop/web@"+digest), configMap("conf", `operand: {{ image "`+source+`/shop/operand:1" | quote }}`)))
	program := a.pack("--with-images")
	if !bytes.Equal(must(os.ReadFile(program)), must(os.ReadFile(a.pack("--with-images")))) {
		t.Error("the same input gave other bytes")
	}
	stopSource()

	a.program(program, "install", "--registry", mirror+"/platform", "--push-images", "--image-pull-secret", "pull").exits(0).says("operand:1' pushed", "Secret 'pull'")
	moved := mirror + "/platform/shop/web@" + digest
	a.has("Deployment/web", `spec: {template: {spec: {imagePullSecrets: [{name: pull}], containers: [{image: "`+moved+`"}]}}}`)
	a.has("ConfigMap/conf", `data: {operand: "`+mirror+`/platform/shop/operand:1"}`)
	image := must(crane.Pull(moved, crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: "arm64"})))
	check(crane.Export(image, io.Discard))
	a.program(program, "install", "--upgrade").allUpToDate()
	a.program(program, "install", "--upgrade", "--push-images").allUpToDate().says("operand:1' up-to-date").omits("pushed")

	archive := filepath.Join(t.TempDir(), "own.tar")
	a.program(program, "images", "save", "-o", archive).exits(0)
	a.program("davit", "inspect", archive).exits(0).says(digest)
	a.program("davit", "inspect", program).exits(0).says("all match", "Versions:", "linux/amd64,linux/arm64", digest)
}

func TestADeltaStopsBeforeTheClusterWithoutItsFirstDelivery(t *testing.T) {
	t.Parallel()
	a, whole, _, _ := savedApp(t)
	delta := filepath.Join(t.TempDir(), "delta.tar")
	mirror, _ := serveRegistry(t, nil)
	a.ok("images save -o " + delta + " --since " + whole)
	a.refused("install --push-images --flatten --registry "+mirror+" --from "+delta, "a delta on images.tar")
	a.ok("install --push-images --flatten --registry " + mirror + " --from " + whole)
	a.ok("install --upgrade --push-images --from " + delta).allUpToDate()
	a.has("Deployment/web", container("image: "+mirror+"/web:1"))
}

func TestAChartsImagesAreFoundInEachRender(t *testing.T) {
	t.Parallel()
	conf := configMap("conf", `engineImage: "example.com/engine:{{ .Values.tag }}", self: "example.com/web:1", repository: example.com/agent`)
	a := newChartApp(t, chartFiles{"values.yaml": "tag: v1", "templates/all.yaml": docs(deployment("example.com/web:1"), conf)})
	a.ok("images list --set tag=v2 --patch "+tempFile(t, deployment("example.com/patched:1"))).says("example.com/engine:v2", "example.com/patched:1").omits("agent")
	a.install(1, "--registry mirror.example.com").says("ConfigMap 'conf': example.com/agent looks like an image")
	a.has("ConfigMap/conf", `data: {engineImage: "mirror.example.com/engine:v1", self: "mirror.example.com/web:1"}`)
}

// savedApp has an image, and an archive of it.
func savedApp(t *testing.T) (a *app, archive, ref, digest string) {
	source, _ := serveRegistry(t, nil)
	ref, archive = source+"/shop/web:1", filepath.Join(t.TempDir(), "images.tar")
	digest = publish(ref)
	a = newApp(t, deployment(`{{ .Values.image | default "`+ref+`" }}`))
	a.ok("images save -o " + archive)
	return a, archive, ref, digest
}

func TestAPrivateRegistry(t *testing.T) {
	t.Parallel()
	mirror, err := testregistry.Start(testregistry.Options{Username: "robot", Password: "s3cret pass"})
	if err != nil {
		lacks(t, err)
	}
	t.Cleanup(mirror.Stop)
	a, archive, _, _ := savedApp(t)
	command := "install --push-images --verbose --from " + archive + " --registry " + mirror.Host + "/platform --registry-username robot --registry-password-stdin"
	a.stdin = "wrong pass\n"
	a.refused(command, "is not trusted", "--registry-ca-file")
	command += " --registry-ca-file " + mirror.CAFile
	a.refused(command, "refused the login").omits("wrong pass")
	a.stdin = "s3cret pass\r\n"
	a.ok(command + " --dry-run").says("The archive is whole").omits("pushed")
	a.ok(command).says("web:1' pushed").omits("s3cret")
	a.ok("install --push-images --from " + archive + " --registry-username robot --registry-password-stdin").says("web:1' up-to-date")
	a.ok("status --show-secrets -o json").omits("s3cret")
}

func TestOtherToolsReadTheArchive(t *testing.T) {
	t.Parallel()
	a, archive, ref, digest := savedApp(t)
	skopeo, errSkopeo := testcluster.Tool("skopeo")
	craneTool, errCrane := testcluster.Tool("crane")
	if err := cmp.Or(errSkopeo, errCrane); err != nil {
		lacks(t, err)
	}
	mirror, _ := serveRegistry(t, nil)
	layout := t.TempDir()
	a.program(must(exec.LookPath("tar")), "-xf", archive, "-C", layout).exits(0)
	a.program(craneTool, "push", layout, mirror+"/by/crane:1").exits(0)
	a.program(skopeo, "copy", "--insecure-policy", "--all", "--preserve-digests", "--dest-tls-verify=false", "oci-archive:"+archive+":"+ref, "docker://"+mirror+"/by/skopeo:1").exits(0)
	for _, tool := range []string{"crane", "skopeo"} {
		if got := must(crane.Digest(mirror + "/by/" + tool + ":1")); got != digest {
			t.Errorf("%s pushed %s, want %s", tool, got, digest)
		}
	}
}

func TestABadArchiveStopsTheInstall(t *testing.T) {
	t.Parallel()
	a, archive, _, _ := savedApp(t)
	install := func(file string) string {
		mirror, _ := serveRegistry(t, nil)
		return "install --push-images --registry " + mirror + " --from " + file
	}
	a.refused(install(archive)+" --set image=other:1", "lacks docker.io/library/other:1")
	a.refused("install --push-images --registry example.com", "holds no images")
	whole := must(os.ReadFile(archive))
	a.refused(install(tempFile(t, string(whole[:len(whole)/2]))), "is damaged")

	// One changed byte in any file but the layout's version is noticed.
	cursor := bytes.NewReader(whole)
	entries := tar.NewReader(cursor)
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		if altered := bytes.Clone(whole); header.Name != "oci-layout" {
			altered[len(whole)-cursor.Len()] ^= 1
			a.refused(install(tempFile(t, string(altered))), "is damaged")
		}
	}
}

func TestPlatformsAndPinnedDigests(t *testing.T) {
	t.Parallel()
	a, archive, ref, digest := savedApp(t)
	small := filepath.Join(t.TempDir(), "small.tar")
	a.run("images save --platform linux/arm64 -o " + small + " --set image=" + ref + "@" + digest).exits(1).says("pinned")
	a.run("images save --platform linux/amd64,linux/s390x -o " + small).exits(1).says("lacks the platform linux/s390x")
	a.ok("images save --platform linux/arm64 -o " + small)
	if part, all := must(os.Stat(small)).Size(), must(os.Stat(archive)).Size(); part > all*2/3 {
		t.Errorf("one platform takes %d bytes of %d", part, all)
	}
	mirror, _ := serveRegistry(t, nil)
	a.ok("images push --from " + small + " --registry " + mirror)
	must(crane.Pull(mirror+"/shop/web:1", crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: "arm64"})))
}

func TestABrokenTransferIsRetriedOrLeavesNoFile(t *testing.T) {
	t.Parallel()
	var faults atomic.Int64
	flaky, _ := serveRegistry(t, func(w http.ResponseWriter, req *http.Request) bool {
		if !strings.Contains(req.URL.Path, "/blobs/") || req.Method != http.MethodGet && req.Method != http.MethodPatch || faults.Add(-1) < 0 {
			return false
		}
		if req.Method == http.MethodPatch {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte("not the blob"))
		return true
	})
	publish(flaky + "/shop/web:1")
	a, dir := newApp(t, deployment(flaky+"/shop/web:1")), t.TempDir()
	faults.Store(1000)
	a.run("images save -o " + dir + "/images.tar").exits(1)
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	faults.Store(3)
	a.ok("images save -o " + dir + "/images.tar")
	faults.Store(3)
	a.ok("images push --from " + dir + "/images.tar --registry " + flaky + "/copy").says("pushed")
}

// The program is sent through a proxy for all but loopback, and the bundle names a listener on loopback.
func TestNoConnectionButToTheAPIServer(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	trap := httptest.NewUnstartedServer(http.NotFoundHandler())
	trap.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	trap.Start()
	t.Cleanup(trap.Close)
	host := trap.Listener.Addr().String()

	a := newApp(t, deployment(host+"/web:1"), docs(deployment("busybox:1.37"), configMap("a", `k: {{ image "example.com/operand:1" | quote }}`)))
	a.file("manifests/2.0.0/values.schema.json", `{"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "`+trap.URL+`/schema"}`)
	program := a.pack()
	for _, command := range []string{"install --version 1.0.0", "install --upgrade --registry " + host, "diff", "status", "images list", "rollback", "uninstall"} {
		cmd := a.command(program, strings.Fields(command)...)
		cmd.Env = append(cmd.Env, "HTTP_PROXY="+trap.URL, "HTTPS_PROXY="+trap.URL, "NO_PROXY=", "no_proxy=")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	a.file("manifests/2.0.0/values.schema.json", `{"$ref": "`+trap.URL+`/schema"}`)
	a.refused("install", "may refer only to itself")
	a.file("manifests/1.0.0/all.yaml.tmpl", `{{ getHostByName "localhost" }}`)
	a.refused("install --version 1.0.0", `"getHostByName" not defined`)
	if connections.Load() > 0 {
		t.Error("something connected")
	}
}

func TestATagGoesToTheImageThatIsKnownByIt(t *testing.T) {
	t.Parallel()
	source, _ := serveRegistry(t, nil)
	mirror, _ := serveRegistry(t, nil)
	old, current := publish(source+"/web:1"), publish(source+"/web:1")
	a := newApp(t, docs(deployment(source+"/web:1"), job("old", source+"/web:1@"+old, "", "")))
	archive := filepath.Join(t.TempDir(), "images.tar")
	a.ok("images save -o " + archive)
	a.ok("install --push-images --from " + archive + " --registry " + mirror)
	if tags := must(crane.ListTags(mirror + "/web")); must(crane.Digest(mirror+"/web:1")) != current || len(tags) != 2 {
		t.Errorf("the tags are %q, and 1 is not the current image", tags)
	}
	a.refused("install --push-images=false --from "+archive, "--push-images")
	a.refused("install --upgrade --push-images --from "+archive+" --patch "+tempFile(t, deployment("example.com/other:1")), "lacks example.com/other:1")
	a.ok("diff")
	a.run("diff --reset-registry").exits(1).says("+      - image: " + source + "/web:1")
}

func TestADeliveryHoldsAllThatASiteMayNeed(t *testing.T) {
	t.Parallel()
	vendor, _ := serveRegistry(t, nil)
	site, _ := serveRegistry(t, nil)
	for _, image := range strings.Fields("web:1 web:2 web:3 migrate:3 cache:1 reports:1") {
		publish(vendor + "/" + image)
	}
	var charts []chartFiles
	for _, version := range []string{"1", "2", "3"} {
		chart := templated(deployment(vendor+"/web:"+version), `{{ if and .Values.cache.enabled .Values.cache.redis.enabled }}`+named("cache", vendor+"/cache:1")+`{{ end }}`,
			`{{ if .Values.lost.enabled }}`+named("lost", vendor+"/lost:1")+`{{ end }}`)
		chart["values.yaml"], chart[".env"], chart[".git/config"] = "{cache: {enabled: false, redis: {enabled: false}}, lost: {enabled: false}}", "TOKEN=1", ""
		charts = append(charts, chart)
	}
	charts[2]["templates/migrate.yaml"] = `{{ if .Release.IsUpgrade }}` + job("migrate", vendor+"/migrate:3", "", "") + `{{ end }}`
	a := newChartApp(t, charts...)
	a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app},
		3.0.0: {chart: app, upgradeFrom: ">=2.0.0", components: {reports: {enabled: false}}}}}`)
	a.component(3, "reports", named("reports", vendor+"/reports:1"))
	a.ok("images list").says("migrate:3 is for version 3.0.0, in an upgrade", "web:2 is for version 2.0.0, a required stop", "with cache.redis.enabled=true", "reports:1").omits("web:1")
	a.ok("images list --only-rendered").says("migrate:3").omits("cache", "reports")

	a.program(a.pack("--with-images", "--version", "1.0.0", "--only-rendered"), "install", "--version", "1.0.0", "--registry", site, "--push-images").exits(0)
	a.refused("install --upgrade --version 2.0.0", "the registry lacks "+site+"/web:2")
	next := a.pack("--with-images")
	a.program(next, "inspect", "--files").exits(0).says("app/values.yaml", "cache:1").omits(".env", ".git", "lost:1 ")
	a.program(next, "install", "--upgrade", "--version", "2.0.0").exits(0).says("web:2' pushed", "cache:1' pushed")
	a.program(next, "install", "--upgrade", "--version", "2.0.0", "--set", "cache.enabled=true,cache.redis.enabled=true").exits(0).says("cache:1").omits("pushed")
	a.ok("install --upgrade --version 2.0.0 --push-images=false")
	a.program(next, "install", "--upgrade", "--skip-check", "version").exits(0).omits("pushed")
}

func TestAnEmbeddedBundleIsInspectedByItsOwnInstaller(t *testing.T) {
	t.Parallel()
	newApp(t).program("myapp", "inspect", "--files").exits(0).says("part of the program", "Rights (", "manifests/1.2.0/crd.yaml")
}

func TestAPushIsRememberedFromAnyRunAndBringsDeclaredImages(t *testing.T) {
	t.Parallel()
	vendor, _ := serveRegistry(t, nil)
	site, _ := serveRegistry(t, nil)
	a := newApp(t)
	delivery := func(operand string) string {
		a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {images: ['"+vendor+"/operand:"+operand+"']}}}")
		a.file("manifests/1.0.0/all.yaml", configMap("conf", "operand: v"+operand))
		publish(vendor + "/operand:" + operand)
		return a.pack("--with-images")
	}
	first, saved := delivery("1"), filepath.Join(t.TempDir(), "plan")
	a.program(first, "diff", "--registry", site, "--save-plan", saved).exits(1)
	a.program(first, "install", "--plan", saved, "--push-images").exits(0).says("operand:1' pushed")
	a.program(delivery("2"), "install", "--upgrade").exits(0).says("operand:2' pushed")
}

func TestAnImageOfAnEarlierDeliveryNeedNotComeAgain(t *testing.T) {
	t.Parallel()
	vendor, _ := serveRegistry(t, nil)
	site, _ := serveRegistry(t, nil)
	publish(vendor + "/web:1")
	publish(vendor + "/reports:1")
	a := newProduct(t, "reports: {enabled: false}", named("web", vendor+"/web:1"))
	a.component(1, "reports", named("reports", vendor+"/reports:1"))
	narrow, switchOn := a.pack("--with-images", "--only-rendered"), []string{"install", "--upgrade", "--set", "components.reports.enabled=true"}
	a.program(narrow, "install", "--registry", site, "--push-images").exits(0)
	a.program(narrow, switchOn...).exits(1).says("lacks " + vendor + "/reports:1")
	a.program(a.pack("--with-images"), "images", "push", "--registry", site).exits(0)
	a.program(narrow, switchOn...).exits(0)
}

func TestSwitchesOfEveryShapeAreTurnedOn(t *testing.T) {
	t.Parallel()
	chart := templated(`{{ range .Values.workers }}{{ if .enabled }}`+named("{{ .name }}", "listed-{{ .name }}:1")+"\n---\n{{ end }}{{ end }}",
		`{{ if eq .Values.text.enabled "true" }}`+named("text", "text:1")+`{{ end }}`,
		`{{ if .Values.blank.enabled }}`+named("blank", "blank:1")+`{{ end }}`,
		`{{ if dig "deep" "enabled" false .Values.AsMap }}`+named("dug", "dug:1")+`{{ end }}`)
	chart["values.yaml"] = `{workers: [{name: a, enabled: true}, {name: b, enabled: false}], text: {enabled: "false"}, blank: {enabled: ""}, extra: {install: false}}`
	chart["Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: extra, version: 1.0.0, condition: extra.install}]}"
	chart["charts/extra/Chart.yaml"], chart["charts/extra/templates/all.yaml"] = "{apiVersion: v2, name: extra, version: 1.0.0}", named("extra", "extra:1")
	newChartApp(t, chart).ok("images list").says("listed-b:1", "workers[1].enabled=true", "text:1", "blank:1", "dug:1", "extra:1")
}
