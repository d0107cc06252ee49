package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/davit/davit/installer/internal/testing/testregistry"
)

// vendorChart writes a chart named after the app's namespace. files are pairs of a path and a text.
func (a *app) vendorChart(version string, files ...string) string {
	dir := filepath.Join(a.t.TempDir(), "chart")
	chart := fstest.MapFS{}
	usual := []string{
		"Chart.yaml", "{apiVersion: v2, name: NS, version: " + version + "}",
		"templates/conf.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {version: "{{ .Chart.Version }}"}}`,
	}
	for pair := range slices.Chunk(append(usual, files...), 2) {
		chart[pair[0]] = &fstest.MapFile{Data: []byte(a.expand(pair[1]))}
	}
	check(os.CopyFS(dir, chart))
	return dir
}

// helmPackaged is what the real helm makes of a chart's folder.
func (a *app) helmPackaged(dir string) string {
	out := a.t.TempDir()
	a.helm(4, "package", dir, "-d", out)
	return must(filepath.Glob(out + "/*.tgz"))[0]
}

func TestChartsPackWithoutABundle(t *testing.T) {
	t.Parallel()
	a, out := newApp(t), t.TempDir()
	const licence = `{apiVersion: v1, kind: Secret, metadata: {name: licence}, stringData: {key: {{ required "give a licence" .Values.licence | quote }}}}`
	older := a.helmPackaged(a.vendorChart("1.9.0"))
	newer := a.vendorChart("1.10.0", "templates/licence.yaml", licence, ".helmignore", "*.bak\n", "templates/broken.bak", "{{")
	a.program("davit", "lint", newer, older).exits(0).says(newer+"/templates/licence.yaml:1: note:", "0 warnings")
	a.program("davit", "pack", older, newer, "-o", out+"/a").exits(0).says(a.ns + " 1.9.0, 1.10.0")

	// Neither the order, nor a folder's name, nor a file's time shows in the bytes.
	moved := filepath.Join(out, "moved")
	check(os.Rename(newer, moved))
	check(os.Chtimes(moved+"/Chart.yaml", time.Time{}, time.Unix(1e9, 0)))
	a.program("davit", "pack", moved, older, "-o", out+"/b").exits(0)
	if !bytes.Equal(must(os.ReadFile(out+"/a")), must(os.ReadFile(out+"/b"))) {
		t.Error("the same charts gave other bytes")
	}

	a.program(out+"/a", "install", "--version", "1.9.0").exits(0)
	a.program(out+"/a", "install", "--upgrade").exits(1).says("give a licence")
	a.program(out+"/a", "install", "--upgrade", "--set", "licence=x").exits(0)
	a.has("ConfigMap/conf", "data: {version: 1.10.0}")

	operands := a.vendorChart("1.0.0", "templates/operand.yaml", configMap("operand", "image: example.com/db:1.0, helper: example/tool:1.0"))
	a.program("davit", "run", operands, "images", "list").exits(0).says("example.com/db:1.0").omits("tool")
	a.program("davit", "lint", operands).exits(0).says("example/tool:1.0 looks like an image", "of a bundle made with 'davit init'", "1 warning")

	other := a.vendorChart("", "Chart.yaml", "{apiVersion: v2, name: other, version: 3.0.0}")
	a.program("davit", "pack", older, other, "-o", out+"/c").exits(1).says("is other; an installer holds the versions of one chart")
	a.program("davit", "pack", older, a.vendorChart("v1.9.0"), "-o", out+"/c").exits(1).says("are both version 1.9.0")
	a.program("davit", "pack", older, "-o", older).exits(1).says("is a file of the chart")
	a.program("davit", "pack", moved, "-o", moved+"/Chart.yaml").exits(1).says("is a file of the chart")
}

func TestAChartPacksWithItsImages(t *testing.T) {
	t.Parallel()
	source, stopSource := serveRegistry(t, nil)
	mirror, _ := serveRegistry(t, nil)
	publish(source + "/shop/web:1")
	a, program := newApp(t), filepath.Join(t.TempDir(), "installer")
	chart := a.vendorChart("1.0.0", "templates/web.yaml", deployment(source+`/shop/web:{{ required "give a tag" .Values.tag }}`))
	a.program("davit", "pack", chart, "-o", program, "--with-images").exits(1).says("give a tag", "needs an example with --set")
	a.program("davit", "pack", chart, "-o", program, "--with-images", "--set", "tag=1").exits(0)
	stopSource()
	a.program(program, "install", "--set", "tag=1", "--registry", mirror+"/site", "--push-images").exits(0).says("web:1' pushed")
}

func TestImagesAreChosenWithTheNumbersOfAnInstall(t *testing.T) {
	t.Parallel()
	template := deployment("example.com/web:{{ kindOf .Values.file }}-{{ kindOf .Values.set }}")
	a, given := newApp(t, template), tempFile(t, "file: 20260101")
	a.ok("images list --set set=1 -f " + given).says("web:int64-int64")
	chart := a.vendorChart("1.0.0", "templates/web.yaml", template)
	a.program("davit", "run", chart, "images", "list", "--set", "set=1", "-f", given).exits(0).says("web:float64-int64")
}

func TestRunIsTheInstallerWithoutPacking(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	first, second := a.vendorChart("1.0.0"), a.vendorChart("2.0.0")
	run := func(args ...string) outcome { return a.program("davit", append([]string{"run"}, args...)...) }
	run(first, "install", "--upgrade").exits(0).says("ConfigMap 'conf' created")
	run(first, "install", "--upgrade").allUpToDate()
	run(first, "diff").exits(0)
	run(second, "diff").exits(1).says("+  version: 2.0.0").omits("Error")
	run(second, "diff", "--nonsense").exits(2)
	run(second+"/missing", "diff").exits(2)
	run(second+"/missing", "-n", "NS", "diff").exits(2)
	run(second+"/missing", "status", "--name", "diff").exits(1)
	run("bitnami/postgresql", "status").exits(1).says("no such file", "'helm repo add'")

	program := "davit run " + first
	run(first).exits(0).says(program+" install --upgrade", `"`+program+` <command> --help"`).omits("completion")
	run(first, "images", "--help").exits(0).says(`"` + program + ` images <command> --help"`)
	run(first, "install", "--help").exits(0).says(program+" install [flags]", program+" options")
	run(first, "instal").exits(1).says(`unknown command "instal" for "` + program + `"`)
	if o := run(first, "install", "--nonsense").exits(1).says("'" + program + " install --help'"); strings.Count(o.errOut, "Error:") != 1 {
		o.fatalf("want one error")
	}
	run("--help").exits(0).says("davit run DIR|CHART COMMAND...")

	dir := filepath.Join(t.TempDir(), a.ns)
	a.program("davit", "init", dir).exits(0)
	a.program("davit", "add", dir, "--chart", second).exits(0).says("Removed the sample", "manifests/2.0.0")
	a.program("davit", "add", dir, "--chart", second).exits(1).says("version 2.0.0 exists")
	a.program("davit", "add", dir, "--chart", first, "1.5").exits(0)
	run(dir, "versions").exits(0).says("1.5", "2.0.0 (default)")
	run(dir, "install", "--upgrade").exits(0)
	a.has("ConfigMap/conf", "data: {version: 2.0.0}")
}

func TestAChartComesFromARegistry(t *testing.T) {
	t.Parallel()
	registry, err := testregistry.Start(testregistry.Options{Username: "robot", Password: "s3cret"})
	if err != nil {
		lacks(t, err)
	}
	t.Cleanup(registry.Stop)
	a, dir := newApp(t), filepath.Join(t.TempDir(), "shop")
	archives := map[string]string{}
	for _, version := range []string{"1.9.0", "1.10.0+b7", "2.0.0-rc.1"} {
		archives[version] = a.helmPackaged(a.vendorChart(version))
		a.helm(4, "push", archives[version], "oci://"+registry.Host+"/charts", "--ca-file", registry.CAFile, "--username", "robot", "--password", "s3cret").says("Pushed")
	}
	ref := "oci://" + registry.Host + "/charts/NS"
	withLogin := func(command string, args ...string) outcome {
		login := []string{command, "--registry-ca-file", registry.CAFile, "--registry-username", "robot", "--registry-password-stdin"}
		return a.program("davit", append(login, args...)...)
	}
	a.program("davit", "init", dir).exits(0)
	a.program("davit", "add", dir, "--chart", ref+":1.9.0").exits(1).says("is not trusted", "--registry-ca-file")
	a.stdin = "wrong\n"
	withLogin("add", dir, "--chart", ref+":1.9.0").exits(1).says("refused the login")
	a.stdin = "s3cret\n"
	withLogin("add", dir, "--chart", ref+":7.0.0").exits(1).says("there is no chart")
	withLogin("add", dir, "--chart", ref+":1.10.0+b7").exits(0)
	stored := must(os.ReadFile(filepath.Join(dir, "manifests/1.10.0+b7", filepath.Base(archives["1.10.0+b7"]))))
	if !bytes.Equal(stored, must(os.ReadFile(archives["1.10.0+b7"]))) {
		t.Error("the stored chart is not the pushed one")
	}
	withLogin("run", ref, "version").exits(0).says("1.10.0+b7")
	withLogin("pack", ref+":1.9.0", ref+":2.0.0-rc.1", "-o", dir+".bin").exits(0).says("1.9.0, 2.0.0-rc.1")

	open, _ := serveRegistry(t, nil)
	publish(open + "/shop/web:1")
	a.program("davit", "lint", "oci://"+open+"/shop/web:1").exits(1).says("it is not a Helm chart")
	withLogin("lint", ref+":1.9.0", "oci://"+open+"/shop/web:1").exits(1).says("one password must not go to both")
}

// archiveWith is a chart's archive that holds one more file, of zeros.
func archiveWith(name string, size int) []byte {
	var out bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	files := tar.NewWriter(zipped)
	for file, data := range map[string][]byte{"c/Chart.yaml": []byte("{apiVersion: v2, name: c, version: 1.0.0}"), name: make([]byte, size)} {
		check(files.WriteHeader(&tar.Header{Name: file, Size: int64(len(data))}))
		must(files.Write(data))
	}
	check(files.Close())
	check(zipped.Close())
	return out.Bytes()
}

func TestABadChartGivesOneErrorAndWritesNothing(t *testing.T) {
	t.Parallel()
	a, dir := newApp(t), filepath.Join(t.TempDir(), "shop")
	a.program("davit", "init", dir).exits(0)
	contents := func() (all string) {
		check(filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(name) // a folder has only its name
			all += name + "\n" + string(data)
			return err
		}))
		return all
	}
	before, whole := contents(), archiveWith("c/a", 1)
	wrongSum := bytes.Clone(whole)
	wrongSum[len(whole)-5] ^= 1
	linked := a.vendorChart("1.0.0")
	check(os.Symlink(tempFile(t, "outside"), linked+"/outside.txt"))
	const metadata = "{apiVersion: v2, name: c, version: 1.0.0, %s}"
	for chart, want := range map[string]string{
		a.vendorChart("", "Chart.yaml", fmt.Sprintf(metadata, "type: library")):                              "is a library chart",
		a.vendorChart("", "Chart.yaml", fmt.Sprintf(metadata, "dependencies: [{name: db, version: 1.0.0}]")): "dependency db is missing",
		tempFile(t, string(whole[:len(whole)/2])):                                                            "it is damaged",
		tempFile(t, string(wrongSum)):                                                                        "it is damaged",
		tempFile(t, "kind: ConfigMap"):                                                                       "it is not a .tgz",
		tempFile(t, string(archiveWith("c/large", 101<<20))):                                                 "larger than the maximum size",
		tempFile(t, string(archiveWith("c/../../a", 1))):                                                     "references parent directory",
		linked: "a link may lead only to a file in the chart",
	} {
		for _, args := range [][]string{{"add", dir, "--chart", chart}, {"pack", chart, "-o", dir + "/out"}} {
			o := a.program("davit", args...).exits(1).says("Error: "+chart, want)
			if strings.Count(o.errOut, "\n") != 1 || contents() != before {
				o.fatalf("want one line, and no file changed")
			}
		}
	}
}

func TestConvertedHooksRun(t *testing.T) {
	t.Parallel()
	a, dir := newApp(t), filepath.Join(t.TempDir(), "shop")
	const hook = `{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {helm.sh/hook: %s}}}`
	a.stdin = a.expand(docs(configMap("conf", ""), fmt.Sprintf(hook, "Secret", "first", "pre-install"),
		fmt.Sprintf(hook, "ConfigMap", "probe", "test"), fmt.Sprintf(hook, "ServiceAccount", "cleaner", "pre-delete")))
	a.program("davit", "init", dir, "-n", "NS").exits(0)
	a.program("davit", "add", dir, "1.0.0", "-").exits(0)
	a.program("davit", "add", dir, "2.0.0", "-").exits(0)
	a.program("davit", "lint", dir).exits(0).says("0 warnings")
	a.program("davit", "run", dir, "install", "--version", "1.0.0").exits(0).says("Secret 'first'").omits("probe", "cleaner")
	a.program("davit", "run", dir, "install", "--upgrade").exits(0)
	a.has("Secret/first", "type: Opaque")
	a.program("davit", "run", dir, "test").exits(0).says("ConfigMap 'probe'")
	a.program("davit", "run", dir, "uninstall", "-y").exits(0).says("ServiceAccount 'cleaner'")
}

func TestAnInstallerInAChartsFolderIsNoPartOfTheChart(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	chart := a.vendorChart("1.0.0")
	for _, name := range []string{"first", "first", "second"} {
		a.program("davit", "pack", chart, "-o", filepath.Join(chart, name)).exits(0)
	}
	if !bytes.Equal(must(os.ReadFile(chart+"/first")), must(os.ReadFile(chart+"/second"))) {
		t.Error("the second installer holds the first")
	}
}

func TestAddWarnsOfAChartThatDoesNotBelong(t *testing.T) {
	t.Parallel()
	a, dir := newApp(t), filepath.Join(t.TempDir(), "shop")
	a.program("davit", "init", dir).exits(0)
	a.program("davit", "add", dir, "--chart", a.vendorChart("1.9.0")).exits(0).omits("Warning")
	a.program("davit", "add", dir, "--chart", a.vendorChart("1.10.0")).exits(0).omits("Warning")
	other := a.vendorChart("", "Chart.yaml", "{apiVersion: v2, name: other, version: 3.0.0}")
	a.program("davit", "add", dir, "--chart", other).exits(0).says("is the chart other, and version 1.10.0 is " + a.ns)

	check(os.RemoveAll(dir + "/manifests/3.0.0"))
	a.stdin = a.expand(configMap("conf", ""))
	a.program("davit", "add", dir, "3.0.0", "-").exits(0).says("still names the chart other-3.0.0.tgz")
}
